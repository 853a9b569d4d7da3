"""What lab values say about a soft sensor's present error.

Errors are taken as a Gaussian process in time, learnt from held-out batches. That one description gives
the correction, how fast it fades, the interval, and the test for a mistyped value.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Mask

DRIFT_SAMPLES = 3


class Errors(Struct, frozen=True, kw_only=True):
    """How an estimate errs. Its typical error has a fixed part and one in proportion to the estimate."""

    fixed: float
    relative: float
    # Variances, in typical errors squared: a batch's own offset, two kinds of wandering, and the lab's noise.
    offset: float = 0.25
    rough: float = 0.25
    smooth: float = 0.25
    noise: float = 0.25
    rough_h: float = 1.0
    smooth_h: float = 1.0
    # In standard deviations: half the 90 % interval without and with lab values, and the most that a
    # lab value may surprise before it needs a second one to confirm it.
    plain_width: float = 1.645
    corrected_width: float = 1.645
    doubt: float = 4.0
    # Drift is `DRIFT_SAMPLES` lab values in a row, each this many typical errors off the plain estimate.
    drift: float = 3.0

    def typical(self, estimate: Floats) -> Floats:
        return np.hypot(self.fixed, self.relative * estimate)

    def covariance(self, apart_h: Floats) -> Floats:
        """Between errors that far apart in time, leaving the lab's noise aside."""
        apart_h = np.abs(apart_h)
        turn = apart_h / self.smooth_h
        smooth = (1 + turn + turn * turn / 3) * np.exp(-turn)
        return self.offset + self.rough * np.exp(-apart_h / self.rough_h) + self.smooth * smooth

    def covariance_matrix(self, time_h: Floats) -> Floats:
        """Of lab residuals at these times; leading axes are kept."""
        apart_h = time_h[..., :, None] - time_h[..., None, :]
        return self.covariance(apart_h) + self.noise * np.eye(time_h.shape[-1])


@dataclass(frozen=True)
class Correction:
    """The verdict on recent lab values. Residuals and answers are in typical errors."""

    errors: Errors
    believed: Mask
    drifting: bool
    # Of the believed values: their times, the variance of the jumps up to each, and the solved system.
    time_h: Floats
    jumps: Floats
    inverse: Floats
    weights: Floats

    def at(self, time_h: float) -> tuple[float, float]:
        """The shift to make, and the half-width of the interval around the shifted estimate."""
        errors = self.errors
        variance = errors.offset + errors.rough + errors.smooth + errors.noise
        if not len(self.time_h):
            return 0.0, errors.plain_width * variance**0.5
        shared = errors.covariance(time_h - self.time_h) + self.jumps
        variance = max(variance + self.jumps[-1] - shared @ self.inverse @ shared, errors.noise)
        return float(shared @ self.weights), errors.corrected_width * float(variance) ** 0.5


def judge(errors: Errors, time_h: Floats, residuals: Floats) -> Correction:
    """Weigh lab values, given in order of sampling.

    One that its predecessors make too surprising is set aside, unless the next value bears it out:
    then the error is taken to have jumped there.
    """
    believed, jumps = np.ones(len(time_h), bool), np.zeros(len(time_h))
    covariance = errors.covariance_matrix(time_h)

    def system(rows: Mask, jumps: Floats) -> Floats:
        total: Floats = covariance + np.minimum.outer(jumps, jumps)
        return total[rows][:, rows]

    def surprises(rows: Mask, jumps: Floats) -> Floats:
        sizes = np.zeros(len(rows))
        sizes[rows] = np.abs(np.linalg.solve(np.linalg.cholesky(system(rows, jumps)), residuals[rows]))
        return sizes

    surprise = surprises(believed, jumps)
    for index in range(len(time_h)):
        if surprise[index] <= errors.doubt:
            continue
        jumped = jumps + (np.arange(len(time_h)) >= index) * min(surprise[index], 1e3) ** 2
        if_jumped = surprises(believed, jumped)
        believed[index] = False
        surprise = surprises(believed, jumps)
        if index + 1 < len(time_h) and if_jumped[index + 1] < min(surprise[index + 1], errors.doubt):
            believed[index], jumps, surprise = True, jumped, if_jumped

    latest = np.abs(residuals[-DRIFT_SAMPLES:])
    drifting = len(latest) == DRIFT_SAMPLES and bool(latest.min() > errors.drift)
    inverse = np.asarray(np.linalg.inv(system(believed, jumps)), np.float64)
    weights = inverse @ residuals[believed]
    return Correction(errors, believed, drifting, time_h[believed], jumps[believed], inverse, weights)
