"""What a running batch's hourly curves say is wrong, with no model. "Too hot" is in `probes.py`."""

from collections.abc import Iterator, Mapping

import numpy as np

from fermsense.analysis.pit.cleaning import Cleaned
from fermsense.clock import HOUR
from fermsense.stations.alarms import Condition
from fermsense.stations.pit.settings import PitAlarmSettings

_STALE_H = 12
_LEVEL_READINGS = 5
_JUMP_HOURS = 4
_HYSTERESIS_C = 0.5
# Long enough for cleaning to learn that a probe was only taken out and put back.
_DELAY_S = 4 * HOUR


def trend(curve: Cleaned, age_h: int) -> float | None:
    """The change over the last day, if the probe has been heard at both ends of it."""
    believed = curve.believed()
    hours, values = believed.time_h[-_LEVEL_READINGS:], believed.temperature[-_LEVEL_READINGS:]
    if age_h - hours[-1] > _STALE_H or hours[0] - 24 < believed.time_h[0]:
        return None
    changes = values - np.interp(hours - 24, believed.time_h, believed.temperature)
    return float(np.sort(changes)[len(changes) // 2])


def _steady_rise(curve: Cleaned) -> float:
    """The last day's rate without its few steepest hours, so that a probe put back is not a pit heating."""
    believed = curve.believed()
    rates = np.sort(np.diff(believed.temperature[-25:]) / np.diff(believed.time_h[-25:]))
    trimmed = min(_JUMP_HOURS, len(rates) // 3)
    return 24 * float(rates[trimmed : len(rates) - trimmed].mean())


def conditions(
    curves: Mapping[str, Cleaned], trends: Mapping[str, float | None], age_h: int, limits: PitAlarmSettings
) -> Iterator[Condition]:
    fastest = limits.fastest_rise_c_per_day
    for probe, curve in curves.items():
        rate = trends[probe]
        if rate is not None and rate > fastest - _HYSTERESIS_C:
            raising = min(rate, _steady_rise(curve)) > fastest
            yield Condition("heating_too_fast", probe, raising, rate, fastest, delay_s=_DELAY_S)
        last_hours = curve.readings.temperature[-limits.frozen_h :]
        if len(last_hours) == limits.frozen_h and last_hours.min() == last_hours.max():
            yield Condition("probe_frozen", probe, detail=f"{last_hours[0]:g} °C for {limits.frozen_h} h")
    yield from _not_heating(curves, age_h, limits)


def _not_heating(curves: Mapping[str, Cleaned], age_h: int, limits: PitAlarmSettings) -> Iterator[Condition]:
    """Only a probe heard from the first two days until the deadline can tell."""
    deadline_h = 24 * limits.least_rise_by_day
    witnesses = [c for c in curves.values() if c.time_h[0] <= 48 and c.time_h[-1] >= deadline_h - _STALE_H]
    if age_h >= deadline_h and witnesses:
        # From the coolest point before it, since a warm charge first cools towards the ground.
        rise = max(float((c.temperature - np.minimum.accumulate(c.temperature)).max()) for c in witnesses)
        if rise < limits.least_rise_c + _HYSTERESIS_C:
            limit = limits.least_rise_c
            yield Condition("not_heating", "", rise < limit, rise, limit, delay_s=_DELAY_S)
