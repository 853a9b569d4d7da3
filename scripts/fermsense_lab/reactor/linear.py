"""The age curve, and ridge regression on how a batch departs from the usual course at its age."""

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.machines import LinearMachine
from fermsense.analysis.reactor.experts import Part
from fermsense_lab.learning.export import standardisation
from fermsense_lab.reactor.examples import Examples

_KNOTS = 25
_STIFFNESSES = (0.001, 0.01, 0.1, 1.0)
_PENALTIES = 10.0 ** np.arange(2, -5.1, -0.5)
# The strongest penalty whose held-out squared error is within this factor of the best is taken.
_NEAR_ENOUGH = 1.05


class LinearFits:
    """Both are penalised least squares on one design, so any fold or subset of inputs is a small solve."""

    def __init__(self, examples: Examples) -> None:
        self._count = len(examples)
        longest_h = float(examples.age_h.max())
        self._ages_h = np.linspace(0, longest_h, _KNOTS if longest_h > 0 else 1)
        basis = [np.interp(examples.age_h, self._ages_h, unit) for unit in np.eye(len(self._ages_h))]

        # Spikes are cut off, in training and in use, so that no faulty reading is followed far.
        features = examples.features[:, :-1]
        low, high = np.quantile(features, [0.01, 0.99], axis=0)
        self._low, self._high = low - (high - low) / 10, high + (high - low) / 10
        features = np.clip(features, self._low, self._high)
        self._centre, self._scale = standardisation(features)

        design = np.column_stack([*basis, (features - self._centre) / self._scale, examples.value])
        self._folds = np.array([design[fold].T @ design[fold] for fold in examples.folds()])
        self._whole = self._folds.sum(axis=0)
        self._stiffness = min(_STIFFNESSES, key=lambda each: self._held_out(np.arange(0), each, 0.0))
        everything = np.arange(features.shape[1])
        errors = np.array([self._held_out(everything, self._stiffness, each) for each in _PENALTIES])
        self._penalty = float(_PENALTIES[np.argmax(errors <= _NEAR_ENOUGH * errors.min())])

    def part(self, columns: Ints) -> Part:
        """The regression on some features. With none it is the age curve."""
        solution = self._solve(self._whole, columns, self._stiffness, self._penalty)
        curve, weights = np.split(solution, [len(self._ages_h)])
        centre, scale, machine = self._centre[columns], self._scale[columns], None
        if len(columns):
            machine = LinearMachine(centre=centre, scale=scale, weights=weights[:, None], bias=np.zeros(1))
        ages_h, curve = _extended(self._ages_h, curve)
        low, high = self._low[columns], self._high[columns]
        return Part(ages_h=ages_h, curve=curve, columns=columns, low=low, high=high, machine=machine)

    def _used(self, columns: Ints) -> Ints:
        return np.concatenate([np.arange(len(self._ages_h)), len(self._ages_h) + columns])

    def _solve(self, products: Floats, columns: Ints, stiffness: float, penalty: float) -> Floats:
        knots, used = len(self._ages_h), self._used(columns)
        bends, slopes = (np.diff(np.eye(knots), order, axis=0) for order in (2, 1))
        prior = np.eye(len(used)) * penalty * self._count
        # The slight cost of a slope settles the curve where all samples share one age.
        prior[:knots, :knots] = stiffness * self._count / knots * (bends.T @ bends + 1e-6 * slopes.T @ slopes)
        return np.asarray(
            np.linalg.solve(products[np.ix_(used, used)] + prior, products[used, -1]), np.float64
        )

    def _held_out(self, columns: Ints, stiffness: float, penalty: float) -> float:
        used, total = np.append(self._used(columns), -1), 0.0
        for fold in self._folds:
            misfit = np.append(self._solve(self._whole - fold, columns, stiffness, penalty), -1)
            total += misfit @ fold[np.ix_(used, used)] @ misfit
        return total


def _extended(ages_h: Floats, curve: Floats) -> tuple[Floats, Floats]:
    """Past the oldest sample, the curve's closing trend dies away."""
    if len(ages_h) == 1:
        return ages_h, curve
    fading_h = ages_h[-1] / 4
    slope = (curve[-1] - curve[-4]) / (ages_h[-1] - ages_h[-4])
    beyond_h = fading_h * np.array([0.25, 0.5, 1, 2, 4])
    onward = curve[-1] + slope * fading_h * (1 - np.exp(-beyond_h / fading_h))
    return np.append(ages_h, ages_h[-1] + beyond_h), np.append(curve, onward)
