"""Chooses the experts, their weights and their error models from what the parts said of held-out batches."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.reactor.experts import Expert, ExpertKind, Part, trusted
from fermsense.analysis.reactor.features import Recipe
from fermsense_lab.learning.scores import rmse
from fermsense_lab.reactor.dataset import MIN_LAB_VALUES
from fermsense_lab.reactor.examples import Examples
from fermsense_lab.reactor.residuals import fit_errors, fit_size

# The parts, in order: age curve, linear model, three LSSVMs, then the linear model without each input.
AGE, LINEAR, LSSVMS, SPARES = 0, 1, (2, 3, 4), 5

# By kind of expert: how far inputs may stray, in widths of their range, and age, in longest batches.
_LIMITS: dict[ExpertKind, tuple[float, float]] = {
    "full": (0.5, 1.2),
    "spare": (0.5, 1.2),
    "linear": (3.0, 1.2),
    "age": (np.inf, 2.5),
}
_RESAMPLES = 50


@dataclass(frozen=True)
class HeldOut:
    """For each example, from parts that never saw its batch: their estimates, and how strange it was."""

    estimates: Floats
    strays: Floats
    relative_age: Floats

    def within(self, kind: ExpertKind, inputs: Ints) -> Mask:
        return trusted(self.strays[:, inputs], self.relative_age, *_LIMITS[kind])

    def answers(self, experts: list[Expert]) -> Floats:
        """What the whole model would have said, its last expert standing in where none may answer."""
        answers = experts[-1].estimate(self.estimates)
        for expert in reversed(experts):
            answers = np.where(
                self.within(expert.kind, expert.inputs), expert.estimate(self.estimates), answers
            )
        return answers


def appoint(
    kind: ExpertKind,
    parts: list[int],
    inputs: Ints,
    examples: Examples,
    held: HeldOut,
    like: Expert | None = None,
) -> Expert:
    """The best average of those parts. Its errors are taken to last as long as those of `like`, if given."""
    rows = held.within(kind, inputs)
    rows = rows if rows.sum() >= MIN_LAB_VALUES else np.ones_like(rows)
    seen, estimates = examples[rows], held.estimates[rows][:, parts]
    weights = _blend(estimates, seen.value, seen.groups())
    blended = estimates @ weights
    tolerance, oldest = _LIMITS[kind]
    return Expert(
        kind=kind,
        parts=np.array(parts)[weights > 0],
        weights=weights[weights > 0],
        inputs=inputs,
        tolerance=tolerance,
        max_age_h=oldest * float(examples.age_h.max()),
        errors=fit_size(seen, blended, like.errors) if like else fit_errors(seen, blended),
    )


def appoint_all(recipe: Recipe, parts: list[Part], examples: Examples, held: HeldOut) -> list[Expert]:
    """The full model, one without each input, the linear model and, for batches, the age curve."""
    inputs = np.arange(len(recipe.inputs))
    full = appoint("full", [AGE, LINEAR, *LSSVMS], inputs, examples, held)
    linear = appoint("linear", [AGE, LINEAR], inputs, examples, held)
    spares = []
    for index, name in enumerate(recipe.inputs):
        unaffected = [at for at in LSSVMS if not np.isin(recipe.columns(name), parts[at].columns).any()]
        members, others = [AGE, SPARES + index, *unaffected], np.delete(inputs, index)
        spare = appoint("spare", members, others, examples, held, full if unaffected else linear)
        if len(others) and _beats_the_age_curve(spare, examples, held):
            spares.append(spare)
    age = [] if recipe.continuous else [appoint("age", [AGE], inputs[:0], examples, held)]
    return [full, *spares, linear, *age]


def _beats_the_age_curve(expert: Expert, examples: Examples, held: HeldOut) -> bool:
    rows = held.within(expert.kind, expert.inputs)
    actual, estimates = examples.value[rows], held.estimates[rows]
    return bool(rows.any()) and rmse(actual, expert.estimate(estimates)) < rmse(actual, estimates[:, AGE])


def _blend(estimates: Floats, actual: Floats, groups: Ints) -> Floats:
    """Weights that add up to one, averaged over resampled groups so that no one batch decides them."""
    errors = estimates - actual[:, None]
    errors /= float(np.sqrt(np.sum(errors**2))) or 1.0
    products = np.array(
        [errors[groups == each].T @ errors[groups == each] for each in range(groups.max() + 1)]
    )
    total, ones = np.zeros(errors.shape[1]), np.ones(errors.shape[1])
    for draw in np.random.default_rng(0).integers(len(products), size=(_RESAMPLES, len(products))):
        root = np.linalg.cholesky(products[draw].sum(axis=0) + 1e-12 * np.diag(ones)).T
        weights = nnls(np.vstack([root, ones]), np.append(0 * ones, 1))[0]
        total += weights / weights.sum()
    total[total < 0.01 * total.sum()] = 0
    return total / float(total.sum())
