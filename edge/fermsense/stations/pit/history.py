"""A pit's stored batches, as curves to analyse and as tables to export."""

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar

from fermsense.analysis.data import CHARGE, PitBatch
from fermsense.clock import HOUR
from fermsense.result import Result
from fermsense.stations.base import Selection
from fermsense.stations.batches import Batch, BatchInfo, selected
from fermsense.store import Record, Store
from fermsense.times import iso

Row = Sequence[float | str | None]
CURVE_COLUMNS = ("batch", "probe", "time_h", "temperature")
BATCH_COLUMNS = ("batch", "pit", "start", "end", *CHARGE, "yield", "grade", "simulated")


class Forecast(Record, frozen=True, kw_only=True):
    """A batch's result as it stood on one day."""

    kind: ClassVar[str] = "forecast"

    batch: str
    age_h: int
    result: Result
    shadow: Result | None = None


def hours_of(store: Store, batch: Batch) -> tuple[int, int]:
    """A batch's hour 0 is the clock hour nearest its start. Its last is the last whole one."""
    first, end = round(batch.time / HOUR), store.curves.complete_until()
    return first, max(first, end if batch.ended_at is None else min(end, int(batch.ended_at // HOUR)))


def load(store: Store, batch: Batch) -> PitBatch:
    probes = store.curves.series(batch.station, *hours_of(store, batch))
    return PitBatch(
        batch.key, probes, batch.charge, batch.outcomes, batch.station, batch.time, batch.ended_at
    )


def keep_forecast(
    store: Store, batch: Batch, age_h: int, result: Result | None, shadow: Result | None
) -> None:
    """Keep one result a day, and the last one of a batch."""
    key = f"{batch.key}/{age_h // 24}"
    before = store.records.get(Forecast, batch.station, key)
    if result and (before is None or (before.result, before.shadow) != (result, shadow)):
        time = max(batch.time, (round(batch.time / HOUR) + age_h) * HOUR)
        record = Forecast(
            station=batch.station,
            key=key,
            time=time,
            batch=batch.key,
            age_h=age_h,
            result=result,
            shadow=shadow,
        )
        store.records.put(record)


def forecasts(store: Store, batch: Batch) -> list[Forecast]:
    until = math.inf if batch.ended_at is None else batch.ended_at + HOUR
    found = store.records.during(Forecast, batch.station, batch.time, until)
    return [each for each in found if each.batch == batch.key]


def batch_row(pit: str, batch: BatchInfo) -> Row:
    values = [batch.charge.get(name) for name in CHARGE]
    outcomes = batch.outcomes.get("yield"), batch.outcomes.get("grade")
    return batch.name, pit, batch.start, batch.end, *values, *outcomes, int(batch.simulated)


def batches_table(store: Store, selection: Selection) -> Iterator[Row]:
    yield BATCH_COLUMNS
    for batch in selected(store, selection, "pit"):
        yield batch_row(batch.station, batch.info())


def curves_table(store: Store, selection: Selection) -> Iterator[Row]:
    yield CURVE_COLUMNS
    for batch in selected(store, selection, "pit"):
        for probe, series in load(store, batch).probes.items():
            for hour, temperature in zip(series.time_h.tolist(), series.temperature.tolist(), strict=True):
                yield batch.key, probe, int(hour), temperature


def forecasts_table(store: Store, selection: Selection) -> Iterator[Row]:
    columns = ("prediction", "status", "confidence", "low", "high", "model")
    yield "batch", "pit", "time", "time_h", *columns, "simulated"
    for station in selection.stations(store.records.stations(Forecast)):
        for each in store.records.during(Forecast, station, selection.since, selection.until):
            if selection.batch in (None, each.batch):
                cells = (getattr(each.result, column) for column in columns)
                yield each.batch, station, iso(each.time), each.age_h, *cells, int(each.result.simulated)
