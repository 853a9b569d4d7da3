"""Chooses the learners whose average becomes a model."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.machines import Kernel
from fermsense.analysis.spectra.model import Member
from fermsense.analysis.spectra.preprocessing import Recipe
from fermsense_lab.learning.calibration import fit_confidence
from fermsense_lab.learning.scores import beats
from fermsense_lab.spectra import recipes
from fermsense_lab.spectra.examples import Examples
from fermsense_lab.spectra.learners import Lssvm, Pls, Svm, Trial

MEMBERS = 16
FOLDS = 5
# Exact leave-one-out costs the cube of the rows. So the search sees a sample of a large set, and
# each member a different, larger one.
SEARCH_ROWS = 200
MEMBER_ROWS = 800
# The best recipes are tried with other kernels too, which must do clearly better to be taken.
SHORTLIST = 6
VARIANT_GAIN = 0.15
# A label says less than a number, so with few samples some narrow range wins by luck. It is doubted.
RANGE_DOUBT = 3
# A learner's weight falls with this power of its error; lighter ones than that are dropped.
SHARPNESS = 4
LIGHTEST = 0.05
# PLS or an SVM gets this share of the average if that cuts the held-out error by so much.
RIVAL_SHARE = 1 / 3
RIVAL_GAIN = 0.03
SVM_GAMMAS: dict[Kernel, float] = {"linear": 1.0, "poly": 0.3, "rbf": 0.1, "sigmoid": 0.05}


@dataclass(frozen=True)
class Choice:
    """Trials with their weights, the best trial of each family, and the examples that judged them."""

    chosen: list[tuple[Trial, float]]
    families: list[Trial]
    examples: Examples

    @property
    def decisions(self) -> Floats:
        decisions: Floats = np.sum([weight * trial.decisions for trial, weight in self.chosen], axis=0)
        return decisions

    def summary(self) -> str:
        """Such as "average of 15 LSSVM, 1 PLS"."""
        if len(self.chosen) == 1:
            return self.chosen[0][0].learner.name
        kinds = Counter(trial.learner.name.split()[0] for trial, _ in self.chosen)
        return "average of " + ", ".join(f"{count} {kind}" for kind, count in kinds.items())

    def members(self, examples: Examples, rng: np.random.Generator) -> list[Member]:
        return [trial.member(examples.thinned(MEMBER_ROWS, rng), weight) for trial, weight in self.chosen]


def search(examples: Examples, rng: np.random.Generator, members: int = MEMBERS) -> Choice:
    """Rank every recipe by LSSVM, average the best, and add PLS or an SVM where that helps."""
    examples = examples.thinned(SEARCH_ROWS, rng)
    trials = _ranked([_tried(Lssvm(each), examples) for each in recipes.every_recipe(len(examples.axis))])
    trials = _ranked([_varied(trial, examples) for trial in trials[:SHORTLIST]] + trials[SHORTLIST:])
    shortlist = [trial.learner.recipe for trial in trials]
    folds = examples.folds(FOLDS, rng)
    pls = _ranked([Pls.tune(recipe, examples, folds) for recipe in shortlist[:2]])[0]
    rivals = [pls, *_best_svms(shortlist[0], examples, folds, (30, 1000), (1,))]
    return _with_best_rival(
        Choice(_weighted(trials[:members]), [trials[0], *rivals], examples), rivals, members
    )


def search_as_published(examples: Examples, rng: np.random.Generator) -> Choice:
    """The best of the four SVM kernels on the whole spectrum."""
    examples = examples.thinned(SEARCH_ROWS, rng)
    recipe, folds = recipes.finest(len(examples.axis), "snv"), examples.folds(FOLDS, rng)
    svms = _best_svms(recipe, examples, folds, (1, 10, 100, 1000, 10_000), (0.2, 1, 5))
    return Choice([(_ranked(svms)[0], 1.0)], svms, examples)


def _tried(learner: Lssvm, examples: Examples) -> Trial:
    trial = learner.trial(examples)
    if not examples.classes:
        return trial
    share = len(examples.axis[learner.recipe.start : learner.recipe.stop]) / len(examples.axis)
    return replace(trial, loss=trial.loss / share ** (RANGE_DOUBT / examples.sample_count**0.5))


def _varied(usual: Trial, examples: Examples) -> Trial:
    recipe = usual.learner.recipe
    variants = [Lssvm(recipe, equalise=False), Lssvm(recipe, gamma=0.0), Lssvm(recipe, gamma=0.2)]
    best = _ranked([_tried(variant, examples) for variant in variants])[0]
    return best if best.loss < usual.loss * (1 - VARIANT_GAIN) else usual


def _best_svms(
    recipe: Recipe, examples: Examples, folds: list[Mask], cs: tuple[float, ...], widths: tuple[float, ...]
) -> list[Trial]:
    """One trial for each kernel. `widths` multiply its usual gamma."""
    best = []
    for kernel, gamma in SVM_GAMMAS.items():
        gammas = [gamma] if kernel == "linear" else [gamma * width for width in widths]
        svms = [Svm(recipe, kernel, c, each) for c in cs for each in gammas]
        best.append(_ranked([svm.trial(examples, folds) for svm in svms])[0])
    return best


def _ranked(trials: list[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda trial: trial.loss)


def _weighted(ranked: list[Trial]) -> list[tuple[Trial, float]]:
    losses = np.maximum([trial.loss for trial in ranked], np.finfo(float).tiny)
    weights = (losses[0] / losses) ** SHARPNESS
    weights = weights[weights >= LIGHTEST]
    return list(zip(ranked, (weights / weights.sum()).tolist(), strict=False))


def _with_best_rival(choice: Choice, rivals: list[Trial], members: int) -> Choice:
    """The choice with a share for one rival, if that lowers the held-out error beyond chance."""
    stay = _weighted([trial for trial, _ in choice.chosen[: members - 1]]) if members > 1 else []
    lighter = [(trial, weight * (1 - RIVAL_SHARE)) for trial, weight in stay]
    blends = [replace(choice, chosen=[*lighter, (rival, RIVAL_SHARE if stay else 1.0)]) for rival in rivals]
    blend = min(blends, key=lambda each: _errors(each).mean())
    before, after = _errors(choice), _errors(blend)
    gains = after.mean() < before.mean() * (1 - RIVAL_GAIN)
    return blend if gains and beats(after, before, choice.examples.groups) else choice


def _errors(choice: Choice) -> Floats:
    """Each row's held-out squared error: of the number, or of the classes' calibrated probabilities."""
    examples, outputs = choice.examples, choice.decisions
    if examples.classes:
        outputs = fit_confidence(outputs, examples.labels, examples.groups).probabilities(outputs)
    errors: Floats = ((outputs - examples.targets) ** 2).sum(axis=1)
    # One more sample counts as wrong, so that a rival cannot win by polishing classes that are all right.
    return errors + (2 / examples.sample_count if examples.classes else 0)
