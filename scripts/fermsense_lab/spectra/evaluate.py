"""How an existing model does on new spectra whose truth is known."""

from collections import Counter

import numpy as np

from fermsense.analysis.data import Spectra
from fermsense.analysis.spectra.model import SpectraModel
from fermsense.errors import InputError
from fermsense_lab import progress
from fermsense_lab.report import Report
from fermsense_lab.spectra import sections
from fermsense_lab.spectra.examples import column, listed
from fermsense_lab.spectra.outcome import Outcome


def evaluate(model: SpectraModel, spectra: Spectra, language: str = "en") -> tuple[dict[str, float], Report]:
    """Classes that the model does not know are scored apart, by how many of their spectra it refuses."""
    card = model.card
    values, truths = model.conform(spectra), _truths(model, spectra)
    usable = np.array([truth is not None for truth in truths]) & np.isfinite(values).all(axis=1)
    if not usable.any():
        raise InputError(f"No spectrum is complete and has a value for {card.target}.")
    if not usable.all():
        progress.warn(f"{(~usable).sum()} spectra have missing points or no {card.target}, and are left out.")
    known = usable & [not card.classes or truth in card.classes for truth in truths]
    report = Report((f"Evaluation: {card.target}", f"模型评估：{card.target}"), language, spectra.simulated)
    scores: dict[str, float] = {}
    if known.any():
        rows = np.flatnonzero(known)
        samples = [spectra.samples[row] for row in rows]
        actual = np.array(
            [card.classes.index(str(truths[row])) if card.classes else truths[row] for row in rows], float
        )
        groups = np.unique(samples, return_inverse=True)[1]
        outcome = Outcome.of(model, samples, groups, actual, model.judge(values[known]))
        scores = outcome.scores()
        sections.headline(report, outcome, card, scores)
        sections.answers(report, outcome, card)
        sections.gate(report, outcome)
    if (foreign := usable & ~known).any():
        names = [str(truths[row]) for row in np.flatnonzero(foreign)]
        refused = ~(model.judge(values[foreign]).strangeness <= 1)
        scores["unknown_refused"] = float(refused.mean())
        _unknown_classes(report, Counter(names), Counter(np.array(names)[refused].tolist()))
    report.about(card)
    return scores, report


def _truths(model: SpectraModel, spectra: Spectra) -> list[float | str | None]:
    cells = column(spectra, model.card.target)
    if model.card.classes:
        return [f"{cell:g}" if isinstance(cell, float) else cell for cell in cells]
    if texts := [cell for cell in cells if isinstance(cell, str)]:
        words = listed(sorted(texts, key=lambda text: text[:1].isdigit()), 3)
        raise InputError(f"The model predicts a number, but {model.card.target} holds text: {words}.")
    return cells


def _unknown_classes(report: Report, counts: Counter[str], refused: Counter[str]) -> None:
    report.heading(("Classes that the model does not know", "模型未学过的类别"))
    report.table(
        [("Class", "类别"), ("Spectra", "光谱数"), ("Refused, as they should be", "正确拒识")],
        [(name, count, f"{refused[name] / count:.0%}") for name, count in sorted(counts.items())],
    )
