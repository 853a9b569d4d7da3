"""Scores from batches that took no part in any choice: the whole method is rerun without them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.machines import Machine
from fermsense.analysis.pit.imputation import Imputer
from fermsense_lab.learning import scores
from fermsense_lab.learning.export import standardisation
from fermsense_lab.pit.search import Fitted
from fermsense_lab.pit.targets import Target

FOLDS = 5
LATEST_SHARE = 0.2
IMPUTER_ROUNDS = 3
SHUFFLES = 3

Method = Callable[[Floats, Floats, Target], Fitted]
Split = tuple[Ints, Ints]


@dataclass(frozen=True)
class Scored:
    """Numbers, or indices of classes, for the same batches: true and predicted."""

    target: Target
    actual: Floats
    predicted: Floats

    @cached_property
    def score(self) -> scores.Estimate:
        return self.target.score(self.actual, self.predicted)

    @cached_property
    def guessed(self) -> Floats:
        """The best answer that ignores the batch: these batches' own commonest grade, or their mean."""
        best = np.bincount(self.actual.astype(int)).argmax() if self.target.classes else self.actual.mean()
        return np.full(len(self.actual), float(best))

    @cached_property
    def guess_score(self) -> scores.Estimate:
        return self.target.score(self.actual, self.guessed)

    @cached_property
    def beats_guessing(self) -> bool:
        ours, guess = (self.target.losses(self.actual, each) for each in (self.predicted, self.guessed))
        return scores.beats(ours, guess)


@dataclass(frozen=True)
class Trial:
    """A machine, and completed rows that it has not seen."""

    machine: Machine
    x: Floats
    outcomes: Floats

    def decisions(self) -> Floats:
        return self.machine.decide(self.x)


def fit_imputer(x: Floats) -> Imputer:
    """Alternates between filling gaps and measuring how the inputs vary together."""
    missing = np.isnan(x)
    filled = np.where(missing, np.nansum(x, axis=0) / np.maximum((~missing).sum(axis=0), 1), x)
    # The fewer the batches, the less their correlations are to be trusted.
    shrinkage = 0.001 + 0.01 * x.shape[1] / len(x)
    for remaining in reversed(range(IMPUTER_ROUNDS if missing.any() else 1)):
        mean, scale = standardisation(filled)
        imputer = Imputer(mean, (filled - mean).T @ (filled - mean) / len(x) + np.diag(shrinkage * scale**2))
        if remaining:
            filled = complete(imputer, x)
    return imputer


def complete(imputer: Imputer, x: Floats) -> Floats:
    return np.array([imputer.complete(row)[0] for row in x])


def folds(target: Target, outcomes: Floats, count: int, seed: int) -> list[Split]:
    """Every fold leaves each grade to learn from."""
    if not target.classes:
        return list(KFold(count, shuffle=True, random_state=seed).split(outcomes))
    labels = target.labels(outcomes)
    count = min(count, np.bincount(labels).min())
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels))


def latest(target: Target, outcomes: Floats) -> list[Split]:
    """The newest batches against all before them; nothing if those before lack a grade."""
    earlier, newest = np.split(np.arange(len(outcomes)), [round((1 - LATEST_SHARE) * len(outcomes))])
    return [(earlier, newest)] if target.learnable(outcomes[earlier], 3) else []


def trials(
    method: Method, x: Floats, outcomes: Floats, target: Target, splits: Sequence[Split]
) -> Iterator[Trial]:
    for seen, unseen in splits:
        rows = complete(fit_imputer(x[seen]), x)
        machine = method(rows[seen], outcomes[seen], target).machine
        yield Trial(machine, rows[unseen], outcomes[unseen])


def scored(target: Target, done: Sequence[Trial]) -> Scored:
    return Scored(
        target,
        target.actual(np.concatenate([trial.outcomes for trial in done])),
        target.predicted(np.vstack([trial.decisions() for trial in done])),
    )


def importance(target: Target, done: Sequence[Trial], groups: Sequence[str], seed: int) -> dict[str, float]:
    """How much worse the score gets when a group of inputs is shuffled. `groups` names each input's."""
    rng = np.random.default_rng(seed)

    def error(columns: list[bool]) -> float:
        losses = []
        for trial in [*done] * SHUFFLES:
            predicted = target.predicted(
                trial.machine.decide(np.where(columns, rng.permutation(trial.x), trial.x))
            )
            losses.append(target.losses(target.actual(trial.outcomes), predicted))
        mean = float(np.concatenate(losses).mean())
        return 100 * mean if target.classes else mean**0.5

    intact = error([False] * len(groups))
    worse = {name: error([group == name for group in groups]) - intact for name in dict.fromkeys(groups)}
    return dict(sorted(worse.items(), key=lambda item: -item[1]))
