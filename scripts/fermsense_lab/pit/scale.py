"""Grades usually stand for a yield that was not written down. This places each batch on that scale."""

import numpy as np
from scipy.special import ndtr

from fermsense.analysis.arrays import Floats, Ints
from fermsense_lab.learning.export import standardisation
from fermsense_lab.learning.held_out import LSSVMPath
from fermsense_lab.pit.kernels import GS, Space

GAMMA = 0.03
ROUNDS = 6
# How far a batch's true place may lie from its predicted one, in grades.
SCATTER = 0.25


def places(x: Floats, labels: Ints, ordered: bool, sample: Ints) -> Floats:
    """Starts at each grade's rank, then moves each batch within its grade to where the others predict it.

    This is expectation maximisation for an ordinal probit model.
    """
    centre, scale = standardisation(x)
    space = Space("", "rbf", centre, scale, GAMMA / x.shape[1])
    path = LSSVMPath(space.gram(x[sample]))
    ranks = labels.astype(float) if ordered else _likely_ranks(path, labels[sample])[labels]
    low = np.where(ranks > 0, ranks - 0.5, -np.inf)
    high = np.where(ranks < ranks.max(), ranks + 0.5, np.inf)
    cross, found = space.gram(x, x[sample]), ranks
    for _ in range(ROUNDS):
        residuals = path.residuals(found[sample], GS)
        best = int(np.square(residuals).mean(axis=1).argmin())
        predicted = path.predict(found[sample], GS[best], cross)[0]
        predicted[sample] = found[sample] - residuals[best]
        found = _mean_between(predicted, low, high)
    return found


def _mean_between(centre: Floats, low: Floats, high: Floats) -> Floats:
    """The mean of a normal distribution that is cut off at two limits."""
    centre = centre.clip(low - 5 * SCATTER, high + 5 * SCATTER)
    below, above = (low - centre) / SCATTER, (high - centre) / SCATTER
    shift = (np.exp(-(below**2) / 2) - np.exp(-(above**2) / 2)) / (ndtr(above) - ndtr(below))
    mean: Floats = centre + SCATTER * shift / (2 * np.pi) ** 0.5
    return mean


def _likely_ranks(path: LSSVMPath, labels: Ints) -> Floats:
    """Orders grades of unknown order, so that those mistaken for each other are neighbours."""
    members = np.eye(labels.max() + 1)[labels]
    members -= members.mean(axis=0)
    held_out = members - path.residuals(members, 30.0)[0]
    root = np.bincount(labels) ** 0.5
    agreement = members.T @ held_out / root / root[:, None]
    return np.argsort(np.argsort(np.linalg.eigh(agreement + agreement.T)[1][:, -1] / root)).astype(float)
