"""The curve tree of Chen and Zhang: how far a curve bows from its chords, in days and °C."""

import math
from dataclasses import dataclass

import numpy as np

from fermsense.analysis.pit.cleaning import Cleaned
from fermsense.analysis.pit.curve import DAY_H

NODES = 7
EPSILON = 1e-6

Point = tuple[float, float]


@dataclass(frozen=True)
class Chord:
    """A node of the tree. Points are (hour, °C); `apex` is the curve's farthest point from the chord."""

    start: Point
    end: Point
    apex: Point
    # The apex's distance over the chord's length, positive above the chord.
    height: float


def curve_tree(curve: Cleaned) -> list[Chord | None]:
    """Three levels, breadth first and left to right: h1 to h7. A pruned node is None."""
    spans: list[tuple[int, int]] = [(0, len(curve.time_h) - 1)]
    chords: list[Chord | None] = []
    for node in range(NODES):
        first, last = spans[node]
        apex, height = _farthest(curve, first, last)
        if abs(height) < EPSILON:
            chords.append(None)
            spans += [(first, first)] * 2
        else:
            chords.append(Chord(_point(curve, first), _point(curve, last), _point(curve, apex), height))
            spans += [(first, apex), (apex, last)]
    return chords


def _point(curve: Cleaned, index: int) -> Point:
    return float(curve.time_h[index]), float(curve.temperature[index])


def _farthest(curve: Cleaned, first: int, last: int) -> tuple[int, float]:
    """The index of the point farthest from the chord between two others, and its relative height."""
    if last - first < 2:
        return first, 0.0
    days = (curve.time_h[first : last + 1] - curve.time_h[first]) / DAY_H
    degrees = curve.temperature[first : last + 1] - curve.temperature[first]
    cross = days[-1] * degrees - degrees[-1] * days
    apex = int(np.abs(cross).argmax())
    return first + apex, float(cross[apex]) / math.hypot(days[-1], degrees[-1]) ** 2
