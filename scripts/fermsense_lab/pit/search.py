"""The default method: tune SVM and LSSVM candidates on the given rows, and average the best three."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.svm import SVC, SVR

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.calibration import pair_signs
from fermsense.analysis.machines import Average, KernelMachine, LinearMachine, Machine
from fermsense_lab.learning.calibration import fit_confidence
from fermsense_lab.learning.export import standardisation, to_machine
from fermsense_lab.learning.held_out import LSSVMPath, held_out_decisions
from fermsense_lab.learning.lssvm import pair_targets
from fermsense_lab.learning.widths import learn_relevance
from fermsense_lab.pit.kernels import GS, MOST_VECTORS, Space
from fermsense_lab.pit.scale import places
from fermsense_lab.pit.targets import Target

# RBF gammas, times the number of inputs.
GAMMAS = (0.01, 0.05, 0.3)
COSTS = (3.0, 30.0)
SVM_FOLDS = 3
MEMBERS = 3
TAME_DEVIATIONS = 3.0

Plain = KernelMachine | LinearMachine


@dataclass(frozen=True)
class Fitted:
    machine: Machine
    name: str


@dataclass(frozen=True)
class Candidate:
    """Its decisions on rows that it had not seen, and how to train it on all rows."""

    name: str
    held_out: Floats
    build: Callable[[], Plain]

    def mapped(self, slopes: Floats, offsets: Floats) -> "Candidate":
        """The same candidate, deciding `slopes * decisions + offsets`."""

        def build() -> Plain:
            machine = self.build()
            return structs.replace(
                machine, weights=machine.weights * slopes, bias=machine.bias * slopes + offsets
            )

        return Candidate(self.name, self.held_out * slopes + offsets, build)


def search(x: Floats, outcomes: Floats, target: Target) -> Fitted:
    """Above `MOST_VECTORS` rows, choices are made on an even sample, so time grows no faster than rows."""
    sample = _sample(outcomes)
    if target.numeric:
        best = _best_for_numbers(x, outcomes, sample)
        if target.cuts:
            best = [_cut_at(candidate, target.cuts) for candidate in best]
    else:
        best = _best_for_grades(x, target.labels(outcomes), target.ordered, sample)
    machine = Average(members=tuple(each.build() for each in best), weights=np.full(len(best), 1 / len(best)))
    return Fitted(machine, " + ".join(each.name for each in best))


def _sample(outcomes: Floats) -> Ints:
    """Rows from every level of the outcome, and at least a few of even the rarest grade."""
    order = np.argsort(outcomes, kind="stable")
    places = np.linspace(0, len(order) - 1, min(len(order), MOST_VECTORS)).round().astype(np.int64)
    firsts = np.unique(outcomes[order], return_index=True)[1]
    if len(firsts) < MOST_VECTORS / 10:
        places = np.union1d(places, (firsts[:, None] + np.arange(SVM_FOLDS)).clip(max=len(order) - 1))
    return np.sort(order[places])


def _spaces(x: Floats, y: Floats, sample: Ints) -> list[list[Space]]:
    """Families of kernels; each family's best becomes a candidate."""
    centre, scale = standardisation(x)
    # An input with wild values counts for less, or its next wild value would carry the answer away.
    scale = scale * np.maximum(np.abs(x - centre).max(axis=0) / (TAME_DEVIATIONS * scale), 1) ** 2
    even = scale * x.shape[1] ** 0.5
    relevance = learn_relevance((x[sample] - centre) / scale, y[sample], np.zeros((len(sample),) * 2))
    return [
        [Space("linear", "linear", centre, even)],
        [Space("RBF", "rbf", centre, even, gamma) for gamma in GAMMAS],
        [Space("RBF with a width per input", "rbf", centre, scale / relevance.weights, 0.5)],
    ]


def _best_for_numbers(x: Floats, y: Floats, sample: Ints) -> list[Candidate]:
    def loss(candidate: Candidate) -> float:
        """Not squared, or a few mishaps would decide for all batches."""
        return float(np.abs(candidate.held_out[:, 0] - y[sample]).mean())

    families = _spaces(x, y, sample)
    candidates = [
        min((_regression(space, x, y, sample) for space in family), key=loss) for family in families
    ]
    if len(sample) == len(x):
        middle, spread = np.array([y.mean()]), np.array([y.std() or 1.0])
        svms = _svms(SVR, families[1][1], x, (y - middle) / spread)
        candidates.append(min((svm.mapped(spread, middle) for svm in svms), key=loss))
    return sorted(candidates, key=loss)[:MEMBERS]


