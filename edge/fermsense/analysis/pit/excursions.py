"""Finds stretches of readings that begin or end with a jump: a probe taken out, or put in late."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.pit.habits import Habits, median_of_five, quantile

LEAST_JUMP_C = 0.8
# How fast a pit may wander from its trend while nobody is looking.
DRIFT_C_PER_H = 0.08
STEEPEST_TRENDS_C_PER_H = (-0.05, 0.6)
SLOPE_READINGS = 8
# A jump is believed if this many hours of readings, for each of its degrees, depend on it.
HOURS_PER_DEGREE = 24.0
HOURS_PER_BREAK = 2.0
LOOK_BACK_STRETCHES = 40
# So many cuts, this far apart, on either side of a jump.
SEAMS, SEAM_H = 3, 9
# A jump upwards at the end is believed once it has lasted this long, and long enough for its height.
SUSTAINED_READINGS = 4
FASTEST_RISE_C_PER_H = 2.0


@dataclass(frozen=True, slots=True)
class _Edge:
    """One end of an unbroken stretch of readings, and the jump beyond it."""

    hour: float
    value: float
    slope: float
    jump: float


def without_excursions(hours: Floats, values: Floats, habits: Habits) -> Mask:
    """Cuts the curve at its jumps and keeps the stretches that best continue one another."""
    steps, spans = np.diff(values), np.diff(hours)
    trend = median_of_five(np.concatenate(([0, 0], steps / spans, [0, 0])))
    limit = max(LEAST_JUMP_C, habits.spike_limit, 4 * quantile(np.abs(steps), 0.75))
    leaps = np.abs(steps) > limit + DRIFT_C_PER_H * (spans - 1)
    jumps = leaps & (np.abs(steps - trend * spans) > limit + DRIFT_C_PER_H * (spans - 1))
    if not jumps.any():
        return np.ones(len(values), dtype=bool)

    seams = _seams(jumps, habits) | (leaps & (spans > SEAM_H))
    starts = np.flatnonzero(np.concatenate(([True], jumps | seams)))
    stops = np.append(starts[1:], len(values))
    jump_before = np.concatenate(([0], steps * jumps, [0]))
    reach = np.minimum(stops - starts - 1, SLOPE_READINGS)
    heads = _edges(hours, values, starts, starts + reach, jump_before[starts])
    tails = _edges(hours, values, stops - 1, stops - 1 - reach, jump_before[stops])
    worth_h = (stops - starts) * habits.spacing_h

    chain = _best_chain(heads, tails, worth_h.tolist())
    believed = np.repeat(np.isin(np.arange(len(starts)), chain), stops - starts)
    # Overheating matters most while it happens, before later readings can vouch for it.
    level, end = tails[chain[-1]].value, stops[chain[-1]]
    for part in np.split(np.arange(end, len(values)), np.flatnonzero(jumps[end:]) + 1):
        if _is_sustained_rise(hours[part], values[part], level):
            believed[part], level = True, values[part[-1]]
    return believed


def _seams(jumps: Mask, habits: Habits) -> Mask:
    """Where else to cut: an excursion may have a jump at one end only, if the air was as warm as the pit."""
    seams = np.zeros(len(jumps), dtype=bool)
    apart = max(round(SEAM_H / habits.spacing_h), 2)
    edges = [-1, *np.flatnonzero(jumps).tolist(), len(jumps)]
    for before, after in pairwise(edges):
        reach = min((after - before) // 2, SEAMS * apart + 1)
        if before >= 0:
            seams[before + apart : before + reach : apart] = True
        if after < len(jumps):
            seams[np.arange(after - apart, after - reach, -apart)] = True
    return seams


def _edges(hours: Floats, values: Floats, ends: Ints, inner: Ints, jumps: Floats) -> list[_Edge]:
    """The slope of a stretch of only a few readings is shrunk towards level."""
    span = np.maximum(np.abs(hours[inner] - hours[ends]), SLOPE_READINGS)
    slopes = (values[inner] - values[ends]) * np.sign(inner - ends) / span
    slopes = slopes.clip(*STEEPEST_TRENDS_C_PER_H)
    return [_Edge(*row) for row in np.column_stack((hours[ends], values[ends], slopes, jumps)).tolist()]


def _mismatch(tail: _Edge, head: _Edge) -> float:
    """The degrees between two stretches that neither one's trend explains."""
    span, change = head.hour - tail.hour, head.value - tail.value
    if not (tail.jump and head.jump):
        # At a seam the slope may be the air's, so only a level match will do.
        return 0.0 if abs(change) <= LEAST_JUMP_C / 2 + DRIFT_C_PER_H * span / 4 else np.inf
    low, high = sorted((tail.slope * span, head.slope * span))
    # A jump away and a jump back mark a probe that was taken out and returned.
    returned = min(abs(tail.jump), abs(head.jump)) if tail.jump * head.jump < 0 else 0.0
    allowed = DRIFT_C_PER_H * span + max(-low, high) / 2 + returned / 2
    return max(0.0, max(low - change, change - high) - allowed)


def _best_chain(heads: list[_Edge], tails: list[_Edge], worth_h: list[float]) -> list[int]:
    """The stretches that hold the most hours, less the price of the jumps between them."""
    scores: list[float] = []
    previous: list[int] = []
    for stretch, head in enumerate(heads):
        best, link = 0.0, -1
        for earlier in reversed(range(max(0, stretch - LOOK_BACK_STRETCHES), stretch)):
            if scores[earlier] > best:
                unbroken = earlier == stretch - 1 and not head.jump
                price = (
                    0 if unbroken else HOURS_PER_BREAK + HOURS_PER_DEGREE * _mismatch(tails[earlier], head)
                )
                if (score := scores[earlier] - price) > best:
                    best, link = score, earlier
        scores.append(best + worth_h[stretch])
        previous.append(link)
    chain = [scores.index(max(scores))]
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    return chain[::-1]


def _is_sustained_rise(hours: Floats, values: Floats, before: float) -> bool:
    if len(values) < SUSTAINED_READINGS:
        return False
    return bool(0 < quantile(values, 0.5) - before <= FASTEST_RISE_C_PER_H * (hours[-1] - hours[0] + 1))
