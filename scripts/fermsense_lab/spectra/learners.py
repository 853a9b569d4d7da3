"""LSSVM, PLS and SVM behind one face: say what is held out, then fit a member of a model."""

import warnings
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.svm import SVC, SVR

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.calibration import pair_signs
from fermsense.analysis.machines import Kernel, KernelMachine, LinearMachine, Machine, kernel_matrix
from fermsense.analysis.spectra.model import Member, pair_differences
from fermsense.analysis.spectra.preprocessing import Recipe
from fermsense_lab.learning.export import to_machine
from fermsense_lab.learning.held_out import LSSVMPath
from fermsense_lab.spectra.examples import Examples
from fermsense_lab.spectra.recipes import View, view

# The LSSVM's g, for a kernel whose rows have unit variance.
PENALTIES = 10.0 ** np.arange(-1, 8.1, 0.5)
MOST_COMPONENTS = 20
# Classes that part cleanly would take the largest g for a gain below this, with weights too big for float32.
CLASS_TIE = 1e-3
# libsvm can take minutes over a hard margin that it will never reach.
SVM_STEPS_PER_ROW = 30


class Learner(Protocol):
    @property
    def recipe(self) -> Recipe: ...

    @property
    def name(self) -> str: ...

    def fit(self, examples: Examples) -> tuple[Recipe, Machine]: ...


@dataclass(frozen=True)
class Trial:
    """A learner with its decisions for rows that it had not seen, and their mean squared error."""

    learner: Learner
    decisions: Floats
    loss: float

    def member(self, examples: Examples, weight: float) -> Member:
        recipe, machine = self.learner.fit(examples)
        by_class = bool(examples.classes) and not isinstance(self.learner, Svm)
        return Member(recipe=recipe, machine=machine, weight=weight, by_class=by_class)


def to_scores(held_out: Floats, examples: Examples) -> tuple[Floats, Floats]:
    """The matrix and offset that turn least-squares outputs into scores that differ by about 1.

    For classes this is a linear discriminant on the held-out outputs. It lets no class be masked by
    its neighbours, as one against all does, and needs one machine where one against one needs many.
    """
    count = len(examples.classes)
    if not count:
        return np.eye(1), np.zeros(1)
    targets = examples.targets
    scores, offsets = np.eye(count), np.zeros(count)
    # Outputs that explain nothing lean against the held-out class, which a discriminant would turn round.
    if _loss(held_out, examples) < 0.9 * targets.var(axis=0).mean():
        means = targets.T @ held_out / targets.sum(axis=0)[:, None]
        errors = held_out - targets @ means
        scatter = errors.T @ errors
        scores = np.linalg.solve(scatter + np.eye(count) * (1e-3 * scatter.trace() / count + 1e-12), means.T)
        offsets = -(means.T * scores).sum(axis=0) / 2
    size = np.abs(pair_differences(held_out @ scores + offsets)).mean() or 1.0
    return scores / size, offsets / size


def _loss(held_out: Floats, examples: Examples) -> float:
    return float(np.mean((held_out - examples.targets) ** 2))


def _best(held_out: Floats, examples: Examples) -> int:
    """The first, and so the smoothest, of the best."""
    errors = ((held_out - examples.targets) ** 2).mean(axis=(1, 2))
    return int((errors <= errors.min() + (CLASS_TIE if examples.classes else 0)).argmax())


def _trial(learner: Learner, held_out: Floats, examples: Examples) -> Trial:
    matrix, offset = to_scores(held_out, examples)
    return Trial(learner, pair_differences(held_out @ matrix + offset), _loss(held_out, examples))


@dataclass(frozen=True)
class Lssvm:
    """Chooses its g by leaving each sample out, exactly. A `gamma` of 0 means the linear kernel."""

    recipe: Recipe
    gamma: float = 0.02
    equalise: bool = True

    @property
    def name(self) -> str:
        return f"LSSVM rbf (γ {self.gamma:g})" if self.gamma else "LSSVM linear"

    def trial(self, examples: Examples) -> Trial:
        *_, held_out = self._tune(view(self.recipe, examples.values, self.equalise), examples)
        return _trial(self, held_out, examples)

    def residuals(self, examples: Examples) -> tuple[Floats, Floats]:
        """Each row's held-out errors, and its sample's error over the doubt that its spectrum leaves."""
        path, g, held_out = self._tune(view(self.recipe, examples.values, self.equalise), examples)
        errors = examples.targets - held_out
        squares = np.bincount(examples.groups, (errors * path.solve(examples.targets, g)[0]).sum(axis=1))
        return errors, np.sqrt(
            np.abs(squares[examples.groups]) / np.bincount(examples.groups)[examples.groups]
        )

    def fit(self, examples: Examples) -> tuple[Recipe, Machine]:
        seen = view(self.recipe, examples.values, self.equalise)
        path, g, held_out = self._tune(seen, examples)
        alpha, bias = path.solve(examples.targets, g)
        matrix, offset = to_scores(held_out, examples)
        shared: dict[str, Any] = {"centre": seen.centre, "scale": seen.scale, "bias": bias @ matrix + offset}
        if not self.gamma:
            return seen.recipe, LinearMachine(weights=seen.rows.T @ alpha @ matrix, **shared)
        machine = KernelMachine(
            kernel="rbf", gamma=self.gamma, vectors=seen.rows, weights=alpha @ matrix, **shared
        )
        return seen.recipe, machine

    def _tune(self, seen: View, examples: Examples) -> tuple[LSSVMPath, float, Floats]:
        kernel = kernel_matrix("rbf" if self.gamma else "linear", seen.rows, seen.rows, self.gamma)
        path = LSSVMPath(kernel, examples.groups)
        gs = PENALTIES / (2 * self.gamma or 1)
        held_out = examples.targets - path.residuals(examples.targets, gs)
        best = _best(held_out, examples)
        return path, gs[best], held_out[best]


