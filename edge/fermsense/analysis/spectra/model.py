"""Scores spectra: a class with its confidence, a number with its interval, or the reason for neither."""

from typing import ClassVar, NamedTuple

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.calibration import Confidence, winners
from fermsense.analysis.data import Spectra
from fermsense.analysis.machines import Machine
from fermsense.analysis.model import Model
from fermsense.analysis.spectra.axis import in_units, resample
from fermsense.analysis.spectra.gate import Gate
from fermsense.analysis.spectra.preprocessing import Recipe
from fermsense.analysis.spectra.transfer import Transfer
from fermsense.result import Result, Status

# Spectra scored at once, which bounds the memory that a long file needs.
BLOCK = 256


def pair_differences(scores: Floats) -> Floats:
    """From a score per class to a decision per pair of classes. A lone column is left as it is."""
    first, second = np.triu_indices(scores.shape[1], 1)
    return scores[:, first] - scores[:, second] if len(first) else scores


class Member(Struct, frozen=True, kw_only=True):
    """One of the machines whose decisions are averaged, with its own view of the spectrum."""

    recipe: Recipe
    machine: Machine
    weight: float = 1.0
    # The machine gives a score per class, which needs far fewer weights than a decision per pair.
    by_class: bool = False

    def decide(self, values: Floats) -> Floats:
        outputs = self.machine.decide(self.recipe.apply(values))
        return pair_differences(outputs) if self.by_class else outputs


class Verdicts(NamedTuple):
    """For each spectrum: the decisions, the class they choose (0 for a number), and its distance from it."""

    decisions: Floats
    chosen: Ints
    strangeness: Floats


class SpectraModel(Model, kw_only=True):
    """Names a material, or measures a constituent if it has no classes. With one class it is only a gate."""

    station: ClassVar[str] = "spectra"

    axis: Floats
    x_unit: str = ""
    y_unit: str = ""
    members: list[Member]
    gates: list[Gate]
    confidence: Confidence | None = None
    half_width: float = 0.0
    transfer: Transfer | None = None

    def predict(self, spectra: Spectra, unchecked: bool = False) -> list[Result]:
        """A result per spectrum. Raises InputError if their range or units do not fit the model."""
        values = self.conform(spectra)
        blocks = (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))
        return [result for block in blocks for result in self._results(block, unchecked)]

    def conform(self, spectra: Spectra) -> Floats:
        """The spectra in this model's units and on its axis."""
        return resample(in_units(spectra, self.x_unit, self.y_unit), self.axis)

    def judge(self, values: Floats) -> Verdicts:
        """Run the members and the gates on conformed spectra. A strangeness over 1 is outside."""
        if self.transfer:
            values = self.transfer.correct(values)
        decisions = sum(
            (each.weight * each.decide(values) for each in self.members), np.zeros((len(values), 1))
        )
        distances = np.max([gate.strangeness(values, decisions) for gate in self.gates], axis=0)
        chosen = winners(decisions) if len(self.card.classes) > 1 else np.zeros(len(values), np.int64)
        if self.transfer:
            decisions = self.transfer.slope * decisions + self.transfer.bias
        return Verdicts(decisions, chosen, distances[np.arange(len(values)), chosen])

    def raw_outputs(self, inputs: Floats) -> Floats:
        verdicts = self.judge(inputs)
        probabilities = [self.confidence.probabilities(verdicts.decisions)] if self.confidence else []
        return np.column_stack([verdicts.decisions, verdicts.strangeness, *probabilities])

    def rehearse(self) -> None:
        self.predict(Spectra(["check"], self.axis, self.check_inputs[:1], self.x_unit, self.y_unit), True)

    def _results(self, values: Floats, unchecked: bool) -> list[Result]:
        complete = np.all(np.isfinite(values), axis=1)
        # Absurd values overflow, and are then outside.
        with np.errstate(over="ignore", invalid="ignore"):
            decisions, chosen, strangeness = self.judge(np.where(complete[:, None], values, 0.0))
            numbers = self.confidence.choose(decisions)[1] if self.confidence else decisions[:, 0]
        gaps = self.answer(
            "too_little_data", reason="The spectrum has missing points, or points without light."
        )
        rows = zip(complete, chosen.tolist(), numbers.tolist(), strangeness.tolist(), strict=True)
        return [
            self._result(label, number, distance, unchecked) if usable else gaps
            for usable, label, number, distance in rows
        ]

    def _result(self, chosen: int, number: float, strangeness: float, unchecked: bool) -> Result:
        """`number` is the prediction, or for classes the confidence."""
        inside = strangeness <= 1
        reason = "" if inside else self._why_outside(chosen, strangeness)
        if not (inside or (unchecked and np.isfinite(number))):
            return self.answer("outside", reason=reason)
        status: Status = "ok" if inside else "outside"
        if self.card.classes:
            confidence = number if self.confidence else None
            return self.answer(status, self.card.classes[chosen], confidence=confidence, reason=reason)
        interval = (number - self.half_width, number + self.half_width)
        return self.answer(status, number, interval=interval, reason=reason)

    def _why_outside(self, chosen: int, strangeness: float) -> str:
        far, classes = f"its distance is {strangeness:.3g} times the limit", self.card.classes
        if len(classes) > 1:
            return (
                f"The spectrum is none of {', '.join(classes)}: from {classes[chosen]}, the likeliest, {far}."
            )
        return f"The spectrum is unlike those that the model was trained on: {far}."
