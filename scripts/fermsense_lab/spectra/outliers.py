"""Finds the training rows that would mislead a model: spoilt scans, and wrong lab values or labels."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense_lab.spectra import recipes
from fermsense_lab.spectra.examples import Examples
from fermsense_lab.spectra.learners import Lssvm
from fermsense_lab.spectra.search import SEARCH_ROWS

# In robust standard deviations of the held-out errors.
SUSPECT_CLASS, SUSPECT_VALUE, WRONG_VALUE = 2.0, 3.0, 4.5
# The share of the other rows' error that a suspect must be to blame for.
HARM = 0.2
# Times the distance from the median spectrum that three quarters of the spectra stay within.
SPOILT_SCAN = 8.0
# More than this share is no accident but a kind of sample.
MOST_SHARE = 0.1
ROUNDS = 6
PILOTS = 3


@dataclass(frozen=True)
class Outlier:
    """`expected` is what the other samples suggest: a number or a class's index; None for a spoilt scan."""

    row: int
    expected: float | None = None


def find_outliers(examples: Examples, rng: np.random.Generator) -> list[Outlier]:
    found = [Outlier(int(row)) for row in np.flatnonzero(_spoilt(examples))]
    if len(examples.classes) != 1:
        clean = kept(examples, found)
        for part in examples.folds(math.ceil(len(examples) / SEARCH_ROWS), rng):
            found += _wrong_values(examples, part & clean)
    return sorted(found, key=lambda outlier: outlier.row)


def kept(examples: Examples, outliers: list[Outlier]) -> Mask:
    return ~np.isin(np.arange(len(examples)), [outlier.row for outlier in outliers])


def _spoilt(examples: Examples) -> Mask:
    """Far from every class's median in level, in shape or in roughness."""
    spoilt = np.zeros(len(examples), bool)
    shapes = recipes.finest(len(examples.axis), "snv").apply(examples.values)
    for features in (examples.values, shapes, np.diff(shapes, 2)):
        medians = [
            np.median(features[examples.labels == label], axis=0) for label in np.unique(examples.labels)
        ]
        distances = np.min([np.linalg.norm(features - median, axis=1) for median in medians], axis=0)
        far = distances > SPOILT_SCAN * np.quantile(distances, 0.75)
        if _can_spare(examples, spoilt | far):
            spoilt |= far
    return spoilt


@dataclass(frozen=True)
class _Pilot:
    """A quick model's view of each row when held out: its error, how surprising that is, and its answer."""

    error: Floats
    surprise: Floats
    expected: Floats

    @classmethod
    def of(cls, examples: Examples) -> Self:
        lssvms = [Lssvm(recipe).residuals(examples) for recipe in recipes.whole_range(len(examples.axis))]
        best = sorted(lssvms, key=lambda each: np.abs(each[0]).mean())[:PILOTS]
        errors = np.mean([errors for errors, _ in best], axis=0)
        held_out = examples.targets - errors
        return cls(
            error=np.linalg.norm(errors, axis=1),
            surprise=np.mean([_in_deviations(studentised) for _, studentised in best], axis=0),
            expected=held_out.argmax(axis=1).astype(np.float64) if examples.classes else held_out[:, 0],
        )


def _wrong_values(examples: Examples, rows: Mask) -> list[Outlier]:
    """A gross error inflates its neighbours' errors too, so the worst go first and the rest are retried.

    A rare but honest sample is predicted badly as well, and is the most valuable one. So a suspect goes
    only if its spectrum is no excuse, or the others are predicted better without it.
    """
    found: list[Outlier] = []
    if examples.take(rows).sample_count < 1 / MOST_SHARE:
        return found
    left, pilot = np.flatnonzero(rows), _Pilot.of(examples.take(rows))
    for _ in range(ROUNDS):
        size = _in_deviations(pilot.error) * (
            abs(pilot.expected - examples.y[left]) > 1e-3 * examples.y.std()
        )
        suspects = size > max(SUSPECT_CLASS if examples.classes else SUSPECT_VALUE, 0.7 * size.max())
        inexcusable = suspects & (np.minimum(size, pilot.surprise) > WRONG_VALUE)
        suspects = inexcusable if inexcusable.any() else suspects
        rest = np.isin(np.arange(len(examples)), left[~suspects])
        if not (suspects.any() and _can_spare(examples.take(rows), ~rest[rows])):
            break
        retried = _Pilot.of(examples.take(rest))
        if not inexcusable.any() and retried.error.mean() > (1 - HARM) * pilot.error[~suspects].mean():
            break
        pairs = zip(left[suspects].tolist(), pilot.expected[suspects].tolist(), strict=True)
        found += [Outlier(row, expected) for row, expected in pairs]
        left, pilot = left[~suspects], retried
    return found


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