@dataclass(frozen=True)
class Pls:
    """PLS, or for classes PLS-DA. `to_scores` was learnt when the components were chosen."""

    recipe: Recipe
    components: int
    to_scores: tuple[Floats, Floats]

    @property
    def name(self) -> str:
        return f"PLS ({self.components})"

    @classmethod
    def tune(cls, recipe: Recipe, examples: Examples, folds: list[Mask]) -> Trial:
        rows, targets = view(recipe, examples.values).rows, examples.targets
        most = max(1, min(MOST_COMPONENTS, rows.shape[1] - 2, *((~fold).sum() - 2 for fold in folds)))
        held_out = np.empty((most, *targets.shape))
        for fold in folds:
            pls = _fitted(PLSRegression(most, scale=False, tol=1e-3), rows[~fold], targets[~fold])
            # Components are nested, so one fit answers for every count of them.
            parts = pls.transform(rows[fold]).T[:, :, None] * pls.y_loadings_.T[:, None, :]
            held_out[:, fold] = parts.cumsum(axis=0) + targets[~fold].mean(axis=0)
        best = _best(held_out, examples)
        return _trial(cls(recipe, best + 1, to_scores(held_out[best], examples)), held_out[best], examples)

    def fit(self, examples: Examples) -> tuple[Recipe, Machine]:
        seen = view(self.recipe, examples.values)
        pls = _fitted(PLSRegression(self.components, scale=False, tol=1e-3), seen.rows, examples.targets)
        plain, (matrix, offset) = to_machine(pls), self.to_scores
        weights, bias = plain.weights @ matrix, plain.bias @ matrix + offset
        return seen.recipe, LinearMachine(centre=seen.centre, scale=seen.scale, weights=weights, bias=bias)


@dataclass(frozen=True)
class Svm:
    """A soft-margin SVC or SVR. The polynomial kernel is of the second degree."""

    recipe: Recipe
    kernel: Kernel
    c: float
    gamma: float

    @property
    def name(self) -> str:
        return f"SVM {self.kernel} (C {self.c:g}" + (
            ")" if self.kernel == "linear" else f", γ {self.gamma:g})"
        )

    def trial(self, examples: Examples, folds: list[Mask]) -> Trial:
        rows = view(self.recipe, examples.values).rows
        gram = kernel_matrix(self.kernel, rows, rows, self.gamma, 2, self._coef0)
        y, centre, scale = self._target(examples)
        count = len(examples.classes)
        decisions = np.empty((len(y), count * (count - 1) // 2 or 1))
        for fold in folds:
            svm = _fitted(self._estimator("precomputed", examples), gram[~fold][:, ~fold], y[~fold])
            cross = gram[fold][:, ~fold]
            outputs = svm.decision_function(cross) if count else svm.predict(cross) * scale + centre
            # scikit-learn turns the sign round for two classes.
            decisions[fold] = outputs.reshape(len(cross), -1) * (-1 if count == 2 else 1)
        if not count:
            return Trial(self, decisions, _loss(decisions, examples))
        sides = pair_signs(decisions.shape[1]).T[examples.labels]
        return Trial(self, decisions, float(np.mean(np.clip(1 - decisions * sides, 0, 2)[sides != 0] ** 2)))

    def fit(self, examples: Examples) -> tuple[Recipe, Machine]:
        seen = view(self.recipe, examples.values)
        y, centre, scale = self._target(examples)
        svm = _fitted(self._estimator(self.kernel, examples), seen.rows, y)
        return seen.recipe, to_machine(svm, seen.centre, seen.scale, target_centre=centre, target_scale=scale)

    @property
    def _coef0(self) -> float:
        return 1.0 if self.kernel == "poly" else 0.0

    def _estimator(self, kernel: str, examples: Examples) -> Any:
        steps = SVM_STEPS_PER_ROW * len(examples)
        svm = SVC(decision_function_shape="ovo") if examples.classes else SVR(epsilon=0.03)
        return svm.set_params(
            kernel=kernel, C=self.c, gamma=self.gamma, degree=2, coef0=self._coef0, max_iter=steps
        )

    @staticmethod
    def _target(examples: Examples) -> tuple[Floats, float, float]:
        centre, scale = (0.0, 1.0) if examples.classes else (examples.y.mean(), examples.y.std() or 1.0)
        return (examples.y - centre) / scale, float(centre), float(scale)


def _fitted(estimator: Any, x: Floats, y: Floats) -> Any:
    """A fit that stops early is no news to the user: its held-out error judges it."""
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(x, y)
