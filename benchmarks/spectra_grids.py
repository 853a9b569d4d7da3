"""The baselines: scikit-learn's grid search, with five grouped folds, over twelve usual preprocessings."""

import ast
import hashlib
import json
import warnings
from pathlib import Path

import numpy as np
import sklearn
from scipy.signal import savgol_filter
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.figures import cpu_seconds

CACHE = Path(__file__).resolve().parents[1] / "build" / "spectra-grids"


class Preprocess(TransformerMixin, BaseEstimator):
    def __init__(self, scatter=None, window=0, derivative=0):
        self.scatter, self.window, self.derivative = scatter, window, derivative

    def fit(self, X, y=None):
        self.reference_ = X.mean(axis=0)
        return self

    def transform(self, X):
        if self.scatter == "snv":
            X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
        if self.scatter == "msc":
            slope, offset = np.polyfit(self.reference_, X.T, 1)
            X = (X - offset[:, None]) / slope[:, None]
        return savgol_filter(X, self.window, 2, deriv=self.derivative) if self.window else X


PREPROCESSINGS = [Preprocess(), Preprocess("snv"), Preprocess("msc"), Preprocess(window=11)] + [
    Preprocess(scatter, window, derivative)
    for scatter in (None, "snv")
    for window in (11, 21)
    for derivative in (1, 2)
]


def pls_grid(points):
    return [("model", PLSRegression(scale=False))], [{"model__n_components": range(1, 21)}]


def svr_grid(points):
    model = TransformedTargetRegressor(SVR(epsilon=0.03), transformer=StandardScaler(), check_inverse=False)
    widths = [factor / points for factor in (0.003, 0.03, 0.3)]
    grid = {"model__regressor__C": [10, 100, 1000], "model__regressor__gamma": widths}
    return [("scale", StandardScaler()), ("model", model)], [grid]


def svc_grid(points):
    widths = [factor / points for factor in (0.01, 0.1, 1)]
    linear = {"model__kernel": ["linear"], "model__C": [0.01, 0.1, 1, 10, 100]}
    rbf = {"model__kernel": ["rbf"], "model__C": [1, 10, 100, 1000], "model__gamma": widths}
    return [("scale", StandardScaler()), ("model", SVC())], [linear, rbf]


GRIDS = {"PLS": pls_grid, "SVR": svr_grid, "SVC": svc_grid}


def tune(name, values, target, samples):
    steps, grids = GRIDS[name](values.shape[1])
    search = GridSearchCV(
        Pipeline([("preprocess", Preprocess()), *steps]),
        [{"preprocess": PREPROCESSINGS, **grid} for grid in grids],
        cv=GroupKFold(5),
        scoring="accuracy" if name == "SVC" else "neg_mean_squared_error",
    )
    with warnings.catch_warnings(action="ignore"):
        return search.fit(values, target, groups=samples)


def run(name, values, target, samples, test):
    """A grid's CPU seconds and its predictions for the `test` rows.

    They are kept under build/ until this file's code, scikit-learn or the data changes.
    """
    code = ast.unparse(ast.parse(Path(__file__).read_text()))
    key = hashlib.sha256(f"{name} {sklearn.__version__} {code}".encode())
    for array in (values, target, samples, test):
        key.update(array.tobytes())
    kept = CACHE / f"{key.hexdigest()[:24]}.json"
    if not kept.exists():
        seconds, search = cpu_seconds(tune, name, values[~test], target[~test], samples[~test])
        CACHE.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps([seconds, search.predict(values[test]).ravel().tolist()]))
    seconds, predictions = json.loads(kept.read_text())
    return seconds, np.array(predictions)
