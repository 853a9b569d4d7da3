"""The pieces of a soft sensor: fitted parts, the experts that average them, and when each may answer."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.forest import Forest
from fermsense.analysis.machines import Machine, squared_distances
from fermsense.analysis.reactor.correction import Errors

ExpertKind = Literal["full", "linear", "spare", "clipped", "age"]


class Support(Struct, kw_only=True):
    """Where a kernel has seen data. It collapses elsewhere, even on inputs that are familiar one by one."""

    # Training rows as `(features - centre) / scale`, in which the kernel's reach is 1.
    points: Floats
    centre: Floats
    scale: Floats

    def distance(self, features: Floats) -> Floats:
        nearest: Floats = squared_distances((features - self.centre) / self.scale, self.points).min(axis=1)
        return np.sqrt(nearest)


class Part(Struct, kw_only=True):
    """A curve over batch age, plus a machine on some of the features, which are first kept within limits.

    The last feature is the age itself. In a continuous run it is always zero, and the curve a constant.
    """

    ages_h: Floats
    curve: Floats
    columns: Ints
    low: Floats
    high: Floats
    machine: Machine | Forest | None = None
    support: Support | None = None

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

    def novelty(self, features: Floats) -> Floats:
        """Above 1 where the estimate is not to be trusted."""
        return self.support.distance(features[:, self.columns]) if self.support else np.zeros(len(features))


class Scope(Struct, frozen=True, kw_only=True):
    """What an expert draws on, and so what must be familiar for it to answer."""

    parts: Ints
    # By their place in the recipe.
    inputs: Ints
    # How far beyond its training range an input may stray, in widths of that range.
    tolerance: float
    max_age_h: float


class Expert(Struct, frozen=True, kw_only=True):
    """A weighted average of parts, and how it errs."""

    kind: ExpertKind
    scope: Scope
    weights: Floats
    errors: Errors

    def estimate(self, part_estimates: Floats) -> Floats:
        return part_estimates[:, self.scope.parts] @ self.weights


@dataclass(frozen=True)
class Familiarity:
    """Of each row: every input's stray from its range, every part's novelty, and the age."""

    strays: Floats
    novelty: Floats
    age_h: Floats

    def within(self, scope: Scope, leniency: float = 1.0) -> Mask:
        inputs = self.strays[:, scope.inputs] <= scope.tolerance * leniency
        parts = self.novelty[:, scope.parts] <= leniency
        within: Mask = inputs.all(axis=1) & parts.all(axis=1) & (self.age_h <= scope.max_age_h)
        return within


def strays(features: Floats, low: Floats, high: Floats, columns: list[Ints]) -> Floats:
    """(rows, inputs): how far each input's worst feature lies outside its range. NaN if one is unknown."""
    beyond = np.maximum(low - features, features - high) / (high - low)
    return np.column_stack([beyond[:, each].max(axis=1) for each in columns])
