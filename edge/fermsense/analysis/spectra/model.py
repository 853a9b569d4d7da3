"""Scores spectra: a class with its confidence, a number with its interval, or the reason for neither."""

from typing import ClassVar

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats
from fermsense.analysis.calibration import Confidence
from fermsense.analysis.data import Spectra
from fermsense.analysis.machines import Machine
from fermsense.analysis.model import Model
from fermsense.analysis.spectra.axis import in_units, resample
from fermsense.analysis.spectra.gate import Gate
from fermsense.analysis.spectra.preprocessing import Recipe
from fermsense.result import Result, Status

# Spectra scored at once, which bounds the memory that a long file needs.
BLOCK = 512


class Member(Struct, frozen=True, kw_only=True):
    """One of the machines whose decisions are averaged, with its own view of the spectrum."""

    recipe: Recipe
    machine: Machine
    weight: float = 1.0
    # Maps the recipe's output to the machine's inputs, where those are principal components.
    projection: Floats | None = None

    def decide(self, values: Floats) -> Floats:
        features = self.recipe.apply(values)
        return self.machine.decide(features if self.projection is None else features @ self.projection)


class SpectraModel(Model, kw_only=True):
    """Names a material or measures one of its constituents. `card.classes` is empty for the latter."""

    station: ClassVar[str] = "spectra"

    axis: Floats
    x_unit: str = ""
    y_unit: str = ""
    members: list[Member]
    gates: list[Gate]
    confidence: Confidence | None = None
    half_width: float = 0.0

    def predict(self, spectra: Spectra, unchecked: bool = False) -> list[Result]:
        """A result per spectrum. Raises InputError if their range or units do not fit the model."""
        values = self.conform(spectra)
        blocks = (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))
        return [result for block in blocks for result in self._score(block, unchecked)]

    def conform(self, spectra: Spectra) -> Floats:
        """The spectra in this model's units and on its axis."""
        return resample(in_units(spectra, self.x_unit, self.y_unit), self.axis)

    def decide(self, values: Floats) -> Floats:
        """The members' average for conformed spectra: a column of numbers, or one per pair of classes."""
        decisions: Floats = np.sum([each.weight * each.decide(values) for each in self.members], axis=0)
        return decisions

    def strangeness(self, values: Floats) -> Floats:
        """How far conformed spectra lie from each class, or from the training data. Over 1 is outside."""
        strangeness: Floats = np.max([gate.strangeness(values) for gate in self.gates], axis=0)
        return strangeness

    def raw_outputs(self, inputs: Floats) -> Floats:
        decisions = self.decide(inputs)
        probabilities = [self.confidence.probabilities(decisions)] if self.confidence else []
        return np.hstack([decisions, self.strangeness(inputs), *probabilities])

    def _score(self, values: Floats, unchecked: bool) -> list[Result]:
        complete = np.isfinite(values).all(axis=1)
        values = np.where(complete[:, None], values, 0.0)
        with np.errstate(over="ignore", invalid="ignore"):
            decisions, strangeness = self.decide(values), self.strangeness(values)
            outputs = self.confidence.probabilities(decisions) if self.confidence else decisions
        gaps = self.answer(
            "too_little_data", reason="The spectrum has missing points, or points without light."
        )
        return [
            self._result(output, distances, unchecked) if usable else gaps
            for usable, output, distances in zip(complete, outputs, strangeness, strict=True)
        ]

    def _result(self, output: Floats, strangeness: Floats, unchecked: bool) -> Result:
        chosen = int(output.argmax())
        value, classes = float(output[chosen]), self.card.classes
        inside = strangeness[chosen] <= 1
        reason = "" if inside else self._why_outside(chosen, strangeness[chosen])
        if not (inside or (unchecked and np.isfinite(value))):
            return self.answer("outside", reason=reason)
        status: Status = "ok" if inside else "outside"
        if classes:
            return self.answer(status, classes[chosen], confidence=value, reason=reason)
        interval = (value - self.half_width, value + self.half_width)
        return self.answer(status, value, interval=interval, reason=reason)

    def _why_outside(self, chosen: int, strangeness: float) -> str:
        far = f"its distance is {strangeness:.3g} times the limit"
        if classes := self.card.classes:
            return (
                f"The spectrum is none of {', '.join(classes)}: from {classes[chosen]}, the likeliest, {far}."
            )
        return f"The spectrum is unlike those that the model was trained on: {far}."
