"""`fermsense-lab evaluate`: how an existing model does on new data."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from fermsense.cli.options import model_and_data
from fermsense_lab.cli.options import REPORT_FILE, language_option, save_report

if TYPE_CHECKING:
    from fermsense.analysis.model import Model
    from fermsense.analysis.pit.model import PitModel
    from fermsense.analysis.reactor.model import ReactorModel
    from fermsense.analysis.spectra.model import SpectraModel
    from fermsense.files.model_data import Sources
    from fermsense_lab.report import Report

    Evaluation = tuple[dict[str, float], Report]


@click.command()
@click.option(
    "--report",
    "-o",
    "report_path",
    type=REPORT_FILE,
    default="evaluation.html",
    show_default=True,
    help="The HTML report to write.",
)
@language_option
@model_and_data
def evaluate(model: Model, sources: Sources, report_path: Path, language: str) -> None:
    """Score a model on DATA whose outcomes are known, and write a report.

    Scores mean most on batches or samples that had no part in training.
    """
    from fermsense.files.output import write_csv

    run = {"pit": _pit, "reactor": _reactor, "spectra": _spectra}[model.station]
    scores, report = run(model, sources, language)
    save_report(report_path, report)
    write_csv(sys.stdout, ("score", "value"), scores.items())


def _pit(model: Model, sources: Sources, language: str) -> Evaluation:
    from fermsense.files.pits import read_pit_batches
    from fermsense_lab.pit.evaluate import evaluate

    if sources.batches is None:
        raise click.UsageError(f"give --batches, the table that holds each batch's {model.card.target}")
    records = read_pit_batches(sources.data[0], sources.batches, sources.options, model.card.target)
    return evaluate(cast("PitModel", model), records, language)


def _reactor(model: Model, sources: Sources, language: str) -> Evaluation:
    from fermsense_lab.reactor.evaluate import evaluate

    return evaluate(cast("ReactorModel", model), sources.reactor_runs(model.card, need_target=True), language)


def _spectra(model: Model, sources: Sources, language: str) -> Evaluation:
    from fermsense.files.spectra import read_spectra
    from fermsense_lab.spectra.evaluate import evaluate

    spectra = read_spectra(sources.data, sources.options, model.card.target)
    return evaluate(cast("SpectraModel", model), spectra, language)


COMMANDS = [evaluate]
