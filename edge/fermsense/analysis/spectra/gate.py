"""Tells whether a spectrum is like those that a model, or one of its classes, was trained on."""

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats
from fermsense.analysis.spectra.preprocessing import Recipe


class Clouds(Struct, frozen=True, kw_only=True):
    """How good spectra scatter about each class's centre: widely along a few directions, little in others."""

    scale: Floats
    # A row per class, and one row for a model of a number.
    centres: Floats
    # Orthonormal, a column each.
    directions: Floats
    variances: Floats
    other_variance: float

    def squared_distances(self, features: Floats) -> Floats:
        """Mahalanobis distances, (rows, classes). They count both an extreme sample and an unknown band."""
        distances = []
        for centre in self.centres:
            offsets = (features - centre) / self.scale
            scores = (offsets @ self.directions) ** 2
            unexplained = np.maximum((offsets**2).sum(axis=1) - scores.sum(axis=1), 0)
            distances.append(scores @ (1 / self.variances) + unexplained / self.other_variance)
        return np.column_stack(distances)


class Yardstick(Struct, frozen=True, kw_only=True):
    """Measures the spectrum after a recipe or, without one, the pattern of the model's own decisions."""

    recipe: Recipe | None
    clouds: Clouds
    weight: float


class Gate(Struct, frozen=True, kw_only=True):
    """Adds up its yardsticks, and holds the sum against a limit for each class."""

    yardsticks: list[Yardstick]
    limits: Floats

    def strangeness(self, values: Floats, decisions: Floats) -> Floats:
        """Each spectrum's distance from each class, where 1 is the limit."""
        squares = [
            each.weight
            * each.clouds.squared_distances(each.recipe.apply(values) if each.recipe else decisions)
            for each in self.yardsticks
        ]
        strangeness: Floats = np.sqrt(np.sum(squares, axis=0)) / self.limits
        return strangeness
