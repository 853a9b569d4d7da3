"""Causal features of a reactor's log. They are defined in hours, not rows, so any polling rate will do."""

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Ints

COUNTER_SUFFIX = "_total"


class Term(Struct, frozen=True):
    """An input's mean over the `span_h` hours that ended `lag_h` ago; of a counter, its rate.

    With no span it is the reading at that moment. A `total` is the integral since the batch began.
    """

    input: str
    lag_h: float = 0.0
    span_h: float = 0.0
    total: bool = False


class Recipe(Struct, frozen=True, kw_only=True):
    """The features that a model sees."""

    terms: tuple[Term, ...]
    # A continuous run has no age, and so no totals.
    continuous: bool
    # Shorter gaps are bridged. A term is unknown when longer ones take up half of what it looks back on.
    max_gap_h: float

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(term.input for term in self.terms))

    @property
    def reach_h(self) -> float:
        """How far the lags and means look back."""
        return max((term.lag_h + term.span_h for term in self.terms), default=0.0)

    def columns(self, name: str) -> Ints:
        """Where an input's terms stand among the features."""
        return np.flatnonzero([term.input == name for term in self.terms])


class History:
    """Turns a log into features, all at once or a row at a time, keeping only what the terms reach."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._tracks = {name: _Track(name, recipe) for name in recipe.inputs}
        self._start_h = None if recipe.continuous else 0.0

    def extend(self, time_h: Floats, inputs: dict[str, Floats]) -> Floats:
        """Features of the next rows. A missing reading makes its input's features NaN on that row."""
        if self._start_h is None:
            self._start_h = float(time_h[0])
        features = np.full((len(time_h), len(self._recipe.terms)), np.nan)
        for name, track in self._tracks.items():
            rows = np.flatnonzero(np.isfinite(inputs[name]))
            if len(rows):
                terms = track.extend(time_h[rows] - self._start_h, inputs[name][rows])
                features[rows[:, None], track.columns] = terms
        return features


class _Track:
    """One input's recent past: rows of time, reading, integral, and hours spent in long gaps."""

    def __init__(self, name: str, recipe: Recipe) -> None:
        self.columns = recipe.columns(name)
        terms = [recipe.terms[column] for column in self.columns]
        self._lag = np.array([term.lag_h for term in terms])
        self._span = np.array([term.span_h for term in terms])
        self._total = np.array([term.total for term in terms])
        self._counter = name.endswith(COUNTER_SUFFIX)
        self._reach_h = recipe.reach_h
        self._max_gap_h = recipe.max_gap_h
        self._past: Floats = np.empty((4, 0))
        self._first: Floats = np.zeros(4)

    def extend(self, time_h: Floats, values: Floats) -> Floats:
        if not self._past.size:
            self._begin(float(time_h[0]), float(values[0]))
        # Of two readings at one time the first counts, as it had to when the second was still to come.
        fresh = np.diff(time_h, prepend=self._past[0, -1]) > 0
        self._append(time_h[fresh], values[fresh])
        terms = self._terms(time_h[:, None])
        oldest = np.searchsorted(self._past[0], time_h[-1] - self._reach_h) - 1
        self._past = self._past[:, max(oldest, 0) :]
        return terms

    def _begin(self, time_h: float, value: float) -> None:
        blind_h = time_h if time_h > self._max_gap_h else 0.0
        self._first = np.array([time_h, value, 0.0 if self._counter else time_h * value, blind_h])
        self._past = np.column_stack([[min(time_h, 0.0) - self._reach_h - 1, value, 0, 0], self._first])

    def _append(self, time_h: Floats, values: Floats) -> None:
        last = self._past[:, -1]
        steps = np.diff(time_h, prepend=last[0])
        before = np.concatenate([last[1:2], values])[:-1]
        if self._counter:
            was_reset = np.abs(values) < np.abs(before) / 2
            gains = np.where(was_reset, values, values - before)
        else:
            gains = steps * (values + before) / 2
        blind = np.where(steps > self._max_gap_h, steps, 0.0)
        added = [time_h, values, last[2] + np.cumsum(gains), last[3] + np.cumsum(blind)]
        self._past = np.concatenate([self._past, np.array(added)], axis=1)

    def _terms(self, now: Floats) -> Floats:
        times, values, _, blind = self._past
        end = now - self._lag
        start = end - self._span
        area = self._integral(end, now)
        mean = (area - self._integral(start, now)) / np.where(self._span > 0, self._span, 1.0)
        terms = np.where(self._total, area, np.where(self._span > 0, mean, np.interp(end, times, values)))
        unseen = np.interp(now, times, blind) - np.where(self._total, 0.0, np.interp(start, times, blind))
        return np.where(unseen > np.where(self._total, np.abs(now), now - start) / 2, np.nan, terms)

    def _integral(self, until_h: Floats, now: Floats) -> Floats:
        """Before its first reading an input is taken to have stood at its mean so far, so that one wrong
        first reading soon counts for little."""
        times, _, integral, _ = self._past
        first_h, first_value, first_integral, _ = self._first
        gained, seen_h = np.interp(now, times, integral) - first_integral, now - first_h
        level = np.where(
            seen_h > 0, gained / np.maximum(seen_h, 1e-12), 0.0 if self._counter else first_value
        )
        supposed = first_integral - (first_h - until_h) * level
        area: Floats = np.where(until_h < first_h, supposed, np.interp(until_h, times, integral))
        return area
