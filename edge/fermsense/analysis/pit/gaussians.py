"""Fits a sum of Gaussians to believed readings.

Centres and widths are fixed, which leaves one linear solve that cannot fail to converge. A second solve
takes out the daily swing, and crowds the Gaussians wherever the first could not keep up.
"""

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.screening import noise_of, quantile

SPACING_H = 36.0
FEWEST_TERMS, MOST_TERMS = 4, 160
# Centres beyond each end, so that the ends are fitted as well as the middle.
MARGIN = 3
NODES_PER_TERM = 10
CROWDING = 10.0
LEAST_MISFIT_C = 0.15
MISFIT_READINGS = 5
# A shorter curve cannot tell a daily swing from its own shape.
SWING_NEEDS_H = 3 * DAY_H
LEAST_STIFFNESS = 1e-4


def fit(hours: Floats, values: Floats, grid: Floats) -> Floats:
    """The smooth curve through the readings, at the evenly spaced times of `grid`, which spans them."""
    span = grid[-1] - grid[0]
    terms = float(np.clip(span / SPACING_H, FEWEST_TERMS, MOST_TERMS / 2))
    noise = noise_of(values)
    even = (hours - grid[0]) * (terms / span)
    residuals = values - _solve(even, values, even, noise**2)

    swing = _daily_swing(hours, residuals)
    amplitude = float(np.abs(swing).max())
    residuals -= swing
    tolerance = max(LEAST_MISFIT_C, 2 * noise, 2 * amplitude)
    misfit = np.abs(_blur(residuals, MISFIT_READINGS)) > tolerance
    position = _positions(np.interp(grid, hours, misfit.astype(float)), terms)
    return _solve(np.interp(hours, grid, position), values - swing, position, noise**2 + amplitude**2)


def _daily_swing(hours: Floats, residuals: Floats) -> Floats:
    """The part of the residuals that repeats every 24 hours."""
    if hours[-1] - hours[0] < SWING_NEEDS_H or quantile(np.diff(hours), 0.5) > DAY_H / 4:
        return np.zeros(len(hours))
    angles = np.arange(DAY_H) * (2 * np.pi / DAY_H)
    waves = np.array([np.sin(angles), np.cos(angles)])[:, hours.astype(np.int64) % len(angles)]
    swing: Floats = np.linalg.solve(waves @ waves.T + np.eye(2), waves @ residuals) @ waves
    return swing


def _blur(values: Floats, width: int) -> Floats:
    """A running mean over an odd `width`, mirrored at the ends."""
    half = min(width // 2, len(values) - 1)
    padded = np.concatenate((values[:half][::-1], values, values[::-1][:half]))
    return np.convolve(padded, np.full(2 * half + 1, 1 / (2 * half + 1)), "valid")


def _positions(misfit: Floats, terms: float) -> Floats:
    """Time counted in Gaussians: it runs faster, smoothly, where there was a misfit."""
    density = np.ones(len(misfit))
    if misfit.any():
        density += (CROWDING - 1) * _blur(_blur(np.minimum(4 * _blur(misfit, 13), 1), 13), 13)
    position = np.concatenate(([0], np.cumsum(density[1:] + density[:-1]))) * (terms / 2 / (len(misfit) - 1))
    return position * min(1.0, MOST_TERMS / float(position[-1]))


def _solve(position: Floats, values: Floats, wanted: Floats, stiffness: float) -> Floats:
    """Least squares on Gaussians of unit width at whole positions, their second differences penalised.

    The Gaussians are tabulated at nodes and the readings shared between the two nearest, so the
    matrices do not grow with the number of readings.
    """
    scaled = position * NODES_PER_TERM
    node = scaled.astype(np.int64)
    nodes = int(node[-1]) + 2
    right = scaled - node
    left = 1 - right
    level = values.mean()

    def gather(on_left: Floats, on_right: Floats) -> Floats:
        return np.add(np.bincount(node, on_left, nodes), np.bincount(node + 1, on_right, nodes), dtype=float)

    basis = _basis(nodes)
    weighted = basis * (gather(left**2, right**2) / 2)[:, None]
    weighted[:-1] += basis[1:] * np.bincount(node, left * right, nodes - 1)[:, None]
    half = basis.T @ weighted
    bends = np.diff(np.eye(basis.shape[1]), 2, axis=0)
    normal = half + half.T + max(stiffness, LEAST_STIFFNESS) * (bends.T @ bends)
    heights = np.linalg.solve(normal, gather(left * (values - level), right * (values - level)) @ basis)
    curve: Floats = np.interp(wanted * NODES_PER_TERM, np.arange(nodes), basis @ heights + level)
    return curve


def _basis(nodes: int) -> Floats:
    """A row per node and a column per Gaussian; every column is a shifted copy of one bell."""
    count = (nodes - 2) // NODES_PER_TERM + 2 + 2 * MARGIN
    distance = np.arange((1 - count) * NODES_PER_TERM, nodes) / NODES_PER_TERM + MARGIN
    bell = np.exp(-0.5 * np.minimum(distance**2, 100)) / (2 * np.pi) ** 0.5
    return np.ascontiguousarray(np.lib.stride_tricks.sliding_window_view(bell, nodes)[::-NODES_PER_TERM].T)
