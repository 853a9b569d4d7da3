"""A user's runs, checked and made ready for training."""

from dataclasses import dataclass, replace

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.data import LabValues, ReactorRun
from fermsense.analysis.reactor.features import Recipe
from fermsense.errors import InputError
from fermsense_lab.reactor.examples import Examples, gather
from fermsense_lab.reactor.ranking import rank_inputs
from fermsense_lab.reactor.recipes import causal_features, choose_inputs, current_readings

MIN_LAB_VALUES = 10
PAPER_INPUTS = 5


@dataclass(frozen=True)
class Dataset:
    """`examples` and `paper_examples` hold the same lab values, as our recipe and the paper's see them."""

    target: str
    runs: list[ReactorRun]
    ranking: dict[str, float]
    recipe: Recipe
    examples: Examples
    paper_recipe: Recipe
    paper_examples: Examples
    # Columns that are no inputs, and why.
    left_out: dict[str, str]
    # Lab values left out: (batch, time, value) if probably mistyped, and a count if the log lacks readings.
    mistyped: list[tuple[str, float, float]]
    unmatched: int


def prepare(runs: list[ReactorRun], target: str, wanted: tuple[str, ...] = ()) -> Dataset:
    """`wanted` names the inputs; without it, all usable columns are, and for the paper the best five."""
    runs = [run for run in runs if len(run.time_h)]
    _require_enough(sum(len(run.lab.value) for run in runs), target)
    names, left_out = choose_inputs(runs, wanted)
    runs, mistyped = _without_mistyped(runs)
    ranking = rank_inputs(runs, names)
    recipe = causal_features(runs, names)
    paper_recipe = current_readings(runs, names if wanted else list(ranking)[:PAPER_INPUTS])

    examples, paper_examples = gather(runs, recipe), gather(runs, paper_recipe)
    unknown = np.isnan(examples.features)
    matched = np.flatnonzero(np.isfinite(np.c_[examples.features, paper_examples.features]).all(axis=1))
    gappiest = max(names, key=lambda name: unknown[:, recipe.columns(name)].any(axis=1).sum())
    advice = f" at times when every input was logged ({gappiest} is missing most; --inputs can leave it out)"
    _require_enough(len(matched), target, advice)
    if np.ptp(examples.value[matched]) == 0:
        raise InputError(f"every value of {target} is the same, so there is nothing to learn")
    return Dataset(
        target=target,
        runs=runs,
        ranking=ranking,
        recipe=recipe,
        examples=examples[matched],
        paper_recipe=paper_recipe,
        paper_examples=paper_examples[matched],
        left_out=left_out,
        mistyped=mistyped,
        unmatched=len(examples) - len(matched),
    )


def _require_enough(count: int, target: str, qualifier: str = "") -> None:
    if count < MIN_LAB_VALUES:
        raise InputError(
            f"training needs {MIN_LAB_VALUES} values of {target}{qualifier}, and there are {count}"
        )


def _without_mistyped(runs: list[ReactorRun]) -> tuple[list[ReactorRun], list[tuple[str, float, float]]]:
    values = np.concatenate([run.lab.value for run in runs])
    spread = float(np.subtract(*np.quantile(values, [0.9, 0.1], method="nearest")))
    far = max(10 * float(np.median(np.abs(np.diff(values)))), spread / 2) or np.inf
    huge = 5 * float(np.quantile(np.abs(values), 0.95, method="lower")) or np.inf
    kept, mistyped = [], []
    for run in runs:
        wrong = _leaps(run.lab.value, far, huge)
        mistyped += [
            (run.name, float(run.lab.time_h[at]), float(run.lab.value[at])) for at in wrong.nonzero()[0]
        ]
        kept.append(replace(run, lab=LabValues(run.lab.time_h[~wrong], run.lab.value[~wrong])))
    return kept, mistyped


def _leaps(values: Floats, far: float, huge: float) -> Mask:
    """Values far from both neighbours while those agree, as a slipped decimal point leaves them."""
    leaps = np.zeros(len(values), bool)
    if len(values) > 2:
        before, middle, after = values[:-2], values[1:-1], values[2:]
        leap = np.abs(middle - np.clip(middle, np.minimum(before, after), np.maximum(before, after)))
        leaps[1:-1] = leap > np.maximum(far, 3 * np.abs(after - before))
        # With one neighbour only, a value must also dwarf nearly all others.
        leaps[[0, -1]] = np.abs(values[[0, -1]]) > np.maximum(huge, 5 * np.abs(values[[1, -2]]))
    return leaps
