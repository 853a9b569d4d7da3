"""Least-squares support vector machines, as scikit-learn estimators.

Both solve `[[0, 1ᵀ], [1, K + I/g]] [b; α] = [0; y]` and predict `Σ αᵢ K(x, xᵢ) + b`.
`held_out.py` scores the same machines on left-out groups without refitting.
"""

from typing import Any, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fermsense.analysis.arrays import Floats
from fermsense.analysis.calibration import class_scores, pair_signs, winners
from fermsense.analysis.machines import MAX_DEGREE, Kernel, kernel_matrix


def solve(kernel: Floats, y: Floats, g: float, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """α and b for `y` of shape (n,) or (n, k). A row of weight 2 counts as two rows."""
    n = len(kernel)
    system = np.ones((n + 1, n + 1))
    system[0, 0] = 0
    system[1:, 1:] = kernel
    diagonal = np.arange(1, n + 1)
    system[diagonal, diagonal] += 1 / g if weights is None else 1 / (g * weights)
    solution = np.asarray(np.linalg.solve(system, np.insert(y, 0, 0, axis=0)), np.float64)
    return solution[1:], solution[0]


def pair_targets(labels: Any, classes: int) -> Floats:
    """(n, pairs): +1 for a row of the pair's first class, -1 for its second, 0 for any other."""
    targets: Floats = pair_signs(classes * (classes - 1) // 2).T[labels]
    return targets


class _LSSVM(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        kernel: str = "rbf",
        g: float = 10.0,
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 0.0,
    ) -> None:
        self.kernel = kernel
        self.g = g
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _check_parameters(self) -> None:
        kernels = (*get_args(Kernel), "precomputed")
        if self.kernel not in kernels:
            raise ValueError(f"kernel must be one of {', '.join(kernels)}, not {self.kernel!r}")
        for name, value in (("g", self.g), ("gamma", 1 if self.gamma is None else self.gamma)):
            if not (np.isreal(value) and 0 < value < np.inf):
                raise ValueError(f"{name} must be a positive number, not {value!r}")
        if self.degree not in range(MAX_DEGREE + 1):
            raise ValueError(f"degree must be a whole number from 0 to {MAX_DEGREE}, not {self.degree!r}")

    def _keep(self, X: Floats, sample_weight: Any) -> tuple[Floats, Floats]:
        """Store the rows that have weight. Returns their kernel matrix and weights."""
        self._check_parameters()
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weights.shape != (len(X),):
            raise ValueError(f"sample_weight has the shape {weights.shape}, where ({len(X)},) is needed")
        if weights.min() < 0 or not weights.any():
            raise ValueError("sample weights must not be negative, nor all zero")
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"a precomputed kernel must be square, not {X.shape}")
        self.gamma_ = 1 / X.shape[1] if self.gamma is None else float(self.gamma)
        self.support_ = np.flatnonzero(weights)
        self.support_vectors_ = X[self.support_]
        return self._kernel(self.support_vectors_), weights[self.support_]

    def _kernel(self, X: Floats) -> Floats:
        if self.kernel == "precomputed":
            return X[:, self.support_]
        kernel: Any = self.kernel
        return kernel_matrix(kernel, X, self.support_vectors_, self.gamma_, self.degree, self.coef0)

    def _decide(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        decisions: Floats = self._kernel(X) @ self.dual_coef_ + self.intercept_
        return decisions


class LSSVMRegressor(RegressorMixin, _LSSVM):  # type: ignore[misc]
    """`g` weighs errors against smoothness. Kernels are scikit-learn's; `gamma=None` is 1 / inputs."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        kernel, weights = self._keep(X, sample_weight)
        self.dual_coef_, self.intercept_ = solve(kernel, y[self.support_].astype(float), self.g, weights)
        return self

    def predict(self, X: Any) -> Floats:
        return self._decide(X)


class LSSVMClassifier(ClassifierMixin, _LSSVM):  # type: ignore[misc]
    """A machine for each pair of classes, and a vote. Parameters are those of `LSSVMRegressor`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        kernel, weights = self._keep(X, sample_weight)
        self.classes_, labels = np.unique(y[self.support_], return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs two classes or more, but the data has 1 class")
        targets = pair_targets(labels, len(self.classes_))
        self.dual_coef_, self.intercept_ = np.zeros(targets.shape), np.zeros(targets.shape[1])
        for pair, target in enumerate(targets.T):
            rows = np.flatnonzero(target)
            self.dual_coef_[rows, pair], self.intercept_[pair] = solve(
                kernel[np.ix_(rows, rows)], target[rows], self.g, weights[rows]
            )
        return self

    def pair_decisions(self, X: Any) -> Floats:
        """(n, pairs), positive for each pair's first class, as the exported machine gives them."""
        return self._decide(X)

    def decision_function(self, X: Any) -> Floats:
        """By scikit-learn's convention: positive for the second of two classes, else a score per class."""
        decisions = self._decide(X)
        return -decisions[:, 0] if len(self.classes_) == 2 else class_scores(decisions)

    def predict(self, X: Any) -> Any:
        chosen = winners(self._decide(X))
        return self.classes_[chosen]
