"""Gaussian cleaning: a probe's readings in, a smooth curve and its false readings out."""

from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.data import Series
from fermsense.analysis.pit import gaussians
from fermsense.analysis.pit.curve import hour_of, hourly
from fermsense.analysis.pit.habits import habits_of
from fermsense.analysis.pit.screening import FEWEST_READINGS, possible, screen

# Half a year of hours; a longer curve gets a coarser grid.
MOST_POINTS = 4400


@dataclass(frozen=True)
class Cleaned:
    """The smooth curve, hour by hour from the first believed reading to the last, and what it rests on."""

    time_h: Floats
    temperature: Floats
    readings: Series
    outlier: Mask

    def at(self, time_h: Floats) -> Floats:
        """The curve at any times. Beyond its ends it stays level."""
        return np.interp(time_h, self.time_h, self.temperature)

    def believed(self) -> Series:
        """The hourly readings that are not outliers."""
        return Series(self.readings.time_h[~self.outlier], self.readings.temperature[~self.outlier])


def clean(series: Series) -> Cleaned | None:
    """Clean one probe's readings, or give None if fewer than three hours of them can be believed."""
    readings = hourly(series)
    believed, habits = screen(readings.time_h, readings.temperature)
    hours, values = readings.time_h[believed], readings.temperature[believed]
    if len(hours) < FEWEST_READINGS:
        return None
    grid = np.linspace(hours[0], hours[-1], int(min(hours[-1] - hours[0] + 1, MOST_POINTS)))
    curve = gaussians.fit(hours, values, grid, habits)
    # A true reading caught among false ones is cleared by lying on the curve.
    distance = np.abs(readings.temperature - np.interp(readings.time_h, grid, curve, np.inf, np.inf))
    return Cleaned(grid, curve, readings, ~believed & (distance > habits.spike_limit / 2))


def judge_readings(series: Series, cleaned: Cleaned | None) -> tuple[Floats, Mask]:
    """The cleaned temperature at each original reading (NaN with no curve), and whether it is false."""
    if cleaned is None:
        return np.full(len(series.time_h), np.nan), ~possible(series.temperature)
    hours = hour_of(series.time_h)
    # An hour's median is labelled by the hour's start, but its readings were taken later.
    time_h = series.time_h - np.mean(series.time_h - hours)
    believed = cleaned.believed()
    expected = np.interp(time_h, believed.time_h, believed.temperature)
    limit = max(habits_of(each.time_h, each.temperature).spike_limit for each in (series, believed))
    far = np.abs(series.temperature - expected) > limit

    hour = np.searchsorted(cleaned.readings.time_h, hours)
    is_median = series.temperature == cleaned.readings.temperature[hour]
    return cleaned.at(time_h), np.where(is_median, cleaned.outlier[hour], far)
