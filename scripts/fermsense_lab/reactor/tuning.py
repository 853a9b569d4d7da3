"""Bats searching for an LSSVM's g and σ.

Their 15,000 trials are rounded to a lattice with ten steps a decade and remembered, and one
eigendecomposition for each σ serves every g.
"""

from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.machines import squared_distances
from fermsense_lab.learning.held_out import Groups, LSSVMPath
from fermsense_lab.reactor.bats import Algorithm, Settings, minimise

Range = tuple[float, float]

PAPER_RANGE = (0.01, 1000.0)
PAPER_SETTINGS = Settings(good_enough=0.05)
STEPS_A_DECADE = 10


@dataclass(frozen=True)
class Tuned:
    """`convergence` is the best mean squared error so far, by iteration."""

    g: float
    sigma: float
    convergence: Floats


class Landscape:
    """Mean squared error by g and σ: on left-out `groups` or, with none, on the training rows themselves."""

    def __init__(self, x: Floats, y: Floats, groups: Ints | None = None) -> None:
        self._distances, self._y = squared_distances(x, x), y
        self._groups = None if groups is None else Groups(groups)
        self._paths: dict[int, LSSVMPath] = {}
        self._errors: dict[tuple[int, int], float] = {}

    def __call__(self, positions: Floats) -> Floats:
        return np.array([self._error(g, sigma) for g, sigma in _steps(positions).tolist()])

    def _error(self, g_step: int, sigma_step: int) -> float:
        if (g_step, sigma_step) not in self._errors:
            g, path = _value(g_step), self._path(sigma_step)
            residuals = path.solve(self._y, g)[0] / g if self._groups is None else path.residuals(self._y, g)
            self._errors[g_step, sigma_step] = float(np.mean(residuals**2))
        return self._errors[g_step, sigma_step]

    def _path(self, sigma_step: int) -> LSSVMPath:
        if sigma_step not in self._paths:
            # Without a floor, a narrow kernel is full of denormal numbers, which are very slow.
            exponent = np.maximum(self._distances / (-2 * _value(sigma_step) ** 2), -50)
            self._paths[sigma_step] = LSSVMPath(np.exp(exponent), self._groups)
        return self._paths[sigma_step]


def tune(
    landscape: Landscape,
    g: Range = PAPER_RANGE,
    sigma: Range = PAPER_RANGE,
    algorithm: Algorithm = "iba",
    seed: int = 0,
) -> Tuned:
    """Search in log space, where every decade gets the same attention."""
    low, high = np.log10([g, sigma]).T
    found = minimise(lambda logs: landscape(10**logs), low, high, algorithm, seed=seed)
    return _tuned(10**found.position, found.convergence)


def tune_as_published(landscape: Landscape, algorithm: Algorithm = "iba", seed: int = 0) -> Tuned:
    """Search g and σ themselves, over the paper's range, and stop at its ε."""
    low, high = np.array([PAPER_RANGE, PAPER_RANGE]).T
    found = minimise(landscape, low, high, algorithm, PAPER_SETTINGS, seed)
    return _tuned(found.position, found.convergence)


def _tuned(position: Floats, convergence: Floats) -> Tuned:
    g_step, sigma_step = _steps(position).tolist()
    return Tuned(_value(g_step), _value(sigma_step), convergence)


def _steps(values: Floats) -> Ints:
    steps: Ints = np.rint(np.log10(values) * STEPS_A_DECADE).astype(np.int64)
    return steps


def _value(step: int) -> float:
    return float(10 ** (step / STEPS_A_DECADE))
