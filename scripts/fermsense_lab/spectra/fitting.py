"""From examples to a model, and the whole of that again with samples or classes held out."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from fermsense.analysis.arrays import Floats
from fermsense.analysis.model import Card
from fermsense.analysis.spectra.axis import span
from fermsense.analysis.spectra.model import SpectraModel, Verdicts
from fermsense_lab import progress
from fermsense_lab.learning.calibration import fit_confidence, half_width
from fermsense_lab.spectra.examples import Examples
from fermsense_lab.spectra.gates import ACCEPT, fit_gates
from fermsense_lab.spectra.outcome import Outcome
from fermsense_lab.spectra.outliers import Outlier, find_outliers, kept
from fermsense_lab.spectra.search import MEMBERS, Choice, search, search_as_published

FOLDS = 5
CHECKS = 3
# Leaving each class out takes a model per class, so those learn from no more rows than this.
STRANGER_ROWS = 300


@dataclass(frozen=True)
class Settings:
    method: str = "default"
    members: int = MEMBERS
    accept: float = ACCEPT
    seed: int = 0


@dataclass(frozen=True)
class Stranger:
    """What a model that never saw a class makes of it."""

    name: str
    refused: float
    taken_for: str | None


@dataclass(frozen=True)
class Trained:
    """A model with the evidence for it. `examples` are `given` less the outliers."""

    model: SpectraModel
    choice: Choice | None
    given: Examples
    outliers: list[Outlier]
    examples: Examples
    held_out: Outcome
    strangers: list[Stranger]


def train(given: Examples, settings: Settings) -> Trained:
    """Scores, confidence and intervals come from folds that the search itself never saw."""
    outliers, examples = screen(given, settings)
    with progress.stage("Searching preprocessing and machines"):
        model, choice = fit(examples, settings)
    verdicts = _cross_validate(examples, settings)
    model = calibrated(model, verdicts.decisions, examples)
    held_out = Outcome.of(model, examples.samples, examples.groups, examples.y, verdicts)
    labels = range(len(examples.classes)) if len(examples.classes) > 1 else []
    left_out = progress.track(labels, "Leaving each class out") if labels else labels
    strangers = [stranger(examples, label, settings) for label in left_out]
    scores = held_out.scores()
    scores.pop("coverage", None)  # these very errors set the interval
    if strangers:
        scores["left_out_refused"] = float(np.mean([each.refused for each in strangers]))
    model = structs.replace(model, card=structs.replace(model.card, scores=scores))
    return Trained(model, choice, given, outliers, examples, held_out, strangers)


def screen(given: Examples, settings: Settings) -> tuple[list[Outlier], Examples]:
    """The outliers, and the examples without them."""
    outliers = find_outliers(given, np.random.default_rng(settings.seed))
    return outliers, given.take(kept(given, outliers))


def fit(examples: Examples, settings: Settings) -> tuple[SpectraModel, Choice | None]:
    """A model that still lacks its confidence or interval. One class leaves nothing to choose."""
    rng = np.random.default_rng(settings.seed)
    choice = None
    if len(examples.classes) != 1:
        paper = settings.method == "paper"
        choice = search_as_published(examples, rng) if paper else search(examples, rng, settings.members)
    card = Card(
        target=examples.target,
        classes=examples.classes,
        inputs=(span(examples.axis, examples.x_unit),),
        method=choice.summary() if choice else "gate only",
    )
    model = SpectraModel(
        card=card,
        check_inputs=examples.thinned(CHECKS, rng).values,
        axis=examples.axis,
        x_unit=examples.x_unit,
        y_unit=examples.y_unit,
        members=choice.members(examples, rng) if choice else [],
        gates=fit_gates(examples, rng, choice, settings.accept),
    )
    return model, choice


def stranger(examples: Examples, label: int, settings: Settings) -> Stranger:
    rng = np.random.default_rng(settings.seed)
    model, _ = fit(examples.without_class(label).thinned(STRANGER_ROWS, rng), settings)
    verdicts = model.judge(examples.values[examples.labels == label])
    passed = verdicts.chosen[verdicts.strangeness <= 1]
    taken_for = model.card.classes[np.bincount(passed).argmax()] if len(passed) else None
    return Stranger(examples.classes[label], 1 - len(passed) / len(verdicts.chosen), taken_for)


def _cross_validate(examples: Examples, settings: Settings) -> Verdicts:
    folds = examples.folds(FOLDS, np.random.default_rng(settings.seed))
    parts = [
        fit(examples.take(~fold), settings)[0].judge(examples.values[fold])
        for fold in progress.track(folds, "Repeating the search with samples held out")
    ]
    order = np.concatenate([np.flatnonzero(fold) for fold in folds]).argsort()
    return Verdicts._make(np.concatenate(field)[order] for field in zip(*parts, strict=True))


def calibrated(model: SpectraModel, decisions: Floats, examples: Examples) -> SpectraModel:
    if len(examples.classes) > 1:
        return structs.replace(model, confidence=fit_confidence(decisions, examples.labels, examples.groups))
    return (
        model
        if examples.classes
        else structs.replace(model, half_width=half_width(decisions[:, 0] - examples.y))
    )
