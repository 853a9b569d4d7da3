"""How a probe usually behaves, measured so that its faults barely count."""

from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Floats

LEAST_SPIKE_C = 0.5
COARSEST_RESOLUTION_C = 1.0
# The median size of a second difference of normal noise, in standard deviations.
_MEDIAN_BEND = 0.6745 * 6**0.5


@dataclass(frozen=True)
class Habits:
    spacing_h: float
    # The standard deviation of single readings.
    noise: float
    # How far a true reading may lie from its neighbours, given noise, resolution and daily swings.
    spike_limit: float


def habits_of(hours: Floats, values: Floats) -> Habits:
    steps = np.diff(values)
    sizes = np.abs(steps)
    noise = quantile(np.abs(np.diff(steps)), 0.5) / _MEDIAN_BEND
    changes = sizes[(sizes > 0) & (sizes <= COARSEST_RESOLUTION_C)]
    resolution = float(changes.min()) if len(changes) else 0.0
    limit = max(LEAST_SPIKE_C, 6 * noise, 1.5 * resolution, 3 * quantile(sizes, 0.6))
    return Habits(quantile(np.diff(hours), 0.5), noise, limit)


def quantile(values: Floats, share: float) -> float:
    """Like np.quantile, without its interpolation or its import of numpy.ma."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank]) if len(values) else 0.0


def median_of_five(padded: Floats) -> Floats:
    """A running median, four values shorter than its input."""
    lows, highs = np.minimum(padded[:-1], padded[1:]), np.maximum(padded[:-1], padded[1:])
    low, high = np.maximum(lows[:-3], lows[3:]), np.minimum(highs[:-3], highs[3:])
    return np.clip(padded[2:-2], np.minimum(low, high), np.maximum(low, high))
