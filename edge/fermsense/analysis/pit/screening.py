"""Tells false readings from true ones by continuity: tonnes of grain cannot jump in temperature.

Nothing here knows what a curve should look like, so an unusual but gradual rise always passes.
"""

from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Floats, Ints, Mask

POSSIBLE_C = (-35.0, 80.0)
LEAST_SPIKE_C = 0.5
LEAST_JUMP_C = 0.8
LEAST_DIP_C = 1.0
LONGEST_DIP_H = 36
COARSEST_RESOLUTION_C = 1.0
# How fast a pit may wander from its trend while nobody is looking.
DRIFT_C_PER_H = 0.08
# A jump is believed if this many hours of readings, for each of its degrees, depend on it.
HOURS_PER_DEGREE = 24.0
HOURS_PER_BREAK = 2.0
# A rise at the end is believed once it has lasted this long, and long enough for its height.
SUSTAINED_H = 4
FASTEST_RISE_C_PER_H = 2.0
FROZEN_READINGS = 6
SLOPE_READINGS = 8
LOOK_BACK_STRETCHES = 40


def quantile(values: Floats, share: float) -> float:
    """Like np.quantile, without its interpolation or its import of numpy.ma."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank]) if len(values) else 0.0


def noise_of(values: Floats) -> float:
    """The standard deviation of single readings, from second differences, which a trend barely moves."""
    return quantile(np.abs(np.diff(values, 2)), 0.5) / (0.6745 * 6**0.5)


def spike_limit(values: Floats) -> float:
    """How far a true reading may lie from its neighbours, given the probe's noise and resolution."""
    steps = np.abs(np.diff(values))
    changes = steps[(steps > 0) & (steps <= COARSEST_RESOLUTION_C)]
    resolution = float(changes.min()) if len(changes) else 0.0
    return max(LEAST_SPIKE_C, 6 * noise_of(values), 1.5 * resolution, 3 * quantile(steps, 0.6))


def possible(values: Floats) -> Mask:
    return (values > POSSIBLE_C[0]) & (values < POSSIBLE_C[1])


def screen(hours: Floats, values: Floats) -> Mask:
    """Which of an hourly curve's readings to believe."""
    kept = np.flatnonzero(possible(values))
    for test in (_without_spikes, _without_dips, _without_excursions):
        if len(kept) >= 3:
            kept = kept[test(hours[kept], values[kept])]
    believed = np.zeros(len(values), dtype=bool)
    believed[kept] = True
    return believed


def _median_of_five(padded: Floats) -> Floats:
    """A running median, four values shorter than its input."""
    lows, highs = np.minimum(padded[:-1], padded[1:]), np.maximum(padded[:-1], padded[1:])
    low, high = np.maximum(lows[:-3], lows[3:]), np.minimum(highs[:-3], highs[3:])
    return np.clip(padded[2:-2], np.minimum(low, high), np.maximum(low, high))


def _without_spikes(hours: Floats, values: Floats) -> Mask:
    """Drops one or two readings that stand apart from both sides. End points are judged as excursions."""
    local = _median_of_five(np.concatenate((values[[0, 0]], values, values[[-1, -1]])))
    unseen_h = np.gradient(hours) - 1
    return np.abs(values - local) <= spike_limit(values) + DRIFT_C_PER_H * unseen_h


def _without_dips(hours: Floats, values: Floats) -> Mask:
    """Drops a fall that is undone within a day and a half, however smooth: grain cannot cool and reheat so."""
    width = int(LONGEST_DIP_H / quantile(np.diff(hours), 0.5))
    if not 3 <= width <= len(values) / 2:
        return np.ones(len(values), dtype=bool)
    # Short peaks go first, or the true readings between two false peaks would count as a dip.
    floor = _level_peaks(values, width, beyond=-np.inf)
    depth = -_level_peaks(-floor, width, beyond=np.inf) - values
    limit = max(LEAST_DIP_C, spike_limit(values), 3 * quantile(values - floor, 0.75))
    below = depth > limit / 3
    dip = np.cumsum(~below)
    return ~below | (np.bincount(dip, depth > limit)[dip] == 0)


