"""The life of a batch, for pits and reactors alike: start, correct, end, record the outcome."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar, Literal, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from fermsense.clock import DAY
from fermsense.commands import CorrectBatch, EndBatch, RecordYield, Reply, StartBatch, StationCommand
from fermsense.errors import InputError
from fermsense.events import Event
from fermsense.stations.base import Selection
from fermsense.stations.context import Context
from fermsense.store import Record, Store
from fermsense.times import iso, parse_time

COMMANDS = (StartBatch, CorrectBatch, EndBatch, RecordYield)
Change: TypeAlias = Literal["started", "corrected", "ended", "discarded"]
V = TypeVar("V")

# Wide enough for any real value, narrow enough to catch 0.55 typed for 55 %.
CHARGE_RANGES = {
    "moisture": (20.0, 85.0, "%"),
    "acidity": (0.0, 10.0, "mmol/10 g"),
    "starch": (2.0, 70.0, "%"),
    "charge_temperature": (-10.0, 60.0, "°C"),
    "ground_temperature": (-20.0, 50.0, "°C"),
}
_FUTURE_S = 300.0
_OLDEST_S = 20 * 365 * DAY


class BatchInfo(Struct, frozen=True, omit_defaults=True, kw_only=True):
    name: str
    start: str
    end: str | None = None
    charge: dict[str, float] = {}
    sources: dict[str, str] = {}
    outcomes: dict[str, float | str] = {}
    simulated: bool = False


class BatchChanged(Event, frozen=True, kw_only=True):
    """A batch as it now stands. Once a pit's batch has ended, `curves` holds each probe's hours from 0."""

    change: Change
    kind: str
    batch: BatchInfo
    curves: dict[str, list[float | None]] | None = None


class Batch(Record, frozen=True, kw_only=True):
    """`key` is its name, unique on the node, and `time` its start."""

    kind: ClassVar[str] = "batch"

    station_kind: str
    ended_at: float | None = None
    charge: dict[str, float] = {}
    sources: dict[str, str] = {}
    outcomes: dict[str, float | str] = {}
    simulated: bool = False

    def info(self) -> BatchInfo:
        return BatchInfo(
            name=self.key,
            start=iso(self.time),
            end=None if self.ended_at is None else iso(self.ended_at),
            charge=self.charge,
            sources=self.sources,
            outcomes=self.outcomes,
            simulated=self.simulated,
        )


def selected(store: Store, selection: Selection, station_kind: str | None = None) -> Iterator[Batch]:
    """The chosen batches, by station and start."""
    for station in selection.stations(store.records.stations(Batch)):
        for batch in store.records.during(Batch, station, selection.since, selection.until):
            if station_kind in (None, batch.station_kind) and selection.batch in (None, batch.key):
                yield batch


class Batches:
    """One station's batches. `changed` hears of each change in its transaction, and emits `BatchChanged`."""

    def __init__(
        self, context: Context, station: str, station_kind: str, changed: Callable[[Change, Batch], None]
    ) -> None:
        self._context = context
        self._station = station
        self._station_kind = station_kind
        self._changed = changed
        self.latest: Batch | None = None

    @property
    def running(self) -> Batch | None:
        return self.latest if self.latest and self.latest.ended_at is None else None

    def restore(self) -> None:
        self.latest = next(iter(self._context.store.records.latest(Batch, self._station)), None)

    def republish(self, since: float) -> None:
        """Tell of the batches whose times or curves a correction of the clock may have moved."""
        for batch in reversed(self._context.store.records.latest(Batch, self._station, limit=1000)):
            if (batch.ended_at or math.inf) >= since:
                self._changed("corrected", batch)

    def handle(self, command: StationCommand) -> Reply:
        change: Change = "corrected"
        match command:
            case StartBatch():
                batch, change = self._new(command), "ended" if command.end else "started"
            case EndBatch():
                batch, change = self._timed(self._find(None), "ended_at", command.end), "ended"
                batch = replace(batch, outcomes=batch.outcomes | command.outcomes)
            case RecordYield():
                batch = self._find(command.batch) if command.batch else self._last_ended()
                batch = replace(batch, outcomes=batch.outcomes | command.outcomes)
            case CorrectBatch(discard=True):
                batch, change = self._find(command.batch), "discarded"
            case CorrectBatch():
                batch = self._corrected(command)
            case _:
                raise TypeError(command)
        if change == "discarded":
            self._context.store.records.delete(Batch, self._station, batch.key)
        else:
            self._check_values(batch)
            self._check_times(batch)
            self._context.store.records.put(batch)
        self.restore()
        self._changed(change, batch)
        return Reply(True, f"Batch {batch.key} of {self._station} {change}.", batch.info())

    def _new(self, command: StartBatch) -> Batch:
        batch = Batch(
            station=self._station,
            key="",
            time=0.0,
            station_kind=self._station_kind,
            charge=command.charge,
            sources=dict.fromkeys(command.charge, "entered"),
            outcomes=command.outcomes,
            simulated=self._context.simulated,
        )
        batch = self._timed(batch, "time", command.start)
        if command.end:
            batch = self._timed(batch, "ended_at", command.end)
        stem = f"{self._station}-{time.strftime('%Y%m%d', time.localtime(batch.time))}"
        names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        name = (command.batch or "").strip() or next(each for each in names if not self._named(each))
        if taken := self._named(name):
            raise InputError(f"{taken.station} already has a batch named {name!r}. Choose another name.")
        return replace(batch, key=name)

    def _corrected(self, command: CorrectBatch) -> Batch:
        batch = self._last_ended() if command.reopen and not command.batch else self._find(command.batch)
        if command.start:
            batch = self._timed(batch, "time", command.start)
        if command.end:
            batch = self._timed(batch, "ended_at", command.end)
        charge = _without_nulls(batch.charge | command.charge)
        sources = batch.sources | dict.fromkeys(command.charge, command.source)
        return replace(
            batch,
            ended_at=None if command.reopen else batch.ended_at,
            charge=charge,
            sources={name: sources[name] for name in charge},
            outcomes=_without_nulls(batch.outcomes | command.outcomes),
        )

    def _timed(self, batch: Batch, field: str, text: str | None) -> Batch:
        """Set a time to what was typed, or else to now."""
        clock = self._context.clock
        when = parse_time(text) if text else clock.now()
        if when > clock.now() + _FUTURE_S:
            remedy = "" if clock.trusted else " The node's clock is not set: set it first."
            raise InputError(f"{text} is in the future: the node's time is {iso(clock.now())}.{remedy}")
        if when < clock.now() - _OLDEST_S:
            raise InputError(f"{text} is more than twenty years ago. Check the year.")
        typed = {*batch.typed, field} if text else {*batch.typed} - {field}
        return replace(batch, **{field: when}, typed=tuple(sorted(typed)))

    def _named(self, name: str) -> Batch | None:
        return self._context.store.records.get(Batch, None, name)

    def _find(self, name: str | None) -> Batch:
        batch = self._context.store.records.get(Batch, self._station, name) if name else self.running
        if batch is None:
            missing = f"batch named {name!r}" if name else "running batch"
            raise InputError(f"{self._station} has no {missing}. `fermsense batch list` shows its batches.")
        return batch

    def _last_ended(self) -> Batch:
        for batch in self._context.store.records.latest(Batch, self._station, limit=2):
            if batch.ended_at is not None:
                return batch
        raise InputError(f"No batch of {self._station} has ended yet. End it first, or name the batch.")

    def _check_times(self, batch: Batch) -> None:
        end = batch.ended_at or math.inf
        if end < batch.time:
            raise InputError(
                f"Batch {batch.key} would end at {iso(end)}, before its start, {iso(batch.time)}."
            )
        for other in self._context.store.records.latest(Batch, self._station, limit=2, before=end):
            # Times are shown to the second, so one batch may start at the shown end of another.
            if other.key != batch.key and (other.ended_at or math.inf) > batch.time + 1:
                until = "is still running" if other.ended_at is None else f"ended at {iso(other.ended_at)}"
                raise InputError(
                    f"{self._station} holds one batch at a time, and {other.key}, "
                    f"started at {iso(other.time)}, {until}."
                )

    def _check_values(self, batch: Batch) -> None:
        for name, value in batch.charge.items():
            if name not in CHARGE_RANGES:
                raise InputError(f"A charge has no {name!r}. Choose from {', '.join(CHARGE_RANGES)}.")
            low, high, unit = CHARGE_RANGES[name]
            if not low <= value <= high:
                raise InputError(f"{name} is {value:g}, but must be from {low:g} to {high:g} {unit}.")
        for name, outcome in batch.outcomes.items():
            if name not in ("yield", "grade"):
                raise InputError(f"An outcome is 'yield' or 'grade', not {name!r}.")
            if name == "yield" and (isinstance(outcome, str) or not (outcome == 0 or 1 <= outcome <= 100)):
                raise InputError(f"yield is {outcome}, but must be a per cent of the grain, such as 41.5.")


def _without_nulls(values: Mapping[str, V | None]) -> dict[str, V]:
    return {name: value for name, value in values.items() if value is not None}
