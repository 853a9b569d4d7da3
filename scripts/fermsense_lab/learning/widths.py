"""A kernel width for each feature, which also drops the features that do not help.

Bats do well in two dimensions and badly in a hundred, so the widths' proportions come from the gradient of
the LSSVM's Bayesian evidence. The bats then set their common scale and g on left-out batches.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from fermsense.analysis.arrays import Floats
from fermsense.analysis.machines import kernel_matrix

_STEPS = 40
# The cost of a feature's relevance, which lets the needless ones fade.
_SPARSITY = 3.0


@dataclass(frozen=True)
class Relevance:
    """One over each standardised feature's width, the g that suits them, and kinship's weight beside K."""

    weights: Floats
    g: float
    kinship: float


def learn_relevance(x: Floats, y: Floats, kinship: Floats) -> Relevance:
    """`kinship` is how alike two rows' errors may be for reasons that no feature shows."""
    count = x.shape[1]
    y = (y - y.mean()) / (y.std() or 1.0)
    start = np.r_[np.full(count, np.log(0.3 / count**0.5)), 1.0, -3.0, -3.0]
    bounds = [(-9, 1)] * count + [(-4, 7), (-11, 2), (-11, 2)]
    options = {"maxfun": _STEPS, "maxiter": _STEPS}
    found = minimize(_cost, start, (x, y, kinship), "L-BFGS-B", jac=True, bounds=bounds, options=options)
    signal, noise, shared = np.exp(found.x[count:])
    return Relevance(np.exp(found.x[:count]), float(signal / noise), float(shared / signal))


def _cost(logs: Floats, x: Floats, y: Floats, kinship: Floats) -> tuple[float, Floats]:
    """The negative log evidence and its gradient, by the logs of the weights and of three variances."""
    weights, (signal, noise, shared) = np.exp(logs[:-3]), np.exp(logs[-3:])
    scaled = x * weights
    kernel = signal * kernel_matrix("rbf", scaled, scaled, 0.5)
    factor = lapack.dpotrf(kernel + 1 + shared * kinship + noise * np.eye(len(y)), lower=True)[0]
    lower = lapack.dpotri(factor, lower=True)[0]
    inverse = lower + np.tril(lower, -1).T
    alpha = inverse @ y
    cost = np.log(np.diag(factor)).sum() + y @ alpha / 2 + _SPARSITY * weights.sum()

    slope = (inverse - np.outer(alpha, alpha)) / 2
    pull = slope * kernel
    by_weight = 2 * ((pull @ scaled) * scaled).sum(axis=0) - 2 * pull.sum(axis=1) @ scaled**2
    by_variance = [pull.sum(), noise * np.trace(slope), shared * (slope * kinship).sum()]
    return float(cost), np.r_[by_weight + _SPARSITY * weights, by_variance]