def _level_peaks(values: Floats, width: int, beyond: float) -> Floats:
    """Cuts off peaks narrower than `width` readings (a morphological opening), given what lies beyond."""
    margin = np.full(width - 1, beyond)
    levelled = np.concatenate((margin, values, margin))
    for extreme in (np.minimum, np.maximum):
        covered = 1
        while shift := min(covered, width - covered):
            levelled = extreme(levelled[shift:], levelled[:-shift])
            covered += shift
    return levelled


@dataclass(frozen=True, slots=True)
class _Edge:
    """One end of an unbroken stretch of readings, and the jump beyond it."""

    hour: float
    value: float
    slope: float
    jump: float


def _without_excursions(hours: Floats, values: Floats) -> Mask:
    """Cuts the curve at its jumps and keeps the stretches that best continue one another."""
    steps, spans = np.diff(values), np.diff(hours)
    trend = _median_of_five(np.concatenate(([0, 0], steps / spans, [0, 0])))
    limit = max(LEAST_JUMP_C, spike_limit(values), 4 * quantile(np.abs(steps), 0.75))
    jumps = np.minimum(np.abs(steps - trend * spans), np.abs(steps)) > limit + DRIFT_C_PER_H * (spans - 1)
    if not jumps.any():
        return np.ones(len(values), dtype=bool)

    starts = _stretch_starts(steps, jumps)
    stops = np.append(starts[1:], len(values))
    jump_before = np.concatenate(([0], steps * jumps, [0]))
    reach = np.minimum(stops - starts - 1, SLOPE_READINGS)
    heads = _edges(hours, values, starts, starts + reach, jump_before[starts])
    tails = _edges(hours, values, stops - 1, stops - 1 - reach, jump_before[stops])
    worth_h = (stops - starts) * quantile(spans, 0.5)

    believed = np.zeros(len(values), dtype=bool)
    for stretch in _best_chain(heads, tails, worth_h.tolist()):
        start, stop = starts[stretch], stops[stretch]
        if start and not believed[start - 1]:
            start += _settling(steps[start : stop - 1], heads[stretch].jump, limit / 4)
        believed[start:stop] = True
    _restore_final_rise(hours, values, believed)
    return believed


def _stretch_starts(steps: Floats, jumps: Mask) -> Ints:
    """A stretch starts after each jump, and where a value froze that then ended in a jump."""
    changes = np.flatnonzero(steps)
    frozen = (np.diff(changes) >= FROZEN_READINGS) & jumps[changes[1:]]
    starts = np.concatenate(([True], jumps))
    starts[changes[:-1][frozen] + 2] = True
    return np.flatnonzero(starts)


def _edges(hours: Floats, values: Floats, ends: Ints, inner: Ints, jumps: Floats) -> list[_Edge]:
    """The slope of a stretch of only a few readings is shrunk towards level."""
    span = np.maximum(np.abs(hours[inner] - hours[ends]), SLOPE_READINGS)
    slopes = (values[inner] - values[ends]) * np.sign(inner - ends) / span
    return [_Edge(*row) for row in np.column_stack((hours[ends], values[ends], slopes, jumps)).tolist()]


def _mismatch(tail: _Edge, head: _Edge) -> float:
    """The degrees between two stretches that neither one's trend explains."""
    span, change = head.hour - tail.hour, head.value - tail.value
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
                price = HOURS_PER_BREAK + HOURS_PER_DEGREE * _mismatch(tails[earlier], head)
                if (score := scores[earlier] - price) > best:
                    best, link = score, earlier
        scores.append(best + worth_h[stretch])
        previous.append(link)
    chain = [scores.index(max(scores))]
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    return chain[::-1]


def _settling(steps: Floats, jump: float, least: float) -> int:
    """How many readings a probe that was put back took to reach the grain's temperature."""
    usual = quantile(steps[: 2 * SLOPE_READINGS], 0.5)
    moving = np.sign(jump) * (steps[:SLOPE_READINGS] - usual) > least
    return int(np.cumprod(moving).sum())


def _restore_final_rise(hours: Floats, values: Floats, believed: Mask) -> None:
    """Overheating matters most while it happens, before later readings can vouch for it."""
    last = np.flatnonzero(believed)[-1]
    rise = values[last + 1 :] - values[last]
    count = int(np.cumprod(rise[::-1] > 0).sum())
    if count >= SUSTAINED_H:
        lasted_h = hours[-1] - hours[-count] + 1
        believed[-count:] = quantile(rise[-count:], 0.5) <= FASTEST_RISE_C_PER_H * lasted_h
