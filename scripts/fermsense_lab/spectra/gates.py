"""Builds the gates, and sets their limits by how far samples lie from clouds fitted without them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.spectra.gate import Clouds, Gate, Yardstick
from fermsense.analysis.spectra.preprocessing import Recipe
from fermsense_lab.learning.calibration import conformal_limit
from fermsense_lab.spectra import recipes
from fermsense_lab.spectra.examples import Examples
from fermsense_lab.spectra.search import Choice

ACCEPT = 0.96
FOLDS = 5
MOST_ROWS = 1000
MOST_DIRECTIONS = 30
# Added to every variance, as shares of their mean. A small one heeds faint bands, a large one only shape.
FLOORS = (0.003, 0.05, 1.0)
USUAL_FLOOR = 0.05
SHARPEST = 3
DECISIONS_WEIGHT = 0.3
# A class's own width counts for as much as the common one once it has this many samples.
PRIOR_SAMPLES = 5
# The broad gate is there for foreign materials, and has more room where a sharp one stands behind it.
ROOM_ALONE, ROOM_BESIDE_SHARP = 1.1, 1.5


@dataclass(frozen=True)
class _Measure:
    """A yardstick with each row's held-out squared distance from each class; its own class's are about 1."""

    recipe: Recipe | None
    clouds: Clouds
    typical: float
    held_out: Floats


def fit_gates(
    examples: Examples, rng: np.random.Generator, choice: Choice | None = None, accept: float = ACCEPT
) -> list[Gate]:
    """A broad gate on the whole spectrum and, for a `choice` among classes, a sharp one for look-alikes."""
    views = recipes.whole_range(len(examples.axis))
    if len(examples.classes) == 1:  # the gate is the whole model
        return [_broad_gate(examples, views, rng, accept, 1.0)]
    # The level of the spectrum, its shape, and its bands.
    views = views[:2] + [each for each in views if each.derivative == 1][-1:]
    if choice is None or not examples.classes:
        return [_broad_gate(examples, views, rng, accept, ROOM_ALONE)]
    return [_broad_gate(examples, views, rng, accept, ROOM_BESIDE_SHARP), _sharp_gate(choice, rng, accept)]


def _broad_gate(
    examples: Examples, views: list[Recipe], rng: np.random.Generator, accept: float, room: float
) -> Gate:
    examples = examples.thinned(MOST_ROWS, rng)
    folds = examples.folds(FOLDS, rng)
    measures = [
        _measures(each, each.apply(examples.values), examples, folds, (USUAL_FLOOR,))[0] for each in views
    ]
    return _gate([(measure, 1.0) for measure in measures], examples, accept, room)


def _sharp_gate(choice: Choice, rng: np.random.Generator, accept: float) -> Gate:
    """The yardsticks that best keep the known classes apart are the best guess for an unknown one."""
    examples = choice.examples
    folds, points = examples.folds(FOLDS, rng), len(examples.axis)
    measures = [
        measure
        for recipe in [*recipes.whole_range(points), *recipes.in_parts(points, recipes.HALVES)]
        for measure in _measures(recipe, recipe.apply(examples.values), examples, folds, FLOORS)
    ]
    measures.sort(key=lambda measure: -_separation(measure.held_out, examples.labels))
    (pattern,) = _measures(None, choice.decisions, examples, folds, (USUAL_FLOOR,))
    weighted = [*((measure, 1.0) for measure in measures[:SHARPEST]), (pattern, DECISIONS_WEIGHT)]
    return _gate(weighted, examples, accept, 1.0)


def _separation(squares: Floats, labels: Ints) -> float:
    """How far rows lie beyond the limit of the nearest other class. Twice the limit is as good as more."""
    own = np.eye(squares.shape[1], dtype=bool)[labels]
    beyond = np.where(own, np.inf, squares).min(axis=1) / (np.quantile(squares[own], 0.95) or 1.0)
    return float(np.log(beyond.clip(1 / 8, 4)).mean())


def _gate(weighted: list[tuple[_Measure, float]], examples: Examples, accept: float, room: float) -> Gate:
    labels = examples.labels
    squares = np.sum([weight * measure.held_out for measure, weight in weighted], axis=0)
    logs = np.log(np.maximum(squares[np.arange(len(labels)), labels], 1e-6)) / 2
    trust = examples.samples_per_class() / (examples.samples_per_class() + PRIOR_SAMPLES)
    widths = trust * np.bincount(labels, logs) / np.bincount(labels) + (1 - trust) * logs.mean()
    limit = log_limit(logs - widths[labels], examples.sample_count, accept)
    yardsticks = [
        Yardstick(recipe=each.recipe, clouds=each.clouds, weight=weight / each.typical)
        for each, weight in weighted
    ]
    return Gate(yardsticks=yardsticks, limits=room * np.exp(widths + limit))


def log_limit(logs: Floats, samples: int, accept: float = ACCEPT) -> float:
    """Few samples cannot show a far quantile, so the limit is at least what a log-normal law predicts."""
    predicted = logs.mean() + stdtrit(samples - 1, accept) * logs.std(ddof=1) * np.sqrt(1 + 1 / samples)
    return max(conformal_limit(logs, accept), float(predicted))


def _measures(
    recipe: Recipe | None, features: Floats, examples: Examples, folds: list[Mask], floors: tuple[float, ...]
) -> list[_Measure]:
    """One for each floor."""
    labels = examples.labels
    scale = recipes.spread(features)
    held_out = np.empty((len(floors), len(labels), labels.max() + 1))
    for fold in folds:
        others = _clouds(features[~fold], labels[~fold], scale, floors)
        held_out[:, fold] = [clouds.squared_distances(features[fold]) for clouds in others]
    typical = [float(np.median(squares[np.arange(len(labels)), labels])) or 1.0 for squares in held_out]
    parts = zip(_clouds(features, labels, scale, floors), typical, held_out, strict=True)
    return [_Measure(recipe, clouds, usual, squares / usual) for clouds, usual, squares in parts]


def _clouds(features: Floats, labels: Ints, scale: Floats, floors: tuple[float, ...]) -> list[Clouds]:
    """The classes share one shape: few of them have enough samples to show their own."""
    centres = np.array([features[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    offsets = (features - centres[labels]) / scale
    variances, directions = principal_components(offsets, MOST_DIRECTIONS)
    mean = float(np.mean(offsets**2))
    rest = max(mean - variances.sum() / len(scale), 0.0)
    lifts = [floor * max(mean, 1e-12) for floor in floors]
    return [
        Clouds(
            scale=scale,
            centres=centres,
            directions=directions,
            variances=variances + lift,
            other_variance=rest + lift,
        )
        for lift in lifts
    ]


def principal_components(centred: Floats, most: int) -> tuple[Floats, Floats]:
    """Variances, largest first, and their directions as columns. Works on the smaller Gram matrix."""
    wide = len(centred) < centred.shape[1]
    sums, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    top = np.flatnonzero(sums > 1e-10 * sums[-1])[::-1][:most]
    directions = centred.T @ vectors[:, top] / np.sqrt(sums[top]) if wide else vectors[:, top]
    return sums[top] / len(centred), directions
