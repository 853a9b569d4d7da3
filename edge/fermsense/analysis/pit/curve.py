"""Readings become a curve here, for the daemon, `describe` and `train` alike."""

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import Series

DAY_H = 24.0
# Keeps 2.9999999 h, as time stamps give it, in hour 3.
ROUNDING_H = 1e-6


def hour_of(time_h: Floats) -> Floats:
    """The whole hour that each time falls in."""
    return np.floor(time_h + ROUNDING_H)


def hourly(series: Series) -> Series:
    """The median of each hour's readings, labelled by the hour's start."""
    usable = np.isfinite(series.time_h) & np.isfinite(series.temperature)
    hours, values = hour_of(series.time_h[usable]), series.temperature[usable]
    if (hours[1:] > hours[:-1]).all():
        return Series(hours, values)
    order = np.lexsort((values, hours))
    hours, values = hours[order], values[order]
    first = np.flatnonzero(np.diff(hours, prepend=-np.inf))
    last = np.append(first[1:], len(hours)) - 1
    return Series(hours[first], values[(first + last) // 2] / 2 + values[(first + last + 1) // 2] / 2)


def until(series: Series, hour: float) -> Series:
    """The readings taken before `hour`."""
    count = np.searchsorted(series.time_h, hour - ROUNDING_H)
    return Series(series.time_h[:count], series.temperature[:count])
