"""Trains a soft sensor. Its scores come from repeating the whole fit, search included, without each batch."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.model import Card
from fermsense.analysis.reactor.experts import Expert, Familiarity, Part, strays
from fermsense.analysis.reactor.features import Recipe
from fermsense.analysis.reactor.model import ReactorModel
from fermsense_lab import progress
from fermsense_lab.learning.scores import largest_relative_error, rmse
from fermsense_lab.reactor.dataset import Dataset
from fermsense_lab.reactor.examples import Examples
from fermsense_lab.reactor.forest import fit_forest
from fermsense_lab.reactor.kernels import Fitted, fit_as_published, fit_lssvms
from fermsense_lab.reactor.linear import LinearFits
from fermsense_lab.reactor.panel import AGE, LINEAR, LSSVMS, HeldOut, appoint_all
from fermsense_lab.reactor.recipes import intervals_h

_LEAST_MEMORY_H = 72.0
_LAB_INTERVALS_REMEMBERED = 16
_CHECKS = 8

# Examples to every part, and to the LSSVMs among them with their searches.
Fit = Callable[[Examples], tuple[list[Part], list[Fitted]]]


@dataclass(frozen=True)
class Trained:
    """`held_out` has an estimate of each example by the model itself, "model", and by its rivals."""

    model: ReactorModel
    dataset: Dataset
    held_out: dict[str, Floats]
    lssvms: list[Fitted]


def train(dataset: Dataset, seed: int = 0) -> Trained:
    """The default: LSSVMs on causal features, averaged with trees, a linear model and the age curve."""
    recipe, examples = dataset.recipe, dataset.examples

    def fit(some: Examples) -> tuple[list[Part], list[Fitted]]:
        linear, everything = LinearFits(some), np.arange(len(recipe.terms))
        spares = [linear.part(np.delete(everything, recipe.columns(name))) for name in recipe.inputs]
        kernels, lssvms = fit_lssvms(some, seed)
        age = linear.part(everything[:0])
        return [age, linear.part(everything), *kernels, fit_forest(some, age, seed), *spares], lssvms

    held = _hold_out(fit, recipe, examples, "Training without each batch or block of time in turn")
    parts, lssvms = fit(examples)
    experts = appoint_all(recipe, parts, held)
    paper = _hold_out_paper(dataset, seed)
    estimates = {
        "model": held.answers(experts),
        "lssvm": held.estimates[:, LSSVMS].mean(axis=1),
        "linear": held.estimates[:, LINEAR],
        "paper": paper.estimates[:, 0],
        "ba": paper.estimates[:, 1],
        "age": held.estimates[:, AGE],
    }
    method = "IBA-LSSVM on causal features, averaged with trees, a linear model and the age curve"
    model = _assemble(dataset, recipe, examples, parts, experts, method, estimates["model"])
    return Trained(model, dataset, estimates, lssvms)


def train_as_published(dataset: Dataset, seed: int = 0) -> Trained:
    """The paper's IBA-LSSVM alone, with no fallback."""
    recipe, examples = dataset.paper_recipe, dataset.paper_examples
    held = _hold_out_paper(dataset, seed)
    lssvm = fit_as_published(examples, seed)[0]
    expert = held.appoint("full", [0], np.arange(len(recipe.inputs)))
    estimates = dict(zip(("model", "ba", "age"), held.estimates.T, strict=True))
    model = _assemble(dataset, recipe, examples, [lssvm.part], [expert], "paper", estimates["model"])
    return Trained(model, dataset, estimates, [lssvm])


def _hold_out_paper(dataset: Dataset, seed: int) -> HeldOut:
    def fit(some: Examples) -> tuple[list[Part], list[Fitted]]:
        lssvms = fit_as_published(some, seed)
        return [*(each.part for each in lssvms), LinearFits(some).part(np.arange(0))], lssvms

    return _hold_out(fit, dataset.paper_recipe, dataset.paper_examples, "Scoring the paper's procedure")


def _hold_out(fit: Fit, recipe: Recipe, examples: Examples, description: str) -> HeldOut:
    columns = [recipe.columns(name) for name in recipe.inputs]
    folds, found = examples.folds(), []
    for fold in progress.track(folds, description):
        seen, unseen = examples[~fold], examples[fold]
        parts, _ = fit(seen)
        estimates = np.column_stack([part.estimate(unseen.features) for part in parts])
        novelty = np.column_stack([part.novelty(unseen.features) for part in parts])
        stray = strays(unseen.features[:, :-1], *seen.ranges(), columns)
        # Ages are stretched, so that the final model's limits judge them as this fold's would.
        age_h = unseen.age_h * examples.age_h.max() / (seen.age_h.max() or 1.0)
        found.append((estimates, stray, novelty, age_h))
    order = np.argsort(np.concatenate([np.flatnonzero(fold) for fold in folds]))
    estimates, *familiarity = (np.concatenate(each)[order] for each in zip(*found, strict=True))
    return HeldOut(examples, estimates, Familiarity(*familiarity))


def _assemble(
    dataset: Dataset,
    recipe: Recipe,
    examples: Examples,
    parts: list[Part],
    experts: list[Expert],
    method: str,
    held_out: Floats,
) -> ReactorModel:
    units = dataset.runs[0].units
    scores = {
        "rmse": rmse(examples.value, held_out),
        "largest_relative_error": largest_relative_error(examples.value, held_out),
        "lab_values": float(len(examples)),
        "batches": float(len(set(examples.batch.tolist()))),
    }
    card = Card(
        target=dataset.target,
        unit=units.get(dataset.target, ""),
        inputs=recipe.inputs,
        units={name: units[name] for name in recipe.inputs if name in units},
        method=method,
        scores=scores,
        simulated=any(run.simulated for run in dataset.runs),
    )
    youngest_h, longest_h = float(examples.age_h.min()), max(float(examples.age_h.max()), 0.0)
    lab_interval_h = float(np.median(intervals_h([run.lab.time_h for run in dataset.runs])))
    low, high = examples.ranges()
    return ReactorModel(
        card=card,
        check_inputs=examples.thinned(_CHECKS).features,
        recipe=recipe,
        low=low,
        high=high,
        parts=tuple(parts),
        experts=tuple(experts),
        longest_h=longest_h,
        earliest_h=youngest_h - longest_h / 10 if youngest_h > longest_h / 2 else -np.inf,
        memory_h=max(_LEAST_MEMORY_H, longest_h, _LAB_INTERVALS_REMEMBERED * lab_interval_h),
        least=0.0 if examples.value.min() >= 0 else -np.inf,
    )
