"""Learns from held-out residuals how large a soft sensor's errors are, and how long they last."""

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import minimize
from scipy.special import ndtri, stdtrit

from fermsense.analysis.arrays import Floats
from fermsense.analysis.reactor.correction import DRIFT_SAMPLES, Errors
from fermsense_lab.learning.calibration import conformal_limit, half_width
from fermsense_lab.reactor.examples import Examples
from fermsense_lab.reactor.recipes import intervals_h

_STRETCH = 24
_MOST_STRETCHES = 60
_DOUBT_RANGE = (4.0, 8.0)
_LEAST_DRIFT = 3.0


def fit_size(examples: Examples, estimates: Floats, like: Errors | None = None) -> Errors:
    """The typical error, the plain interval and the limit of drift. The rest is taken from `like`."""
    residuals = examples.value - estimates
    level = float(np.sqrt(np.mean(estimates**2))) or 1.0
    candidates = []
    for share in (0.0, 0.25, 0.5, 0.75, 0.9, 0.97):
        shape = Errors(fixed=(1 - share) ** 0.5, relative=share**0.5 / level)
        size = max(float(np.sqrt(np.mean((residuals / shape.typical(estimates)) ** 2))), 1e-6 * level)
        candidates.append(replace(like or shape, fixed=shape.fixed * size, relative=shape.relative * size))
    errors = min(candidates, key=lambda each: float(np.log(each.typical(estimates)).sum()))
    sizes = np.abs(residuals) / errors.typical(estimates)
    allowance = _allowance(int(examples.groups().max()) + 1)
    # What training batches did without any drift must not count as drift.
    worst_stretch = float(sliding_window_view(sizes, DRIFT_SAMPLES).min(axis=1).max())
    return replace(
        errors,
        plain_width=half_width(sizes) * allowance / _deviation(errors),
        drift=max(_LEAST_DRIFT, 1.25 * worst_stretch) * allowance,
    )


def fit_errors(examples: Examples, estimates: Floats) -> Errors:
    """The likeliest Gaussian process for the residuals, with conformal intervals."""
    sized = fit_size(examples, estimates)
    time_h, residuals, real = _stretches(examples, (examples.value - estimates) / sized.typical(estimates))
    step_h = float(np.median(intervals_h([row[kept > 0] for row, kept in zip(time_h, real, strict=True)])))

    def errors_at(logs: Floats) -> Errors:
        offset, rough, smooth, noise, rough_steps, smooth_steps = np.exp(logs).tolist()
        times = {"rough_h": rough_steps * step_h, "smooth_h": smooth_steps * step_h}
        return replace(sized, offset=offset, rough=rough, smooth=smooth, noise=noise, **times)

    def surprises(errors: Errors) -> tuple[Floats, Floats]:
        """Each residual's innovation, and the standard deviation that it is measured in."""
        factor = np.linalg.cholesky(errors.covariance_matrix(time_h))
        whitened = np.linalg.solve(factor, residuals[..., None])[..., 0]
        return whitened[real > 0], np.diagonal(factor, axis1=1, axis2=2)[real > 0]

    def cost(logs: Floats) -> float:
        """Student's t, so that a few wild lab values do not pass for noise; a weak prior steadies few."""
        sizes, deviations = surprises(errors_at(logs))
        return float(
            np.sum(np.log(deviations) + 4.5 * np.log1p(sizes**2 / 6)) + np.sum((logs - start) ** 2) / 18
        )

    start = np.log([0.2, 0.3, 0.3, 0.1, 10, 3])
    bounds = [(-9, 1)] * 4 + [(0, 7), (-1, 6)]
    errors = errors_at(minimize(cost, start, method="L-BFGS-B", bounds=bounds, options={"maxiter": 25}).x)
    sizes = np.abs(surprises(errors)[0])
    doubt = float(np.clip(1.5 * conformal_limit(sizes, 0.99), *_DOUBT_RANGE))
    return fit_size(examples, estimates, replace(errors, corrected_width=half_width(sizes), doubt=doubt))


def _allowance(batches: int) -> float:
    """A batch's errors go together, so its many lab values tell little more than one about the next batch."""
    return float(stdtrit(batches, 0.95) / ndtri(0.95) * (1 + 1 / batches) ** 0.5)


def _deviation(errors: Errors) -> float:
    return float((errors.offset + errors.rough + errors.smooth + errors.noise) ** 0.5)


def _stretches(examples: Examples, residuals: Floats) -> tuple[Floats, Floats, Floats]:
    """Runs of consecutive samples as rows of times, residuals, and 1 where the row is not just padding."""
    batches = np.split(np.arange(len(examples)), np.flatnonzero(np.diff(examples.batch)) + 1)
    stretches = [part for rows in batches for part in np.array_split(rows, -(-len(rows) // _STRETCH))]
    stretches = stretches[:: -(-len(stretches) // _MOST_STRETCHES)]
    table = np.zeros((3, len(stretches), _STRETCH))
    for index, rows in enumerate(stretches):
        table[:, index, : len(rows)] = examples.time_h[rows], residuals[rows], np.ones(len(rows))
    return table[0], table[1], table[2]
