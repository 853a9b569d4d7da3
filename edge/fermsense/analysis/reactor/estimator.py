"""Follows one batch with a model. The station feeds it a row at a time, `predict` all rows at once."""

import bisect
import heapq
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.reactor.correction import Correction, judge
from fermsense.analysis.reactor.experts import Familiarity, Part, strays
from fermsense.analysis.reactor.features import History, Term
from fermsense.result import Result, Status

if TYPE_CHECKING:
    from fermsense.analysis.reactor.model import ReactorModel

LAB_VALUES_WEIGHED = 12
_ROWS_AT_ONCE = 512
# A sampling time plus a delay may miss a row's time by rounding alone.
_ROUNDING_H = 1e-9


class Sample(NamedTuple):
    time_h: float
    value: float


class Estimator:
    """No answer uses a later row or a lab value not yet known, and none costs more than an earlier one.

    After each row, the public attributes say what stood behind its answer.
    """

    def __init__(self, model: "ReactorModel") -> None:
        self.target = model.card.target
        self.missing: list[str] = []
        self.outside: list[str] = []
        self.drifting = False
        self.corrected = False
        # Lab values that were set aside as probably mistyped.
        self.doubted: list[Sample] = []

        self._model = model
        self._names = model.recipe.inputs
        self._columns = [model.recipe.columns(name) for name in self._names]
        self._readings = {t.input: at for at, t in enumerate(model.recipe.terms) if t == Term(t.input)}
        self._history = History(model.recipe)
        self._awaited: list[tuple[float, Sample]] = []
        self._known: list[Sample] = []
        self._corrections: dict[int, tuple[Correction, list[Sample]]] = {}
        # Each expert's recent uncorrected estimates, which late lab values are compared with.
        self._trail_h: Floats = np.empty(0)
        self._trail: Floats = np.empty((0, len(model.experts)))

    def add_lab(self, time_h: float, value: float, available_h: float) -> None:
        """A lab value, which corrects the rows from `available_h` on. A NaN anywhere makes it unknown."""
        if math.isfinite(time_h + value + available_h):
            heapq.heappush(self._awaited, (max(available_h, time_h) - _ROUNDING_H, Sample(time_h, value)))

    def step(self, time_h: float, readings: Mapping[str, float | None]) -> Result:
        """Answer the next row. A stale reading is None, or left out."""
        row = {name: np.array([readings.get(name)], np.float64) for name in self._names}
        return self.extend(np.array([time_h]), row)[0]

    def extend(self, time_h: Floats, inputs: dict[str, Floats], unchecked: bool = False) -> list[Result]:
        """Answer the next rows, which are in order of time."""
        results: list[Result] = []
        for start in range(0, len(time_h), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            results += self._answer(
                time_h[rows], {name: inputs[name][rows] for name in self._names}, unchecked
            )
        return results

    def _answer(self, time_h: Floats, inputs: dict[str, Floats], unchecked: bool) -> list[Result]:
        model = self._model
        age_h = np.zeros(len(time_h)) if model.recipe.continuous else time_h
        features = np.column_stack([self._features(time_h, inputs), age_h])
        estimates = model.raw_outputs(features)
        stray = strays(features[:, :-1], model.low, model.high, self._columns)
        familiar = Familiarity(
            stray, np.column_stack([part.novelty(features) for part in model.parts]), age_h
        )

        def offers(leniency: float) -> Floats:
            may = np.column_stack([familiar.within(expert.scope, leniency) for expert in model.experts])
            return np.where(may & (age_h >= model.earliest_h)[:, None], estimates, np.nan)

        offered = offers(1.0)
        # An expert that stood aside for a near miss must still know its latest errors when it returns.
        first = self._remember(time_h, offers(2.0))

        results = []
        for row, now in enumerate(time_h.tolist()):
            self._admit_lab_values(now)
            reason = self._inspect(stray[row].tolist(), float(age_h[row]))
            status, index = self._choose(offered[row].tolist(), float(age_h[row]))
            if status != "ok" and not reason:
                reason = "the inputs together are unlike the training data"
            if status == "too_little_data" or (status == "outside" and not unchecked):
                self.corrected = False
                results.append(model.answer(status, reason=reason))
                continue
            value, half = self._correct(index, float(estimates[row, index]), now, first + row)
            low, value, high = (max(model.least, each) for each in (value - half, value, value + half))
            results.append(model.answer(status, value, interval=(low, high), reason=reason))
        return results

    def _features(self, time_h: Floats, inputs: dict[str, Floats]) -> Floats:
        """A wild reading is judged as it is, but remembered within bounds, lest it spoil hours of means."""
        bounded = dict(inputs)
        for name, column in self._readings.items():
            low, high = self._model.low[column], self._model.high[column]
            bounded[name] = np.clip(inputs[name], 2 * low - high, 2 * high - low)
        features = self._history.extend(time_h, bounded)
        for name, column in self._readings.items():
            features[:, column] = inputs[name]
        return features

    def is_unfamiliar(self, name: str, value: float) -> bool:
        """Whether a reading, taken alone, lies outside the training range."""
        if (column := self._readings.get(name)) is None:
            return False
        low, high = self._model.low[column], self._model.high[column]
        return bool(max(low - value, value - high) > self._model.experts[0].scope.tolerance * (high - low))

    def _remember(self, time_h: Floats, estimates: Floats) -> int:
        """Add rows to the trail and say where they start in it."""
        oldest = np.searchsorted(
            self._trail_h, time_h[0] - self._model.memory_h - self._model.recipe.max_gap_h
        )
        self._trail_h = np.concatenate([self._trail_h[oldest:], time_h])
        self._trail = np.concatenate([self._trail[oldest:], estimates])
        return len(self._trail_h) - len(time_h)

    def _admit_lab_values(self, now: float) -> None:
        known = self._known
        while self._awaited and self._awaited[0][0] <= now:
            bisect.insort(known, heapq.heappop(self._awaited)[1])
            self._corrections.clear()
        while len(known) > LAB_VALUES_WEIGHED or (known and known[0].time_h < now - self._model.memory_h):
            del known[0]
            self._corrections.clear()

    def _inspect(self, stray: list[float], age_h: float) -> str:
        """Note what, if anything, keeps the full model from answering."""
        full = self._model.experts[0].scope
        self.missing = [name for name, size in zip(self._names, stray, strict=True) if math.isnan(size)]
        self.outside = [name for name, size in zip(self._names, stray, strict=True) if size > full.tolerance]
        reasons = [f"too few recent readings of {', '.join(self.missing)}"] if self.missing else []
        if self.outside:
            reasons.append(f"{', '.join(self.outside)} outside the training range")
        if age_h > full.max_age_h:
            reasons.append(f"the batch is older than any in training ({self._model.longest_h:.3g} h)")
        if age_h < self._model.earliest_h:
            reasons.append("the batch is much younger than any lab sample in training")
        return "; ".join(reasons)

    def _choose(self, offered: list[float], age_h: float) -> tuple[Status, int]:
        """The first expert that may answer; failing that, the last, which is the plainest."""
        for index, estimate in enumerate(offered):
            if math.isfinite(estimate):
                return "fallback" if index else "ok", index
        too_old = age_h > self._model.experts[-1].scope.max_age_h
        return "too_little_data" if self.missing and not too_old else "outside", len(offered) - 1

    def _correct(self, index: int, estimate: float, now: float, position: int) -> tuple[float, float]:
        """An expert's estimate as the lab values shift it, and half its interval."""
        if index not in self._corrections:
            self._corrections[index] = self._weigh_lab_values(index, position)
        correction, self.doubted = self._corrections[index]
        self.drifting, self.corrected = correction.drifting, bool(len(correction.time_h))
        shift, half = correction.at(now)
        typical = float(self._typical(index, np.array(estimate), np.array(now)))
        return estimate + shift * typical, half * typical

    def _weigh_lab_values(self, index: int, position: int) -> tuple[Correction, list[Sample]]:
        time_h, values = np.array(self._known).reshape(-1, 2).T
        estimates = self._estimates_at(time_h, index, position)
        paired = np.flatnonzero(np.isfinite(estimates))
        residuals = (values - estimates) / self._typical(index, estimates, time_h)
        correction = judge(self._model.experts[index].errors, time_h[paired], residuals[paired])
        return correction, [self._known[each] for each in paired[~correction.believed]]

    def _estimates_at(self, time_h: Floats, index: int, position: int) -> Floats:
        """What an expert said, uncorrected, at past times. The age curve needs no log for that."""
        model, gap_h = self._model, self._model.recipe.max_gap_h
        if model.experts[index].kind == "age":
            curve: Part = model.parts[model.experts[index].scope.parts[0]]
            return curve.estimate(time_h[:, None])
        rows = slice(np.searchsorted(self._trail_h, time_h.min(initial=np.inf) - gap_h), position + 1)
        return interpolate(time_h, self._trail_h[rows], self._trail[rows, index], gap_h)

    def _typical(self, index: int, estimate: Floats, time_h: Floats) -> Floats:
        longest_h = self._model.longest_h
        stretch = np.maximum(time_h / longest_h, 1.0) ** 2 if longest_h else 1.0
        return self._model.experts[index].errors.typical(estimate) * stretch


def interpolate(at_h: Floats, time_h: Floats, values: Floats, within_h: float) -> Floats:
    """Values at other times, passing over NaN; NaN where none lies within `within_h`."""
    known = np.isfinite(values)
    time_h, values = time_h[known], values[known]
    if not len(time_h):
        return np.full(len(at_h), np.nan)
    near = np.searchsorted(time_h, at_h + within_h, "right") > np.searchsorted(time_h, at_h - within_h)
    return np.where(near, np.interp(at_h, time_h, values), np.nan)
