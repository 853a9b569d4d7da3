"""The preprocessings that the search tries. Windows grow with the number of points."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from fermsense.analysis.arrays import Floats
from fermsense.analysis.spectra.axis import span
from fermsense.analysis.spectra.preprocessing import Recipe, Scatter

# As shares of the axis.
HALVES = ((0, 0.5), (0.25, 0.75), (0.5, 1))
QUARTERS = ((0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1))
FEWEST_FEATURES = 4


def whole_range(points: int, scatters: tuple[Scatter, ...] = ("none", "snv")) -> list[Recipe]:
    """Smoothing, two first derivatives and a second, each with each scatter correction."""
    narrow, wide = max(5, points // 60 | 1), max(11, points // 25 | 1)
    filters = [(narrow, 0), (narrow, 1), (wide, 1), (wide, 2)]
    usable = [(window, order) for window, order in filters if points - window >= FEWEST_FEATURES] or [(1, 0)]
    return [
        Recipe(window=window, derivative=derivative, stride=max(1, (window + 1) // 4), scatter=scatter)
        for window, derivative in usable
        for scatter in scatters
    ]


def finest(points: int, scatter: Scatter = "none") -> Recipe:
    """The spectrum as measured, smoothed only where it has far more points than a model needs."""
    stride = points // 500 + 1
    return Recipe(window=1 if stride == 1 else 2 * stride + 1, stride=stride, scatter=scatter)


def in_parts(points: int, parts: tuple[tuple[float, float], ...]) -> list[Recipe]:
    cuts = [(round(start * points), round(stop * points)) for start, stop in parts]
    return [
        structs.replace(recipe, start=start, stop=stop)
        for start, stop in cuts
        for recipe in whole_range(points)
        if stop - start - recipe.window >= FEWEST_FEATURES * recipe.stride
    ]


def every_recipe(points: int) -> list[Recipe]:
    unsmoothed = [finest(points), finest(points, "snv")]
    return [*whole_range(points, ("none", "snv", "msc")), *unsmoothed, *in_parts(points, HALVES + QUARTERS)]


def describe(recipe: Recipe, axis: Floats, unit: str) -> str:
    """Such as "SG1(11), SNV, 1100-1798 nm": the derivative's order, and its window in points."""
    steps = [f"SG{recipe.derivative}({recipe.window})"] if recipe.window > 1 else []
    steps += [] if recipe.scatter == "none" else [recipe.scatter.upper()]
    return ", ".join([*(steps or ["raw"]), span(axis[recipe.start : recipe.stop], unit)])


@dataclass(frozen=True)
class View:
    """Training spectra after a recipe: centred, and scaled so that a row's mean squared length is 1."""

    recipe: Recipe
    centre: Floats
    scale: Floats
    rows: Floats


def learn(recipe: Recipe, values: Floats) -> Recipe:
    """The recipe with the reference that MSC takes from the training spectra."""
    if recipe.scatter != "msc":
        return recipe
    filtered = structs.replace(recipe, scatter="none", reference=None).apply(values)
    return structs.replace(recipe, reference=filtered.mean(axis=0))


def spread(features: Floats) -> Floats:
    """Each point's standard deviation, raised where it hardly varies so that its noise is not blown up."""
    variances = features.var(axis=0)
    deviations: Floats = np.sqrt(variances + 1e-4 * (variances.mean() or 1.0))
    return deviations


def view(recipe: Recipe, values: Floats, equalise: bool = True) -> View:
    """`equalise` gives every point the same spread."""
    recipe = learn(recipe, values)
    features = recipe.apply(values)
    centre, deviations = features.mean(axis=0), spread(features)
    scale = (
        deviations * np.sqrt(len(centre)) if equalise else np.full_like(centre, np.linalg.norm(deviations))
    )
    return View(recipe, centre, scale, (features - centre) / scale)
