"""Trained machines as plain arrays. Each maps rows of inputs, (n, d), to rows of decisions, (n, k).

For a number k is 1. For classes there is a column per pair, (0, 1), (0, 2), ... (1, 2), ..., which is
positive for the pair's first class.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats

Kernel: TypeAlias = Literal["linear", "poly", "rbf", "sigmoid"]
Scorer: TypeAlias = Callable[[Floats], Floats]

MAX_DEGREE = 10
# Long tables are scored in slices whose kernel matrix has at most this many cells.
_CELLS_AT_ONCE = 1 << 17
# Up to this exponent the factors of an RBF kernel neither overflow nor lose digits that matter.
_SAFE_EXPONENT = 100.0
_CACHE_LINE = 64
# Single precision tells no smaller probability from its complement's rounding.
_LEAST_PROBABILITY = 1e-6


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Between each row of `a` and each row of `b`."""
    middle = b.mean(axis=0)
    a, b = a - middle, b - middle
    squared: Floats = a @ (-2 * b.T)
    squared += np.einsum("ij,ij->i", a, a)[:, None]
    squared += np.einsum("ij,ij->i", b, b)
    np.maximum(squared, 0, out=squared)
    return squared


def kernel_matrix(
    kernel: Kernel, a: Floats, b: Floats, gamma: float = 1.0, degree: int = 3, coef0: float = 0.0
) -> Floats:
    """The kernels as scikit-learn defines them. An RBF of width sigma has gamma = 1 / (2 sigma²)."""
    if kernel == "rbf":
        return np.exp(-gamma * squared_distances(a, b))
    products: Floats = a @ b.T
    if kernel == "linear":
        return products
    products = gamma * products + coef0
    return products**degree if kernel == "poly" else np.tanh(products)


def require_shape(name: str, array: Floats, shape: tuple[int, ...]) -> None:
    """Refuse an array of a model that is empty, misshapen or not finite."""
    if array.shape != shape or not array.size:
        raise ValueError(f"{name} has the shape {array.shape}, where {shape} and some values are needed")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds a value that is not a finite number")


class Standardised(Struct, frozen=True, kw_only=True, dict=True, tag_field="machine"):
    """Works on `(x - centre) / scale`, so `scale` also gives each input a kernel width of its own."""

    centre: Floats
    scale: Floats

    def __post_init__(self) -> None:
        require_shape("centre", self.centre, (self.centre.size,))
        require_shape("scale", self.scale, self.centre.shape)
        if not self.scale.all():
            raise ValueError("scale holds a zero")

    def standardise(self, x: Floats) -> Floats:
        return (x - self.centre) / self.scale


class LinearMachine(Standardised, frozen=True, kw_only=True, tag="linear"):
    """`weights` is (d, k) and `bias` is (k,)."""

    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        require_shape("bias", self.bias, (self.bias.size,))
        require_shape("weights", self.weights, (self.centre.size, self.bias.size))

    def decide(self, x: Floats) -> Floats:
        return self.standardise(x) @ self.weights + self.bias


class KernelMachine(Standardised, frozen=True, kw_only=True, tag="kernel"):
    """An SVM or LSSVM. `vectors` is (m, d) and already standardised, `weights` (m, k), `bias` (k,)."""

    kernel: Kernel
    vectors: Floats
    weights: Floats
    bias: Floats
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_shape("bias", self.bias, (self.bias.size,))
        require_shape("vectors", self.vectors, (len(self.vectors), self.centre.size))
        require_shape("weights", self.weights, (len(self.vectors), self.bias.size))
        if not (self.gamma > 0 and 0 <= self.degree <= MAX_DEGREE):
            raise ValueError(f"gamma must be positive, and degree from 0 to {MAX_DEGREE}")

    def decide(self, x: Floats) -> Floats:
        if len(x) == 1:
            return self.decide_standardised_row((x[0] - self.centre) / self.scale)
        step = _CELLS_AT_ONCE // len(self.vectors) + 1
        decisions = np.empty((len(x), self.bias.size))
        for start in range(0, len(x), step):
            decisions[start : start + step] = self._sum_kernels(self.standardise(x[start : start + step]))
        return decisions

    @cached_property
    def decide_standardised_row(self) -> Scorer:
        """From (d,) to (1, k). This is the daemon's case, where the number of NumPy calls sets the time.

        An RBF kernel is exp(-γ|z|²) · exp(2γ z·v) · exp(-γ|v|²), and the last factor joins the weights.
        """
        gamma, bias, first_bias = self.gamma, self.bias, float(self.bias[0])
        exponents = gamma * np.einsum("ij,ij->i", self.vectors, self.vectors)
        if self.kernel != "rbf" or exponents.max() > _SAFE_EXPONENT:
            return lambda row: self._sum_kernels(row[None])
        vectors = _aligned(2 * gamma * self.vectors)
        weights = np.ascontiguousarray(self.weights.T * np.exp(-exponents))
        only_weights = weights[0] if len(weights) == 1 else None

        def decide(row: Floats) -> Floats:
            exponent = gamma * float(row.dot(row))
            if not exponent <= _SAFE_EXPONENT:
                return self._sum_kernels(row[None])
            kernels, factor = np.exp(vectors.dot(row)), math.exp(-exponent)
            if only_weights is None:
                return np.asarray(weights.dot(kernels) * factor + bias)[None]
            decision = np.empty((1, 1))
            decision[0, 0] = float(only_weights.dot(kernels)) * factor + first_bias
            return decision

        return decide

    def _sum_kernels(self, rows: Floats) -> Floats:
        kernels = kernel_matrix(self.kernel, rows, self.vectors, self.gamma, self.degree, self.coef0)
        return kernels @ self.weights + self.bias


def _aligned(matrix: Floats) -> Floats:
    """A copy laid out as BLAS reads it fastest: by column, from the start of a cache line."""
    room = np.empty(matrix.size + _CACHE_LINE)
    start = -room.__array_interface__["data"][0] % _CACHE_LINE // room.itemsize
    copy = room[start : start + matrix.size].reshape(matrix.shape, order="F")
    copy[:] = matrix
    return copy


class Network(Standardised, frozen=True, kw_only=True, tag="network"):
    """A graph in the TensorFlow Lite file that carries the model."""

    # Which of the file's graphs; "" for the main one.
    signature: str = ""
    # The graph gives a probability per class, or a lone one for two classes; `decide` gives their logits.
    probabilities: bool = False
    # The graph takes its inputs from last to first, as wavenumbers are often listed.
    backwards: bool = False

    def attach(self, run: Scorer) -> None:
        """Say how the graph is run; `analysis` knows no interpreter."""
        vars(self)["run"] = run

    def outputs(self, x: Floats) -> Floats:
        run: Scorer = vars(self)["run"]
        return run(self.standardise(x)[:, :: -1 if self.backwards else 1])

    def decide(self, x: Floats) -> Floats:
        outputs = self.outputs(x)
        if not self.probabilities:
            return outputs
        shares = np.clip(outputs, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.log(shares if shares.shape[1] > 1 else shares / (1 - shares))


class Average(Struct, frozen=True, kw_only=True, tag_field="machine", tag="average"):
    """The weighted sum of machines on the same inputs. Weights are used as given."""

    members: "tuple[Machine, ...]"
    weights: Floats

    def __post_init__(self) -> None:
        require_shape("weights", self.weights, (len(self.members),))

    def decide(self, x: Floats) -> Floats:
        decisions: Floats = np.stack([member.decide(x) for member in self.members], axis=-1) @ self.weights
        return decisions


Machine: TypeAlias = KernelMachine | LinearMachine | Network | Average
