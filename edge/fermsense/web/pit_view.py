"""A pit's batch, made ready to draw by the same cleaning that the station scores with."""

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import Series
from fermsense.analysis.pit.band import Band
from fermsense.analysis.pit.cleaning import clean
from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.features import Features, features_of
from fermsense.analysis.pit.model import PitModel
from fermsense.analysis.pit.tree import Chord, curve_tree
from fermsense.result import Result
from fermsense.stations.batches import Batch, BatchInfo
from fermsense.stations.pit import history
from fermsense.store import Store


class Points(Struct, frozen=True):
    time_h: list[float]
    temperature: list[float]


class Limits(Struct, frozen=True):
    time_h: list[float]
    low: list[float]
    high: list[float]


class ProbeView(Struct, frozen=True):
    """`readings` are the hourly ones that were believed. `cleaned` is null until there are enough."""

    name: str
    readings: Points
    rejected: Points
    cleaned: Points | None
    band: Limits | None
    tree: list[Chord | None]
    features: Features


class DailyForecast(Struct, frozen=True):
    age_h: int
    result: Result


class PitView(Struct, frozen=True):
    batch: BatchInfo | None = None
    probes: list[ProbeView] = []
    forecasts: list[DailyForecast] = []


class Outline(Struct, frozen=True):
    """Each probe's daily medians: enough for a thumbnail, and far cheaper than cleaning."""

    station: str
    batch: str
    probes: dict[str, Points]


def of_batch(store: Store, batch: Batch, order: list[str], model: PitModel | None) -> PitView:
    """Probes come in the given order, followed by any that the pit no longer has."""
    probes = history.load(store, batch).probes
    names = [name for name in dict.fromkeys([*order, *probes]) if name in probes]
    return PitView(
        batch.info(),
        [_probe(name, probes[name], model.band(name) if model else None) for name in names],
        [DailyForecast(each.age_h, each.result) for each in history.forecasts(store, batch)],
    )


def _probe(name: str, series: Series, band: Band | None) -> ProbeView:
    curve = clean(series)
    readings = curve.readings if curve else series
    rejected = curve.outlier if curve else np.zeros(len(series.time_h), dtype=bool)
    return ProbeView(
        name=name,
        readings=_points(readings.time_h[~rejected], readings.temperature[~rejected]),
        rejected=_points(readings.time_h[rejected], readings.temperature[rejected]),
        cleaned=_points(curve.time_h, curve.temperature) if curve else None,
        band=Limits(*map(_rounded, (band.time_h, band.low, band.high))) if band else None,
        tree=curve_tree(curve) if curve else [],
        features=features_of(curve),
    )


def outline(store: Store, batch: Batch) -> Outline:
    probes = history.load(store, batch).probes
    return Outline(batch.station, batch.key, {name: _daily(series) for name, series in probes.items()})


def _daily(series: Series) -> Points:
    day = series.time_h // DAY_H
    starts = np.flatnonzero(np.diff(day, prepend=-1))
    middles = (starts + np.append(starts[1:], len(day))) // 2
    return _points(series.time_h[middles], series.temperature[np.lexsort((series.temperature, day))][middles])


def _points(time_h: Floats, temperature: Floats) -> Points:
    return Points(_rounded(time_h), _rounded(temperature))


def _rounded(values: Floats) -> list[float]:
    rounded: list[float] = values.round(3).tolist()
    return rounded
