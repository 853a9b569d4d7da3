"""Fitted estimators as the plain-array machines that the daemon scores with."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.svm import SVC, SVR

from fermsense.analysis.arrays import Floats
from fermsense.analysis.machines import KernelMachine, LinearMachine
from fermsense_lab.learning.lssvm import LSSVMClassifier, LSSVMRegressor


def standardisation(x: Floats) -> tuple[Floats, Floats]:
    """Each column's centre and scale. A constant column has the scale 1."""
    centre, spread = x.mean(axis=0), x.std(axis=0)
    return centre, np.where(spread > 1e-12 * np.abs(centre), spread, 1.0)


def to_machine(
    fitted: Any,
    centre: ArrayLike = 0.0,
    scale: ArrayLike = 1.0,
    *,
    target_centre: float = 0.0,
    target_scale: float = 1.0,
) -> KernelMachine | LinearMachine:
    """An SVC, SVR, LSSVM or linear regression (PLS, ridge) that was fitted on `(x - centre) / scale`.

    If it was fitted to `(y - target_centre) / target_scale`, the machine gives y itself.
    A linear kernel becomes a `LinearMachine`, which needs no support vectors.
    """
    inputs = fitted.n_features_in_
    centre, scale = (np.full(inputs, each, np.float64) for each in (centre, scale))
    kernel = getattr(fitted, "kernel", None)
    if kernel == "precomputed":
        raise ValueError("a precomputed kernel has no inputs to export; fit with the kernel's name")
    weights, bias = _dual(fitted) if kernel else _primal(fitted)
    weights, bias = weights * target_scale, bias * target_scale + target_centre
    if kernel in (None, "linear"):
        weights = fitted.support_vectors_.T @ weights if kernel else weights
        return LinearMachine(centre=centre, scale=scale, weights=weights, bias=bias)
    if not len(weights):  # an SVR whose tube holds every row
        return LinearMachine(centre=centre, scale=scale, weights=np.zeros((inputs, 1)), bias=bias)
    return KernelMachine(
        centre=centre,
        scale=scale,
        kernel=fitted.kernel,
        vectors=np.array(fitted.support_vectors_, np.float64),
        weights=weights,
        bias=bias,
        # scikit-learn keeps the number behind gamma="scale" private.
        gamma=float(fitted._gamma if isinstance(fitted, SVC | SVR) else fitted.gamma_),
        degree=int(fitted.degree),
        coef0=float(fitted.coef0),
    )


def _primal(fitted: Any) -> tuple[Floats, Floats]:
    if hasattr(fitted, "classes_") or not hasattr(fitted, "coef_"):
        raise TypeError(f"cannot export a {type(fitted).__name__}")
    # PLS centres its inputs inside `predict`, so its `intercept_` is not the value at zero.
    at_zero = fitted.predict(np.zeros((1, fitted.n_features_in_)))
    return np.atleast_2d(fitted.coef_).T, np.ravel(at_zero)


def _dual(fitted: Any) -> tuple[Floats, Floats]:
    bias = np.atleast_1d(fitted.intercept_)
    if isinstance(fitted, LSSVMRegressor | LSSVMClassifier):
        return fitted.dual_coef_.reshape(-1, len(bias)), bias
    if isinstance(fitted, SVR):
        return fitted.dual_coef_.T, bias
    if not isinstance(fitted, SVC):
        raise TypeError(f"cannot export a {type(fitted).__name__}")
    classes = len(fitted.classes_)
    if classes == 2:  # scikit-learn turns libsvm's sign round for two classes
        return -fitted.dual_coef_.T, -bias
    # libsvm gives each vector a coefficient against each class but its own.
    owner = np.repeat(np.arange(classes), fitted.n_support_)
    columns = [
        fitted.dual_coef_[second - 1] * (owner == first) + fitted.dual_coef_[first] * (owner == second)
        for first, second in combinations(range(classes), 2)
    ]
    return np.column_stack(columns), bias
