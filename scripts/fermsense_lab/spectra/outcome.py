"""A model's answers beside the truth, and the scores that they make."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.spectra.model import SpectraModel, Verdicts
from fermsense_lab.learning import scores


@dataclass(frozen=True)
class Outcome:
    """`actual` and `predicted` are numbers or indices into `classes`. Refused spectra count too."""

    samples: list[str]
    groups: Ints
    classes: tuple[str, ...]
    actual: Floats
    predicted: Floats
    strangeness: Floats
    half_width: float

    @classmethod
    def of(
        cls, model: SpectraModel, samples: list[str], groups: Ints, actual: Floats, verdicts: Verdicts
    ) -> Self:
        classes = model.card.classes
        predicted = verdicts.chosen.astype(np.float64) if classes else verdicts.decisions[:, 0]
        return cls(samples, groups, classes, actual, predicted, verdicts.strangeness, model.half_width)

    @property
    def accepted(self) -> Mask:
        return self.strangeness <= 1

    def scores(self) -> dict[str, float]:
        actual, predicted = self.actual, self.predicted
        found = {
            "spectra": len(actual),
            "samples": len(set(self.groups.tolist())),
            "accepted": self.accepted.mean(),
        }
        if len(self.classes) > 1:
            found["accuracy"] = scores.accuracy(actual, predicted)
        if not self.classes:
            found |= {
                "rmse": scores.rmse(actual, predicted),
                "bias": scores.bias(actual, predicted),
                "r_squared": scores.r_squared(actual, predicted),
                "rpd": scores.rpd(actual, predicted),
                "coverage": scores.coverage(actual, predicted - self.half_width, predicted + self.half_width),
            }
        return {name: float(value) for name, value in found.items() if math.isfinite(value)}
