"""Finds the training rows that would mislead a model: spoilt scans, and wrong lab values or labels."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense_lab.spectra import recipes
from fermsense_lab.spectra.examples import Examples
from fermsense_lab.spectra.learners import Lssvm
from fermsense_lab.spectra.search import SEARCH_ROWS

# In robust standard deviations of the held-out errors.
WRONG_VALUE = 4.5
# Times the distance from the median spectrum that three quarters of the spectra stay within.
SPOILT_SCAN = 8.0
# More than this share is no accident but a kind of sample.
MOST_SHARE = 0.1
ROUNDS = 4
PILOTS = 3


@dataclass(frozen=True)
class Outlier:
    """`expected` is what the other samples suggest: a number, or the index of a class."""

    row: int
    cause: Literal["spectrum", "value"]
    expected: float | None = None


def find_outliers(examples: Examples, rng: np.random.Generator) -> list[Outlier]:
    found = [Outlier(int(row), "spectrum") for row in np.flatnonzero(_spoilt(examples))]
    if len(examples.classes) != 1:
        clean = kept(examples, found)
        for part in examples.folds(math.ceil(len(examples) / SEARCH_ROWS), rng):
            found += _wrong_values(examples, part & clean)
    return sorted(found, key=lambda outlier: outlier.row)


def kept(examples: Examples, outliers: list[Outlier]) -> Mask:
    return ~np.isin(np.arange(len(examples)), [outlier.row for outlier in outliers])


def _spoilt(examples: Examples) -> Mask:
    """Far from its class's median in level, in shape or in roughness."""
    spoilt = np.zeros(len(examples), bool)
    shapes = recipes.finest(len(examples.axis), "snv").apply(examples.values)
    for features in (examples.values, shapes, np.diff(shapes, 2)):
        distances = np.empty(len(examples))
        for label in np.unique(examples.labels):
            rows = examples.labels == label
            distances[rows] = np.linalg.norm(features[rows] - np.median(features[rows], axis=0), axis=1)
        far = distances > SPOILT_SCAN * np.quantile(distances, 0.75)
        if _can_spare(examples, spoilt | far):
            spoilt |= far
    return spoilt


def _wrong_values(examples: Examples, rows: Mask) -> list[Outlier]:
    """A gross error inflates its neighbours' errors too, so the worst go first and the rest are retried."""
    found: list[Outlier] = []
    for _ in range(ROUNDS):
        rest = rows & kept(examples, found)
        part = examples.take(rest)
        if part.sample_count < 1 / MOST_SHARE:
            break
        wrong, expected = _suspects(part)
        suspects = zip(np.flatnonzero(rest)[wrong].tolist(), expected[wrong].tolist(), strict=True)
        new = [Outlier(row, "value", value) for row, value in suspects]
        if not new or not _can_spare(examples.take(rows), ~kept(examples, found + new)[rows]):
            break
        found += new
    return found


def _suspects(examples: Examples) -> tuple[Mask, Floats]:
    """The rows that a quick model, the best few LSSVMs, gets far wrong, and what it expects of each row."""
    pilots = [Lssvm(recipe).residuals(examples) for recipe in recipes.whole_range(len(examples.axis))]
    pilots = sorted(pilots, key=lambda pilot: np.abs(pilot[0]).mean())[:PILOTS]
    errors = np.mean([errors for errors, _ in pilots], axis=0)
    size = _in_deviations(np.linalg.norm(errors, axis=1))
    # A rare but honest sample is predicted badly too. It is the most valuable one, and its spectrum shows it.
    surprise = np.mean([_in_deviations(studentised) for _, studentised in pilots], axis=0)
    wrong = (np.minimum(size, surprise) > WRONG_VALUE) | (size > 2 * WRONG_VALUE)
    held_out = examples.targets - errors
    expected = held_out.argmax(axis=1) if examples.classes else held_out[:, 0]
    wrong &= abs(expected - examples.y) > 1e-3 * examples.y.std()
    return wrong & (size >= 0.7 * size[wrong].max(initial=0)), expected.astype(np.float64)


def _in_deviations(sizes: Floats) -> Floats:
    return sizes / (1.4826 * float(np.median(sizes)) or 1.0)


def _can_spare(examples: Examples, rows: Mask) -> bool:
    """Whether the rows are few, and leave each class, or the range of a number, something to learn from."""
    rest = examples.take(~rows)
    if rows.sum() > max(MOST_SHARE * len(examples), 1):
        return False
    if not examples.classes:
        return bool(np.ptp(rest.y) > 0)
    return bool((rest.samples_per_class() >= np.minimum(examples.samples_per_class(), 3)).all())
