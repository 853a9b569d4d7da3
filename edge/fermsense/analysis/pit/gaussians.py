"""Fits a sum of Gaussians to believed readings.

Centres and widths are fixed, which leaves one linear solve that cannot fail to converge. A second solve
takes out the daily swing, and crowds the Gaussians wherever the first could not keep up.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.habits import Habits, quantile

SPACING_H = 36.0
FEWEST_TERMS, MOST_TERMS = 4, 160
# Centres beyond each end, so that the ends are fitted as well as the middle.
MARGIN = 5
NODES_PER_TERM = 8
CROWDING = 10.0
LEAST_MISFIT_C = 0.15
MISFIT_READINGS = 5
# A shorter curve cannot tell a daily swing from its own shape.
SWING_NEEDS_H = 2.75 * DAY_H
LEAST_SWING_SHARE = 0.25
LEAST_STIFFNESS = 1e-4
BRIDGED_READINGS = 6

_DAILY_WAVES = np.array([wave(np.arange(24) * np.pi / 12) for wave in (np.sin, np.cos)])
# A row per node of one unit of position, and a column per Gaussian that reaches it.
_DISTANCES = np.linspace(0, 1, NODES_PER_TERM + 1)[:, None] - np.arange(-MARGIN, MARGIN + 2)
_BELLS: Floats = np.exp(-0.5 * _DISTANCES**2) / (2 * np.pi) ** 0.5
# What a reading adds to the normal equations: by its left node, by both, and by its right node.
_BELL_PRODUCTS: Floats = np.array(
    [np.outer(left, left) for left in _BELLS[:-1]]
    + [np.outer(left, right) + np.outer(right, left) for left, right in pairwise(_BELLS)]
    + [np.outer(right, right) for right in _BELLS[1:]]
).reshape(3 * NODES_PER_TERM, -1)


def fit(hours: Floats, values: Floats, grid: Floats, habits: Habits) -> Floats:
    """The smooth curve through the readings, at the evenly spaced times of `grid`, which spans them."""
    span = grid[-1] - grid[0]
    terms = min(max(span / SPACING_H, FEWEST_TERMS), MOST_TERMS / 2)
    at_readings, position = ((each - grid[0]) * (terms / span) for each in (hours, grid))
    gaussians = _Gaussians(at_readings)
    residuals = values - gaussians.fit(values, habits.noise**2, at_readings)

    swing = _daily_swing(hours, residuals) if habits.spacing_h <= DAY_H / 4 else np.zeros(len(hours))
    amplitude = float(np.abs(swing).max())
    values = values - swing
    tolerance = max(LEAST_MISFIT_C, 2 * habits.noise, 2 * amplitude)
    misfit = np.abs(_blur(residuals - swing, MISFIT_READINGS)) > tolerance
    if misfit.any():
        position = _crowded(np.interp(grid, hours, misfit.astype(float)), terms)
        hours, values = _bridged(hours, values, BRIDGED_READINGS * habits.spacing_h)
        gaussians = _Gaussians(np.interp(hours, grid, position))
    return gaussians.fit(values, habits.noise**2 + amplitude**2, position)


def _bridged(hours: Floats, values: Floats, gap_h: float) -> tuple[Floats, Floats]:
    """Adds a few points straight across each gap, where crowded Gaussians would otherwise swing freely."""
    spans = np.diff(hours)
    gaps = np.flatnonzero(spans > gap_h)
    piers = hours[gaps, None] + spans[gaps, None] * np.linspace(0.1, 0.9, 9)
    filled = np.sort(np.append(hours, piers))
    return filled, np.interp(filled, hours, values)


def _daily_swing(hours: Floats, residuals: Floats) -> Floats:
    """The part of the residuals that repeats every 24 hours."""
    if hours[-1] - hours[0] < SWING_NEEDS_H:
        return np.zeros(len(hours))
    waves = _DAILY_WAVES.take(hours.astype(np.int64) % 24, axis=1)
    # One sharp turn in the curve must not pass for a rhythm.
    limit = 2 * quantile(np.abs(residuals), 0.75)
    usual = residuals.clip(-limit, limit)
    swing: Floats = np.linalg.solve(waves @ waves.T + np.eye(2), waves @ usual) @ waves
    return swing if swing @ swing > LEAST_SWING_SHARE * (usual @ usual) else np.zeros(len(hours))


def _blur(values: Floats, width: int) -> Floats:
    """A running mean over an odd `width`, mirrored at the ends."""
    half = min(width // 2, len(values) - 1)
    padded = np.concatenate((values[:half][::-1], values, values[::-1][:half]))
    return np.convolve(padded, np.full(2 * half + 1, 1 / (2 * half + 1)), "valid")


def _crowded(misfit: Floats, terms: float) -> Floats:
    """Time counted in Gaussians: it runs faster, smoothly, where there was a misfit."""
    density = 1 + (CROWDING - 1) * _blur(_blur(np.minimum(4 * _blur(misfit, 13), 1), 13), 13)
    position = np.concatenate(([0], np.cumsum(density[1:] + density[:-1]))) * (terms / 2 / (len(misfit) - 1))
    return position * min(1.0, MOST_TERMS / float(position[-1]))


class _Gaussians:
    """Least squares on Gaussians of unit width at whole positions, for readings at given positions.

    Every unit of position sees the same few bells, so they are tabulated once, at nodes, and each reading
    is shared between its two nearest nodes. No matrix grows with the number of readings.
    """

    def __init__(self, position: Floats) -> None:
        self._node = (position * NODES_PER_TERM).astype(np.int64)
        self._units = int(self._node[-1]) // NODES_PER_TERM + 1
        self._right = right = position * NODES_PER_TERM - self._node
        # For each unit, the Gaussians that reach it.
        self._near = np.arange(self._units)[:, None] + np.arange(_BELLS.shape[1])
        self._count = self._units + 2 * MARGIN + 1
        products = self._by_node((1 - right) ** 2, (1 - right) * right, right**2) @ _BELL_PRODUCTS
        cells = self._near[:, :, None] * self._count + self._near[:, None, :]
        self._normal = np.bincount(cells.ravel(), products.ravel()).reshape(self._count, self._count)

    def fit(self, values: Floats, stiffness: float, wanted: Floats) -> Floats:
        """The fit at the `wanted` positions. `stiffness` penalises the heights' second differences."""
        level = values.mean()
        pulls = self._by_node((1 - self._right) * (values - level), self._right * (values - level))
        pulls = pulls @ np.vstack((_BELLS[:-1], _BELLS[1:]))
        system = self._normal + max(stiffness, LEAST_STIFFNESS) * _bending(self._count)
        heights = np.linalg.solve(system, np.bincount(self._near.ravel(), pulls.ravel()))
        at_nodes = heights[self._near] @ _BELLS.T + level
        at_nodes = np.append(at_nodes[:, :-1], at_nodes[-1, -1])
        curve: Floats = np.interp(wanted * NODES_PER_TERM, np.arange(len(at_nodes)), at_nodes)
        return curve

    def _by_node(self, *amounts: Floats) -> Floats:
        """A row per unit: each of the readings' amounts, summed by the node to their left."""
        sums = (np.bincount(self._node, each, self._units * NODES_PER_TERM) for each in amounts)
        return np.hstack([each.reshape(self._units, -1) for each in sums], dtype=np.float64)


@lru_cache(maxsize=2)
def _bending(count: int) -> Floats:
    bends = np.diff(np.eye(count), 2, axis=0)
    return bends.T @ bends
