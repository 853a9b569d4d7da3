"""Scatter correction, Savitzky-Golay filters, and the recipe that chains them."""

from functools import lru_cache
from math import factorial
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from fermsense.analysis.arrays import Floats

Scatter = Literal["none", "snv", "msc"]
POLYNOMIAL_DEGREE = 2


def snv(values: Floats) -> Floats:
    """Standard normal variate: each spectrum gets mean 0 and deviation 1. A flat one becomes zeros."""
    centred: Floats = values - values.mean(axis=1, keepdims=True)
    return _divide(centred, centred.std(axis=1, keepdims=True), values)


def msc(values: Floats, reference: Floats) -> Floats:
    """Multiplicative scatter correction: undo the offset and gain that best fit each to the reference."""
    shape = reference - reference.mean()
    centred = values - values.mean(axis=1, keepdims=True)
    gain = centred @ shape / ((shape @ shape) or 1.0)
    corrected: Floats = _divide(centred, gain[:, None], values) + reference.mean()
    return corrected


def savitzky_golay(values: Floats, window: int, derivative: int, stride: int = 1) -> Floats:
    """Smooth or differentiate, at every `stride`th point. Half a window is lost at either end."""
    filtered: Floats = sliding_window_view(values, window, axis=1)[:, ::stride] @ _weights(window, derivative)
    return filtered


class Recipe(Struct, frozen=True, kw_only=True):
    """Cut out a range of points, filter it, then correct its scatter."""

    start: int = 0
    stop: int | None = None
    window: int = 1
    derivative: int = 0
    stride: int = 1
    scatter: Scatter = "none"
    # MSC's reference: the mean of the filtered training spectra.
    reference: Floats | None = None

    def apply(self, values: Floats) -> Floats:
        values = savitzky_golay(values[:, self.start : self.stop], self.window, self.derivative, self.stride)
        if self.reference is not None:
            return msc(values, self.reference)
        return snv(values) if self.scatter == "snv" else values


@lru_cache(maxsize=64)
def _weights(window: int, derivative: int) -> Floats:
    powers = np.vander(np.arange(window) - window // 2, POLYNOMIAL_DEGREE + 1, increasing=True)
    weights: Floats = np.linalg.pinv(powers)[derivative] * factorial(derivative)
    return weights


def _divide(centred: Floats, divisor: Floats, values: Floats) -> Floats:
    """Gives zeros where the divisor is no more than the rounding error of `values`."""
    usable = abs(divisor) > 1e-12 * abs(values).max(axis=1, keepdims=True)
    quotient: Floats = centred / np.where(usable, divisor, np.inf)
    return quotient