def _best_for_grades(x: Floats, labels: Ints, ordered: bool, sample: Ints) -> list[Candidate]:
    """Grades usually lie along one scale, so regressions on it compete with classifiers."""
    known = labels[sample]
    placed = places(x, labels, ordered, sample)

    def calibrated(candidate: Candidate) -> tuple[float, Candidate]:
        confidence = fit_confidence(candidate.held_out, known)
        right = confidence.probabilities(candidate.held_out)[np.arange(len(known)), known]
        return -float(np.log(right).mean()), candidate.mapped(np.array([confidence.slope]), np.zeros(1))

    def best(rivals: Iterator[Candidate]) -> tuple[float, Candidate]:
        return min(map(calibrated, rivals), key=lambda scored: scored[0])

    families = _spaces(x, placed, sample)
    scored = []
    for family in families:
        regressions = (_regression(space, x, placed, sample) for space in family)
        closest = min(regressions, key=lambda each: float(np.var(each.held_out[:, 0] - placed[sample])))
        scored.append(calibrated(_graded(closest, known)))
        scored.append(best(_classifier(space, x, labels, sample) for space in family))
    if len(sample) == len(x):
        scored.append(best(_svms(SVC, families[1][1], x, labels)))
    return [candidate for _, candidate in sorted(scored, key=lambda each: each[0])[:MEMBERS]]


def _regression(space: Space, x: Floats, y: Floats, sample: Ints) -> Candidate:
    residuals = LSSVMPath(space.gram(x[sample])).residuals(y[sample], GS)
    best = int(np.abs(residuals).mean(axis=1).argmin())
    held_out = (y[sample] - residuals[best])[:, None]
    return Candidate(f"LSSVM ({space.name})", held_out, lambda: space.lssvm(x, y[:, None], GS[best], sample))


def _classifier(space: Space, x: Floats, labels: Ints, sample: Ints) -> Candidate:
    pairs = pair_targets(labels, int(labels.max()) + 1)
    decisions = held_out_decisions(space.gram(x[sample]), labels[sample], GS)
    hinges = np.maximum(1 - decisions * pairs[sample], 0) * np.abs(pairs[sample])
    best = int(np.square(hinges).sum(axis=(1, 2)).argmin())
    wanted = np.where(pairs == 0, np.nan, pairs)
    return Candidate(
        f"LSSVM for each pair of grades ({space.name})",
        decisions[best],
        lambda: space.lssvm(x, wanted, GS[best], sample),
    )


def _svms(kind: Any, space: Space, x: Floats, y: Floats | Ints) -> Iterator[Candidate]:
    z = space.standardise(x)
    splitter = (
        StratifiedKFold(min(SVM_FOLDS, np.bincount(y).min()))
        if kind is SVC
        else KFold(SVM_FOLDS, shuffle=True, random_state=0)
    )
    for cost in COSTS:

        def train(rows: Ints | slice = slice(None), cost: float = cost) -> Plain:
            return to_machine(
                kind(C=cost, gamma=space.gamma).fit(z[rows], y[rows]), space.centre, space.scale
            )

        folds = list(splitter.split(z, y))
        held_out = np.vstack([train(seen).decide(x[unseen]) for seen, unseen in folds])
        yield Candidate(
            "SVM (RBF)", held_out[np.argsort(np.concatenate([unseen for _, unseen in folds]))], train
        )


def _cut_at(regression: Candidate, cuts: tuple[float, ...]) -> Candidate:
    """A pair's decision is how far the number lies below each of the cuts between the two grades."""
    signs = pair_signs(len(cuts) * (len(cuts) + 1) // 2)
    return regression.mapped(signs @ np.arange(len(cuts) + 1), -signs @ np.cumsum([0, *cuts]))


def _graded(regression: Candidate, labels: Ints) -> Candidate:
    """Learns where on the regression's scale each grade lies."""
    # Stretching the input weakens the penalty a hundredfold; scikit-learn 1.10 renames the setting for it.
    stretch = 10.0
    logistic = LogisticRegression(max_iter=500).fit(stretch * regression.held_out, labels)
    slopes, offsets = stretch * logistic.coef_[:, 0], logistic.intercept_
    if len(slopes) == 1:
        return regression.mapped(-slopes, -offsets)
    signs = pair_signs(len(slopes) * (len(slopes) - 1) // 2)
    return regression.mapped(signs @ slopes, signs @ offsets)
