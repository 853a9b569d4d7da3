"""The temperatures that good batches kept to, and where a batch has left them."""

from typing import Literal

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats
from fermsense.analysis.machines import require_shape
from fermsense.analysis.pit.cleaning import Cleaned

SHORTEST_DEPARTURE_H = 6


class Departure(Struct, frozen=True):
    """A stretch outside the band. `degrees` is its greatest distance; `ongoing` means it still lasts."""

    start_h: float
    end_h: float
    side: Literal["above", "below"]
    degrees: float
    ongoing: bool


class Band(Struct, frozen=True):
    """One probe's limits, to be joined by straight lines."""

    time_h: Floats
    low: Floats
    high: Floats

    def __post_init__(self) -> None:
        for name in ("time_h", "low", "high"):
            require_shape(name, getattr(self, name), (self.time_h.size,))

    def departures(self, curve: Cleaned) -> list[Departure]:
        """In order of time. Hours beyond the band's own are not judged."""
        hours = curve.time_h
        above = curve.temperature - np.interp(hours, self.time_h, self.high, np.inf, np.inf)
        below = np.interp(hours, self.time_h, self.low, -np.inf, -np.inf) - curve.temperature
        found = _stretches(hours, above, "above") + _stretches(hours, below, "below")
        return sorted(found, key=lambda departure: departure.start_h)


def _stretches(hours: Floats, excess: Floats, side: Literal["above", "below"]) -> list[Departure]:
    edges = np.flatnonzero(np.diff(np.concatenate(([False], excess > 0, [False])))).tolist()
    return [
        Departure(
            float(hours[start]),
            float(hours[stop - 1]),
            side,
            float(excess[start:stop].max()),
            stop == len(hours),
        )
        for start, stop in zip(edges[::2], edges[1::2], strict=True)
        if hours[stop - 1] - hours[start] >= SHORTEST_DEPARTURE_H
    ]
