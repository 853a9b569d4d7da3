"""Confidence and intervals, learnt from predictions for rows that the model had not seen."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.calibration import Confidence

COVERAGE = 0.9


def fit_confidence(decisions: Floats, labels: Ints, groups: ArrayLike | None = None) -> Confidence:
    """The slope that makes held-out `decisions`, (n, pairs), likeliest. `labels` count from 0.

    As in Platt's method, n samples that were all right vouch only for (n + 1) / (n + 2).
    Replicates, which share a name in `groups`, count as one sample.
    """
    samples = len(labels) if groups is None else len(np.unique(np.asarray(groups)))
    doubt = 1 / (samples + 2)
    size = float(np.abs(decisions).mean()) or 1.0

    def loss(log_slope: float) -> float:
        probabilities = Confidence(math.exp(log_slope) / size).probabilities(decisions)
        right = np.eye(probabilities.shape[1], dtype=bool)[labels]
        right_share, wrong_share = (probabilities * right).sum(axis=1), (probabilities * ~right).sum(axis=1)
        return -float(np.mean((1 - doubt) * np.log(right_share) + doubt * np.log(wrong_share)))

    best = minimize_scalar(loss, bounds=(-6, 5), method="bounded", options={"xatol": 1e-3})
    return Confidence(math.exp(best.x) / size)


def conformal_limit(scores: ArrayLike, coverage: float) -> float:
    """The value that a new score stays within with that probability. Too few scores give their largest."""
    ordered = np.sort(np.ravel(scores))
    rank = math.ceil(round(coverage * (len(ordered) + 1), 9))
    return float(ordered[min(rank, len(ordered)) - 1])


def half_width(residuals: ArrayLike, coverage: float = COVERAGE) -> float:
    """Half the width of the conformal interval that held-out `residuals` give."""
    return conformal_limit(np.abs(residuals), coverage)
