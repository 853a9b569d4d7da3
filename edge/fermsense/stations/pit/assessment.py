"""The hourly look at a batch: clean each probe once, then features, forecast, band and alarm conditions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from fermsense.analysis.data import PitBatch
from fermsense.analysis.pit.band import Band, Departure
from fermsense.analysis.pit.cleaning import Cleaned, clean
from fermsense.analysis.pit.features import features_of
from fermsense.analysis.pit.model import Forecast, PitModel
from fermsense.clock import HOUR
from fermsense.events import Event
from fermsense.result import Result, summarise
from fermsense.stations.alarms import Condition
from fermsense.stations.lineup import Lineup
from fermsense.stations.pit import process_alarms
from fermsense.stations.pit.settings import PitAlarmSettings

_MOST_DEPARTURES = 10
_FORECAST_DELAY_S = 6 * HOUR


class BandCheck(Struct, frozen=True):
    """Where good batches were at this age, if the band reaches it, and when this batch was elsewhere."""

    low: float | None
    high: float | None
    departures: list[Departure]


class CurveAnalysed(Event, frozen=True, kw_only=True):
    """A batch's first `age_h` hours, by probe. It comes each hour, and once more, `final`, at the end."""

    batch: str
    age_h: int
    features: dict[str, dict[str, float | None]]
    final: bool = False
    age_uncertain: bool = False
    result: Result | None = None
    # The day up to which the result used readings.
    result_day: float | None = None
    shadow: Result | None = None
    band: dict[str, BandCheck] = {}


class Assessment(NamedTuple):
    report: CurveAnalysed
    trends: dict[str, float | None]
    conditions: list[Condition]


def assess(
    batch: PitBatch, age_h: int, age_uncertain: bool, lineup: Lineup[PitModel], limits: PitAlarmSettings
) -> Assessment:
    cleaned = {probe: clean(series) for probe, series in batch.probes.items()}
    curves = {probe: curve for probe, curve in cleaned.items() if curve}

    def forecast_by(models: list[PitModel]) -> Forecast | None:
        if not models:
            return None
        if age_uncertain:
            return Forecast(models[0].answer("too_little_data", reason="the clock is not set"))
        if not batch.probes:
            return Forecast(models[0].answer("too_little_data", reason="there are no readings yet"))
        return models[0].forecast(batch, age_h=age_h, curves=cleaned)

    forecast, shadow = forecast_by(lineup.active), forecast_by(lineup.shadow)
    bands = {probe: model.band(probe) for model in lineup.active for probe in curves if not age_uncertain}
    checks = {probe: _check(band, curves[probe], age_h) for probe, band in bands.items() if band}
    trends = {probe: process_alarms.trend(curve, age_h) for probe, curve in curves.items()}
    report = CurveAnalysed(
        batch=batch.name,
        age_h=age_h,
        features={probe: features_of(curve) for probe, curve in curves.items()},
        final=batch.end is not None,
        age_uncertain=age_uncertain,
        result=forecast.result if forecast else None,
        result_day=forecast.day if forecast else None,
        shadow=shadow.result if shadow else None,
        band=checks,
    )
    conditions = [
        *process_alarms.conditions(curves, trends, age_h, limits),
        *_band_conditions(checks, curves, limits),
        *_forecast_conditions(forecast, limits),
    ]
    return Assessment(report, trends, conditions)


def _check(band: Band, curve: Cleaned, age_h: int) -> BandCheck:
    low, high = (
        round(float(np.interp(age_h, band.time_h, edge)), 2) if age_h <= band.time_h[-1] else None
        for edge in (band.low, band.high)
    )
    return BandCheck(low, high, band.departures(curve)[-_MOST_DEPARTURES:])


def _band_conditions(
    checks: dict[str, BandCheck], curves: dict[str, Cleaned], limits: PitAlarmSettings
) -> Iterator[Condition]:
    """One condition for the pit, from the probe that is farthest out now."""
    excess = {
        probe: max(check.low - now, now - check.high)
        for probe, check in checks.items()
        if check.low is not None
        and check.high is not None
        and check.departures
        and check.departures[-1].ongoing
        for now in [float(curves[probe].temperature[-1])]
    }
    if excess:
        probe, margin = max(excess, key=excess.__getitem__), limits.band_margin_c
        yield Condition(
            "outside_band", "", excess[probe] > margin, excess[probe], margin, probe, _FORECAST_DELAY_S, HOUR
        )


def _forecast_conditions(forecast: Forecast | None, limits: PitAlarmSettings) -> Iterator[Condition]:
    if forecast is None:
        return
    result, poor = forecast.result, forecast.poor
    if isinstance(result.prediction, str) and limits.poor_grades:
        poor = result.prediction in limits.poor_grades
    elif isinstance(result.prediction, float) and limits.poor_yield is not None:
        poor = result.prediction < limits.poor_yield
    if poor or result.prediction is None:
        yield Condition("poor_forecast", raising=poor, detail=summarise(result), delay_s=_FORECAST_DELAY_S)
