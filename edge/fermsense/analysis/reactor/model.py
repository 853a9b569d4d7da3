"""A reactor's model: the full estimate, and the simpler ones that stand in for it."""

from typing import ClassVar

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import ReactorRun
from fermsense.analysis.model import Model
from fermsense.analysis.reactor.estimator import Estimator
from fermsense.analysis.reactor.experts import Expert, Part
from fermsense.analysis.reactor.features import Recipe
from fermsense.errors import InputError
from fermsense.result import Result


class ReactorModel(Model, kw_only=True):
    """`experts` stand in order of preference. The first answers `ok`, any other `fallback`."""

    station: ClassVar[str] = "reactor"

    recipe: Recipe
    # Each feature's range in training.
    low: Floats
    high: Floats
    parts: tuple[Part, ...]
    experts: tuple[Expert, ...]
    # The age of the oldest lab sample in training; past it, intervals widen. Zero for a continuous run.
    longest_h: float
    # Where the lab sampled only late in each batch, nothing is known of ages before this.
    earliest_h: float = -np.inf
    # How long a lab value goes on correcting.
    memory_h: float
    # Zero for a target that was never negative in training.
    least: float = -np.inf

    def raw_outputs(self, inputs: Floats) -> Floats:
        """Each expert's uncorrected estimate, for rows of features that end with the age."""
        parts = np.column_stack([part.estimate(inputs) for part in self.parts])
        return np.column_stack([expert.estimate(parts) for expert in self.experts])

    def rehearse(self) -> None:
        usual = (self.low + self.high) / 2
        inputs = {name: np.full(3, usual[self.recipe.columns(name)[0]]) for name in self.recipe.inputs}
        time_h, estimator = np.arange(3.0), Estimator(self)
        estimator.add_lab(1.0, 1.0, 1.0)
        estimator.extend(time_h, inputs, unchecked=True)

    def replay_from_h(self, age_h: float) -> float:
        """Where a new estimator must start in the log to answer, at this age, as one that read it all."""
        if self.recipe.continuous:
            return max(age_h - self.memory_h - 2 * (self.recipe.reach_h + self.recipe.max_gap_h), 0.0)
        return age_h if age_h > self.experts[-1].scope.max_age_h else 0.0

    def predict(self, run: ReactorRun, unchecked: bool = False) -> list[Result]:
        """A result per row. Lab values count only where the run says when they became known."""
        if absent := [name for name in self.recipe.inputs if name not in run.inputs]:
            raise InputError(
                f"batch {run.name}: the model needs the numeric column {', '.join(absent)}; "
                f"if the table names it otherwise, add --column {absent[0]}=THEIRS"
            )
        estimator = Estimator(self)
        if run.lab.available_h is not None:
            for sample in zip(run.lab.time_h, run.lab.value, run.lab.available_h, strict=True):
                estimator.add_lab(*map(float, sample))
        return estimator.extend(run.time_h, run.inputs, unchecked)
