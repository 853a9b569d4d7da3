"""Tells whether a spectrum is like those that a model, or one of its classes, was trained on."""

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats
from fermsense.analysis.spectra.preprocessing import Recipe


class Cloud(Struct, frozen=True, kw_only=True):
    """How good spectra scatter: widely along a few directions, and a little in all the others."""

    centre: Floats
    # Orthonormal, a column each.
    directions: Floats
    variances: Floats
    other_variance: float

    def distance(self, features: Floats) -> Floats:
        """Mahalanobis distance, which counts both an extreme sample and an unknown band."""
        centred = features - self.centre
        scores = centred @ self.directions
        unexplained = ((centred - scores @ self.directions.T) ** 2).sum(axis=1)
        distance: Floats = np.sqrt(scores**2 @ (1 / self.variances) + unexplained / self.other_variance)
        return distance


class Gate(Struct, frozen=True, kw_only=True):
    """A cloud and a limit for each class; one of each for a model of a number."""

    recipe: Recipe
    clouds: list[Cloud]
    limits: Floats

    def strangeness(self, values: Floats) -> Floats:
        """Each spectrum's distance from each cloud, where 1 is the limit."""
        features = self.recipe.apply(values)
        return np.column_stack([cloud.distance(features) for cloud in self.clouds]) / self.limits
