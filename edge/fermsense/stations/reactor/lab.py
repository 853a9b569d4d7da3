"""Entering lab values, however late, and taking them back."""

import os
from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Meta

from fermsense.clock import HOUR
from fermsense.commands import Name, Reply, StationCommand, When
from fermsense.errors import InputError
from fermsense.events import Event
from fermsense.stations.batches import Batch
from fermsense.stations.context import Context
from fermsense.stations.reactor.records import Cycle, LabInfo, LabValue
from fermsense.store import Store
from fermsense.times import iso, parse_time

LARGEST_VALUE = 1e15
# People note times to the minute, by their own watches.
_WATCH_ERROR_S = 300.0
# Long enough to survive the rounding of ages.
_A_MOMENT_S = 0.01


class AddLabValue(StationCommand, frozen=True, kw_only=True):
    """Enter a lab result with the time its sample was taken, by default now."""

    value: Annotated[float, Meta(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]
    sampled: When | None = None


class RemoveLabValue(StationCommand, frozen=True, kw_only=True):
    """Take back a lab value, by its id."""

    id: Name


class LabValueChanged(Event, frozen=True, kw_only=True):
    """A lab value was entered, taken back, or moved by a correction of the clock."""

    change: Literal["added", "removed", "corrected"]
    lab: LabInfo


def add(context: Context, command: AddLabValue, target: str, added: Callable[[LabInfo], None]) -> Reply:
    """`added` hears of the value unless it had been entered before."""
    store, station, now = context.store, command.station, context.clock.now()
    sampled = parse_time(command.sampled) if command.sampled else now
    if sampled > now + _WATCH_ERROR_S:
        raise InputError(f"{command.sampled} is in the future: the node's time is {iso(now)}.")
    batch = batch_at(store, station, sampled)
    if batch is None:
        raise InputError(
            f"{station} had no batch at {iso(sampled)}. Check the sampling time, or start the batch first."
        )
    sampled = max(
        min(sampled, now if batch.ended_at is None else batch.ended_at - 1), batch.time + _A_MOMENT_S
    )
    for twin in store.records.during(LabValue, station, sampled - 1, sampled + 1):
        if (twin.target, twin.value) == (target, command.value):
            return Reply(True, f"{station} already has that lab value.", twin.info(batch))

    # It must count as known only after the last cycle, which did not have it.
    last_cycles = store.records.latest(Cycle, station, before=now + 1)
    record = LabValue(
        station=station,
        key=os.urandom(6).hex(),
        time=sampled,
        typed=("time",) if command.sampled else (),
        target=target,
        value=command.value,
        entered_at=max([now, *(cycle.time + _A_MOMENT_S for cycle in last_cycles)]),
    )
    store.records.put(record)
    info = record.info(batch)
    context.emit(station, LabValueChanged(change="added", lab=info))
    added(info)
    said = f"Recorded {target} = {info.value:g} for hour {info.time_h:.1f} of {batch.key} (id {info.id})."
    return Reply(True, said + _estimate_then(store, record), info)


def remove(context: Context, command: RemoveLabValue) -> Reply:
    store, station = context.store, command.station
    record = store.records.get(LabValue, station, command.id)
    if record is None:
        raise InputError(f"{station} has no lab value {command.id!r}. `fermsense lab list` shows their ids.")
    store.records.delete(LabValue, station, record.key)
    announce(context, "removed", record)
    return Reply(True, f"Removed {record.target} = {record.value:g} of {iso(record.time)}.")


def announce(context: Context, change: Literal["removed", "corrected"], record: LabValue) -> None:
    if batch := batch_at(context.store, record.station, record.time):
        context.emit(record.station, LabValueChanged(change=change, lab=record.info(batch)))


def batch_at(store: Store, station: str, time: float) -> Batch | None:
    """The batch that was running then or, failing that, within a few minutes of it."""

    def miss_s(batch: Batch) -> float:
        return max(batch.time - time, time - (batch.ended_at or time), 0.0)

    nearby = store.records.latest(Batch, station, limit=2, before=time + _WATCH_ERROR_S)
    return min((batch for batch in nearby if miss_s(batch) <= _WATCH_ERROR_S), key=miss_s, default=None)


def _estimate_then(store: Store, record: LabValue) -> str:
    """Said back at once, so that a slip of the finger is seen while the lab sheet is still to hand."""
    for cycle in store.records.latest(Cycle, record.station, before=record.time + 1):
        if cycle.estimate and cycle.estimate.prediction is not None and record.time - cycle.time < HOUR:
            then = cycle.estimate
            return f" The estimate then was {then.prediction:.3g} ({then.low:.3g} to {then.high:.3g})."
    return ""
