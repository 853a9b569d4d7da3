"""How good predictions are, and how sure that figure is. Arguments come as (actual, predicted)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fermsense.analysis.arrays import Floats

LEVEL = 0.95
_Z = 1.959964
_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A score with its 95 % interval. `f"{estimate:.1%}"` formats all three."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec or ".3g") for number in self)
        return f"{value} ({low} – {high})"


def _errors(actual: ArrayLike, predicted: ArrayLike) -> Floats:
    return np.asarray(predicted, np.float64) - np.asarray(actual, np.float64)


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    return math.sqrt(np.mean(_errors(actual, predicted) ** 2))


def bias(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Positive when predictions run high."""
    return float(np.mean(_errors(actual, predicted)))


def r_squared(actual: ArrayLike, predicted: ArrayLike) -> float:
    """NaN where the actual values do not vary."""
    variance = float(np.var(np.asarray(actual, np.float64)))
    return 1 - rmse(actual, predicted) ** 2 / variance if variance else math.nan


def rpd(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The standard deviation of the actual values over the RMSE."""
    values, error = np.asarray(actual, np.float64), rmse(actual, predicted)
    return float(np.std(values, ddof=1)) / error if error and values.size > 1 else math.nan


def largest_relative_error(actual: ArrayLike, predicted: ArrayLike) -> float:
    """As a share of the actual value, where that is not zero."""
    size = np.abs(np.asarray(actual, np.float64))
    shares = np.abs(_errors(actual, predicted))[size > 0] / size[size > 0]
    return float(shares.max()) if shares.size else math.nan


def accuracy(actual: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.mean(np.asarray(actual) == np.asarray(predicted)))


def coverage(actual: ArrayLike, low: ArrayLike, high: ArrayLike) -> float:
    """The share of actual values within their intervals."""
    values = np.asarray(actual)
    return float(np.mean((np.asarray(low) <= values) & (values <= np.asarray(high))))


def accuracy_interval(actual: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """Wilson's interval. Rows that share a name in `groups` count as one sample."""
    share = accuracy(actual, predicted)
    n = np.size(actual) if groups is None else len(np.unique(np.asarray(groups)))
    middle = (n * share + _Z**2 / 2) / (n + _Z**2)
    half = _Z * math.sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
    return Estimate(share, max(middle - half, 0.0), min(middle + half, 1.0))


def mean_interval(values: ArrayLike, groups: ArrayLike | None = None, seed: int = 0) -> Estimate:
    """The mean, with an interval from resampling whole groups. A single group gives NaN limits."""
    numbers = np.asarray(values, np.float64)
    codes = np.unique(np.arange(len(numbers)) if groups is None else groups, return_inverse=True)[1]
    sums, counts = np.bincount(codes, numbers), np.bincount(codes)
    if len(sums) < 2:
        return Estimate(float(numbers.mean()), math.nan, math.nan)
    random = np.random.default_rng(seed)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    means = [sums[draw].sum() / counts[draw].sum() for draw in draws]
    low, high = np.quantile(means, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return Estimate(float(numbers.mean()), float(low), float(high))


def rmse_interval(
    actual: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None = None, seed: int = 0
) -> Estimate:
    return Estimate(*map(math.sqrt, mean_interval(_errors(actual, predicted) ** 2, groups, seed)))


def beats(losses: ArrayLike, rival_losses: ArrayLike, groups: ArrayLike | None = None) -> bool:
    """Whether losses on the same rows (squared errors, or 1 for a wrong class) are lower beyond chance."""
    return mean_interval(_errors(rival_losses, losses), groups).high < 0
