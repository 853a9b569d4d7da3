"""The pieces of a soft sensor: fitted parts, and the experts that average them."""

from typing import Literal

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.machines import Machine
from fermsense.analysis.reactor.correction import Errors

ExpertKind = Literal["full", "spare", "linear", "age"]


class Part(Struct, kw_only=True):
    """A curve over batch age, plus a machine on some of the features, which are first kept within limits.

    The last feature is the age itself. In a continuous run it is always zero, and the curve a constant.
    """

    ages_h: Floats
    curve: Floats
    columns: Ints
    low: Floats
    high: Floats
    machine: Machine | None = None

    def estimate(self, features: Floats) -> Floats:
        """NaN on rows that lack one of the part's features."""
        estimates: Floats = np.interp(features[:, -1], self.ages_h, self.curve)
        if self.machine is None:
            return estimates
        chosen = np.clip(features[:, self.columns], self.low, self.high)
        known = ~np.isnan(chosen).any(axis=1)
        estimates[~known] = np.nan
        if known.any():
            estimates[known] += self.machine.decide(chosen[known])[:, 0]
        return estimates


class Expert(Struct, kw_only=True):
    """A weighted average of parts, when it may answer, and how it errs."""

    kind: ExpertKind
    parts: Ints
    weights: Floats
    # The inputs that it needs, by their place in the recipe.
    inputs: Ints
    # How far beyond its training range an input may stray, in widths of that range.
    tolerance: float
    max_age_h: float
    errors: Errors

    def estimate(self, part_estimates: Floats) -> Floats:
        return part_estimates[:, self.parts] @ self.weights


def trusted(strays: Floats, age: Floats, tolerance: float, max_age: float) -> Mask:
    """The rows that an expert may answer, from the strays of the inputs that it needs."""
    within: Mask = (strays <= tolerance).all(axis=1) & (age <= max_age)
    return within


def strays(features: Floats, low: Floats, high: Floats, columns: list[Ints]) -> Floats:
    """(rows, inputs): how far each input's worst feature lies outside its range. NaN if one is unknown."""
    beyond = np.maximum(low - features, features - high) / (high - low)
    return np.column_stack([beyond[:, each].max(axis=1) for each in columns])
