"""Estimates a batch's missing inputs from its others, and says how much doubt that leaves."""

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats
from fermsense.analysis.machines import require_shape


class Imputer(Struct, frozen=True):
    """The inputs of the training batches as one normal distribution."""

    mean: Floats
    covariance: Floats

    def __post_init__(self) -> None:
        require_shape("mean", self.mean, (self.mean.size,))
        require_shape("covariance", self.covariance, (self.mean.size, self.mean.size))

    def complete(self, row: Floats) -> tuple[Floats, Floats]:
        """The row with each NaN filled, and a row per independent one-sigma error of that filling."""
        missing = np.isnan(row)
        known = ~missing
        errors = np.zeros((int(missing.sum()), len(row)))
        if not len(errors):
            return row, errors
        between = self.covariance[np.ix_(known, missing)]
        slopes = np.linalg.solve(self.covariance[np.ix_(known, known)], between)
        filled = row.copy()
        filled[missing] = self.mean[missing] + (row - self.mean)[known] @ slopes
        errors[:, missing] = np.linalg.cholesky(
            self.covariance[np.ix_(missing, missing)] - between.T @ slopes
        ).T
        return filled, errors
