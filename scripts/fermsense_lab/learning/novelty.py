"""Sets a `Gate`'s limits from how far held-out groups lie from the others."""

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from fermsense.analysis.arrays import Floats
from fermsense.analysis.novelty import Gate
from fermsense_lab.learning.calibration import conformal_limit

FOLDS = 10
# Added to each standardised variance, so that inputs that nearly repeat each other may differ a little.
SHRINKAGE = 0.1
# An input may always pass its training range by this many standard deviations.
LEAST_MARGIN = 1.0


def fit_gate(x: Floats, groups: ArrayLike | None = None, accept: float = 0.99) -> Gate:
    """A gate that passes about `accept` of the rows of new groups like these, or more."""
    codes = np.arange(len(x)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    if not codes.any():
        raise ValueError("a gate needs at least two groups; cut a single run into blocks of time")
    spread = _spread(x)
    oddness, overshoot = np.empty(len(x)), np.empty(len(x))
    for fold in np.unique(codes % FOLDS):
        held = codes % FOLDS == fold
        others = _unit_gate(x[~held], spread)
        oddness[held], overshoot[held] = others.oddness(x[held]), others.overshoot(x[held]).max(axis=1)
    gate = _unit_gate(x, spread)
    # The fewer the groups, the less their extremes say about the next one.
    slack = 1.2 + 4 / (codes.max() + 1)
    return structs.replace(
        gate,
        margin=spread * max(slack * conformal_limit(overshoot, accept), LEAST_MARGIN),
        whitening=gate.whitening / (slack * max(conformal_limit(oddness, accept), 1.0)),
    )


def _spread(x: Floats) -> Floats:
    """An input that never moved, such as a set point, is given a hundredth of its value."""
    size = np.abs(x.mean(axis=0))
    return np.where(x.std(axis=0) > 1e-9 * size, x.std(axis=0), np.where(size > 0, 0.01 * size, 1.0))


def _unit_gate(x: Floats, spread: Floats) -> Gate:
    """A gate that measures in standard deviations."""
    centre = x.mean(axis=0)
    standardised = (x - centre) / spread
    variances, directions = np.linalg.eigh(standardised.T @ standardised / len(x))
    whitening = directions / np.sqrt(variances + SHRINKAGE) / spread[:, None]
    return Gate(low=x.min(axis=0), high=x.max(axis=0), margin=spread, centre=centre, whitening=whitening)
