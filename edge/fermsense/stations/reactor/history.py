"""A reactor's stored past, as a chart's series and as tables to export. It only reads."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from msgspec import Struct, structs

from fermsense.result import Status
from fermsense.stations.base import Selection
from fermsense.stations.batches import Batch, selected
from fermsense.stations.reactor.records import (
    Cycle,
    Estimate,
    LabInfo,
    LabValue,
    age_h,
    logged_inputs,
    of_batch,
    span_of,
)
from fermsense.store import Store
from fermsense.times import iso

Row = Sequence[float | str | None]
CHART_POINTS = 600


class Trace(Struct, frozen=True):
    """Series over `time_h`, with null where there was no reading, no estimate or no cycle."""

    time_h: list[float]
    inputs: dict[str, list[float | None]]
    prediction: list[float | None]
    low: list[float | None]
    high: list[float | None]
    status: list[Status | None]
    lab: list[LabInfo]


def trace(store: Store, batch: Batch, since: float = -math.inf, points: int = CHART_POINTS) -> Trace:
    """A batch from `since` on, thinned to about `points` cycles. A year costs no more than a day."""
    first, end = span_of(batch)
    since = max(since, first)
    cycles = _with_breaks(_thinned(store, batch.station, since, end, points))
    estimates = [cycle.estimate for cycle in cycles]
    names = dict.fromkeys(name for cycle in cycles for name in cycle.inputs)
    lab = store.records.latest(LabValue, batch.station, points, end)
    return Trace(
        time_h=[age_h(batch, cycle.time) for cycle in cycles],
        inputs={name: [cycle.inputs.get(name) for cycle in cycles] for name in names},
        prediction=[each.prediction if each else None for each in estimates],
        low=[each.low if each else None for each in estimates],
        high=[each.high if each else None for each in estimates],
        status=[each.status if each else None for each in estimates],
        lab=[each.info(batch) for each in reversed(lab) if each.time >= since],
    )


def _thinned(store: Store, station: str, since: float, before: float, points: int) -> list[Cycle]:
    """Steps back from the newest cycle, looking each one up."""
    found: list[Cycle] = []
    while (earlier := store.records.latest(Cycle, station, before=before)) and earlier[0].time >= since:
        found += earlier
        before = found[-1].time - (found[0].time - since) / points
    return found[::-1]


def _with_breaks(cycles: list[Cycle]) -> list[Cycle]:
    """An empty cycle in each outage, so that a chart draws no line across it."""
    steps = sorted(after.time - before.time for before, after in itertools.pairwise(cycles))
    broken = cycles[:1]
    for before, after in itertools.pairwise(cycles):
        if after.time - before.time > 5 * steps[len(steps) // 2]:
            broken.append(
                Cycle(station=after.station, key="", time=(before.time + after.time) / 2, inputs={})
            )
        broken.append(after)
    return broken


def log_header(inputs: Sequence[str], targets: Sequence[str]) -> Row:
    return "batch", "time_h", *inputs, *targets, "available_h", "simulated"


def log_rows(
    batch: str,
    simulated: bool,
    cycles: Iterable[tuple[float, dict[str, float]]],
    lab: Iterable[LabInfo],
    inputs: Sequence[str],
    targets: Sequence[str],
) -> Iterator[Row]:
    """A row per cycle, given as (age, readings), and per lab value; both come in order of time."""
    no_inputs, no_lab = [None] * len(inputs), [None] * (len(targets) + 1)
    logged = ((time_h, [*map(readings.get, inputs), *no_lab]) for time_h, readings in cycles)
    assayed = (
        (each.time_h, [*no_inputs, *map({each.target: each.value}.get, targets), each.available_h])
        for each in lab
    )
    for time_h, cells in heapq.merge(logged, assayed, key=lambda row: row[0]):
        yield batch, time_h, *cells, int(simulated)


def _batches(store: Store, selection: Selection) -> list[Batch]:
    """Unlike a pit's, a run may have begun long before the times asked for."""
    begun = selected(store, replace(selection, since=-math.inf), "reactor")
    return [batch for batch in begun if (batch.ended_at or math.inf) > selection.since]


def _lab_values(store: Store, batch: Batch, selection: Selection) -> Iterator[LabInfo]:
    return (each.info(batch) for each in of_batch(store, LabValue, batch, selection.since, selection.until))


def log_table(store: Store, selection: Selection) -> Iterator[Row]:
    """What `train` and `predict` read."""
    batches = _batches(store, selection)
    inputs = list(dict.fromkeys(name for batch in batches for name in logged_inputs(store, batch.station)))
    targets = list(dict.fromkeys(each.target for b in batches for each in _lab_values(store, b, selection)))
    yield log_header(inputs, targets)
    for batch in batches:
        cycles = of_batch(store, Cycle, batch, selection.since, selection.until)
        readings = ((age_h(batch, cycle.time), cycle.inputs) for cycle in cycles)
        lab = _lab_values(store, batch, selection)
        yield from log_rows(batch.key, batch.simulated, readings, lab, inputs, targets)


def estimates_table(store: Store, selection: Selection) -> Iterator[Row]:
    """What the station said at the time."""
    yield "batch", "time_h", "time", *Estimate.__struct_fields__, "simulated"
    for batch in _batches(store, selection):
        for cycle in of_batch(store, Cycle, batch, selection.since, selection.until):
            if cycle.estimate:
                key = batch.key, age_h(batch, cycle.time), iso(cycle.time)
                yield *key, *structs.astuple(cycle.estimate), int(batch.simulated or cycle.simulated)


def lab_table(store: Store, selection: Selection) -> Iterator[Row]:
    columns = ("id", "batch", "time_h", "sampled", "entered", "target", "value")
    yield *columns, "simulated"
    for batch in _batches(store, selection):
        for info in _lab_values(store, batch, selection):
            yield *(getattr(info, column) for column in columns), int(batch.simulated)
