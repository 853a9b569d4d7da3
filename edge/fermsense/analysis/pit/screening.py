"""Tells false readings from true ones by continuity: tonnes of grain cannot jump in temperature.

Nothing here knows what a curve should look like, so an unusual but gradual rise always passes.
"""

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.pit.excursions import DRIFT_C_PER_H, without_excursions
from fermsense.analysis.pit.habits import LEAST_SPIKE_C, Habits, habits_of, median_of_five, quantile

POSSIBLE_C = (-35.0, 80.0)
FEWEST_READINGS = 3
FROZEN_READINGS = (6, 120)
LEAST_DIP_C = 1.0
LONGEST_DIP_H = 36
SETTLING_H = 6


def possible(values: Floats) -> Mask:
    return (values > POSSIBLE_C[0]) & (values < POSSIBLE_C[1])


def screen(hours: Floats, values: Floats) -> tuple[Mask, Habits]:
    """Which of an hourly curve's readings to believe, and the probe's habits apart from its spikes."""
    kept = np.flatnonzero(possible(values))
    if len(kept) >= FEWEST_READINGS:
        kept = kept[_without_spikes(hours[kept], values[kept], habits_of(hours[kept], values[kept]))]
    habits = habits_of(hours[kept], values[kept])
    for test in (_without_frozen, without_excursions, _without_dips, _without_settling, _without_insertion):
        if len(kept) >= FEWEST_READINGS:
            kept = kept[test(hours[kept], values[kept], habits)]
    believed = np.zeros(len(values), dtype=bool)
    believed[kept] = True
    return believed, habits


def _without_spikes(hours: Floats, values: Floats, habits: Habits) -> Mask:
    """Drops one or two readings that stand apart from both sides. End points are judged as excursions."""
    local = median_of_five(np.concatenate((values[[0, 0]], values, values[[-1, -1]])))
    unseen_h = np.gradient(hours) - 1
    return np.abs(values - local) <= habits.spike_limit + DRIFT_C_PER_H * unseen_h


def _without_frozen(hours: Floats, values: Floats, habits: Habits) -> Mask:
    """Drops a value that a lively probe repeated for hours and then leapt from."""
    believed = np.ones(len(values), dtype=bool)
    steps = np.diff(values)
    changes = np.flatnonzero(steps)
    if len(changes) > len(steps) / 2:
        repeats, leaps = np.diff(changes), np.abs(steps[changes[1:]]) > LEAST_SPIKE_C / 2
        for run in np.flatnonzero(leaps & (repeats >= FROZEN_READINGS[0]) & (repeats <= FROZEN_READINGS[1])):
            believed[changes[run] + 2 : changes[run + 1] + 1] = False
    return believed


def _without_dips(hours: Floats, values: Floats, habits: Habits) -> Mask:
    """Drops a fall that is undone within a day and a half, however smooth: grain is slower than that."""
    width = int(LONGEST_DIP_H / habits.spacing_h)
    if not 3 <= width <= len(values) / 2:
        return np.ones(len(values), dtype=bool)
    # Short peaks go first, or every night between two warm days would count as a dip.
    floor = _level_peaks(values, width)
    depth = -_level_peaks(-floor, width) - values
    limit = max(LEAST_DIP_C, habits.spike_limit, 3 * quantile(values - floor, 0.75))
    below = depth > limit / 3
    dip = np.cumsum(~below)
    shallow: Mask = np.bincount(dip, depth > limit)[dip] == 0
    return ~below | shallow


def _without_settling(hours: Floats, values: Floats, habits: Habits) -> Mask:
    """Drops the readings on either side of a break in which a probe was still on its way out or back."""
    believed = np.ones(len(values), dtype=bool)
    steps, spans = np.diff(values), np.diff(hours)
    breaks = np.flatnonzero(spans > 3 * habits.spacing_h)
    least = habits.spike_limit / 2
    for last in breaks.tolist():
        around = slice(max(0, last - 2 * SETTLING_H), last + 2 * SETTLING_H)
        unusual = steps[around] - quantile(steps[around], 0.5)
        before, after = unusual[: last - around.start], unusual[last - around.start + 1 :]
        leaving = int(np.cumprod(before[::-1][:SETTLING_H] < -2 * least).sum())
        returning = int(np.cumprod(np.abs(after[:SETTLING_H]) > least).sum())
        believed[last + 1 - leaving : last + 1 + returning] = False
    return believed


def _without_insertion(hours: Floats, values: Floats, habits: Habits) -> Mask:
    """Drops the first few hours if they move by a degree, and the curve is then at rest."""
    steps = np.diff(values[: 2 * SETTLING_H + 1])
    moving = np.abs(steps) > habits.spike_limit / 2
    settled = int(np.cumprod(moving).sum())
    at_rest = len(steps) > settled + 2 and quantile(np.abs(steps[settled:]), 0.5) < habits.spike_limit / 4
    inserted = hours[settled] - hours[0] <= SETTLING_H and abs(values[settled] - values[0]) > LEAST_DIP_C
    return np.arange(len(values)) >= (settled if at_rest and inserted else 0)


def _level_peaks(values: Floats, width: int) -> Floats:
    """Cuts off peaks narrower than `width` readings (a morphological opening). One at an end is left."""
    margin = np.full(width - 1, np.inf)
    levelled = np.concatenate((margin, values, margin))
    for extreme in (np.minimum, np.maximum):
        covered = 1
        while shift := min(covered, width - covered):
            levelled = extreme(levelled[shift:], levelled[:-shift])
            covered += shift
    return levelled
