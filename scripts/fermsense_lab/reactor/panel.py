"""Chooses the experts, their weights and their error models from what the parts said of held-out batches."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.optimize import nnls

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.reactor.experts import Expert, ExpertKind, Familiarity, Part, Scope
from fermsense.analysis.reactor.features import Recipe
from fermsense_lab.learning.scores import rmse
from fermsense_lab.reactor.dataset import MIN_LAB_VALUES
from fermsense_lab.reactor.examples import Examples
from fermsense_lab.reactor.residuals import fit_errors, fit_size

# The parts, in order: age curve, linear model, three LSSVMs, trees, then the linear model without each input.
AGE, LINEAR, LSSVMS, FOREST, SPARES = 0, 1, (2, 3, 4), 5, 6

# By kind of expert: how far inputs may stray, in widths of their range, and age, in longest batches.
_LIMITS: dict[ExpertKind, tuple[float, float]] = {
    "full": (0.5, 1.1),
    "linear": (0.5, 1.1),
    "spare": (0.5, 1.1),
    "clipped": (3.0, 1.1),
    "age": (np.inf, 2.5),
}
_RESAMPLES = 50
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class HeldOut:
    """What parts that never saw an example's batch made of it. `estimates` has a column per part."""

    examples: Examples
    estimates: Floats
    familiar: Familiarity

    def answers(self, experts: list[Expert]) -> Floats:
        """What the whole model would have said, its last expert standing in where none may answer."""
        may = [self.familiar.within(expert.scope) for expert in experts]
        estimates = [expert.estimate(self.estimates) for expert in experts]
        return np.select(may, estimates, estimates[-1])

    def appoint(self, kind: ExpertKind, parts: list[int], inputs: Ints, like: Expert | None = None) -> Expert:
        """The best average of those parts. Its errors are taken to last as those of `like` do, if given."""
        tolerance, oldest = _LIMITS[kind]
        max_age_h = oldest * float(self.examples.age_h.max())
        scope = Scope(parts=np.array(parts), inputs=inputs, tolerance=tolerance, max_age_h=max_age_h)
        rows = self.familiar.within(scope)
        rows = rows if rows.sum() >= MIN_LAB_VALUES else np.ones_like(rows)
        seen, estimates = self.examples[rows], self.estimates[rows][:, parts]
        weights = _blend(estimates, seen.value, seen.groups())
        blended = estimates @ weights
        return Expert(
            kind=kind,
            scope=replace(scope, parts=scope.parts[weights > 0]),
            weights=weights[weights > 0],
            errors=fit_size(seen, blended, like.errors) if like else fit_errors(seen, blended),
        )

    def beats_the_age_curve(self, expert: Expert) -> bool:
        rows = self.familiar.within(expert.scope)
        actual, estimates = self.examples.value[rows], self.estimates[rows]
        return bool(rows.any()) and rmse(actual, expert.estimate(estimates)) < rmse(actual, estimates[:, AGE])


def appoint_all(recipe: Recipe, parts: list[Part], held: HeldOut) -> list[Expert]:
    """In order: everything; no LSSVMs; all but one input; inputs cut off at their limits; age alone."""
    inputs = np.arange(len(recipe.inputs))
    full = held.appoint("full", [AGE, LINEAR, *LSSVMS, FOREST], inputs)
    clipped = held.appoint("clipped", [AGE, LINEAR, FOREST], inputs)
    linear = held.appoint("linear", [AGE, LINEAR, FOREST], inputs, clipped)
    spares = []
    for index, name in enumerate(recipe.inputs):
        unaffected = [at for at in LSSVMS if not np.isin(recipe.columns(name), parts[at].columns).any()]
        members, others = [AGE, SPARES + index, *unaffected], np.delete(inputs, index)
        spare = held.appoint("spare", members, others, full if unaffected else clipped)
        if len(others) and held.beats_the_age_curve(spare):
            spares.append(spare)
    age = [] if recipe.continuous else [held.appoint("age", [AGE], inputs[:0])]
    return [full, linear, *spares, clipped, *age]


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
    total[total < _LEAST_WEIGHT * total.sum()] = 0
    return total / float(total.sum())
