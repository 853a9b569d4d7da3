"""`fermsense-lab train spectra`, `cluster`, `transfer` and `simulate spectra`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fermsense.cli.options import DATA_PATH, table_options
from fermsense_lab.cli.groups import train
from fermsense_lab.cli.options import (
    REPORT_FILE,
    Destination,
    Training,
    language_option,
    save_report,
    seed_option,
    split_names,
    training_options,
)
from fermsense_lab.cli.simulate import simulate

if TYPE_CHECKING:
    from fermsense.files.options import TableOptions
    from fermsense_lab.spectra.fitting import Trained


@train.command("spectra")
@click.argument("data", nargs=-1, required=True, type=DATA_PATH)
@click.option("--unit", default="", help="The unit to show beside a predicted number, such as %.")
@click.option(
    "--members",
    type=click.IntRange(1, 32),
    default=16,
    show_default=True,
    help="The most machines to average. Fewer make a smaller file and, as a rule, larger errors.",
)
@click.option(
    "--accept",
    type=click.FloatRange(0.8, 0.999),
    default=0.96,
    show_default=True,
    help="The least share of good samples that the gate should pass. Lower refuses more look-alikes.",
)
@training_options
@table_options
def train_spectra(
    data: tuple[Path, ...], unit: str, members: int, accept: float, training: Training, options: TableOptions
) -> None:
    """Learn to name a material, or to measure a constituent, from spectra.

    Text in the target column trains a classifier, and numbers a regression. --inputs takes ranges of the
    axis, such as 950-1650.
    """
    from msgspec import structs

    from fermsense.files.spectra import read_spectra
    from fermsense_lab import progress
    from fermsense_lab.spectra import fitting
    from fermsense_lab.spectra.examples import examples_of, prepared
    from fermsense_lab.spectra.report import training_report

    spectra = prepared(read_spectra(data, options, training.target), training.inputs, progress.warn)
    examples = examples_of(spectra, training.target, progress.warn)
    trained = fitting.train(examples, fitting.Settings(training.method, members, accept, training.seed))
    trained.model.card = structs.replace(trained.model.card, unit=unit, simulated=spectra.simulated)
    training.save(trained.model, training_report(trained, training.language, training.seed), data)
    _summarise(trained)


def _summarise(trained: Trained) -> None:
    from fermsense_lab import progress
    from fermsense_lab.spectra.examples import listed
    from fermsense_lab.spectra.report import cautions, outlier_rows

    model = trained.model
    progress.say(f"Inputs: {len(model.axis)} points, {model.card.inputs[0]}. Method: {model.card.method}.")
    if trained.outliers:
        named = [
            f"{sample} (odd spectrum)"
            if expected is None
            else f"{sample} ({recorded}, but looks like {_short(expected)})"
            for sample, recorded, expected in outlier_rows(trained)
        ]
        progress.warn(f"Outliers were left out: {listed(named)}.")
    for english, _ in cautions(trained):
        progress.warn(english)
    _print_scores(model.card.scores)


def _short(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.4g}"


def _print_scores(scores: dict[str, float]) -> None:
    from fermsense.files.output import write_csv

    write_csv(
        sys.stdout, ("score", "value"), ((name, float(f"{value:.5g}")) for name, value in scores.items())
    )


@click.command()
@click.argument("data", nargs=-1, required=True, type=DATA_PATH)
@click.option(
    "--clusters", "count", type=click.IntRange(1, 50), help="How many.  [default: the clearest number]"
)
@click.option("--label", metavar="COLUMN", help="Compare the clusters with this column.")
@click.option(
    "--inputs", multiple=True, callback=split_names, metavar="LOW-HIGH,...", help="Use only these ranges."
)
@click.option(
    "--report", "-o", type=REPORT_FILE, default="clusters.html", show_default=True, help="The HTML report."
)
@language_option
@table_options
def cluster(
    data: tuple[Path, ...],
    count: int | None,
    label: str | None,
    inputs: tuple[str, ...],
    report: Path,
    language: str,
    options: TableOptions,
) -> None:
    """Group spectra by likeness, with a dendrogram and a PCA plot. They need no labels."""
    from fermsense.files.output import write_csv
    from fermsense.files.spectra import read_spectra
    from fermsense_lab import progress
    from fermsense_lab.spectra import clusters
    from fermsense_lab.spectra.examples import prepared
    from fermsense_lab.spectra.report import cluster_report

    spectra = prepared(read_spectra(data, options, label), inputs, progress.warn)
    clustering = clusters.cluster(spectra.values, spectra.samples)
    found = clustering.cut(count or clustering.clearest_count())
    cells = [spectra.columns[label][row] for row in clustering.rows] if label else []
    labels = ["" if cell is None else _short(cell) for cell in cells]
    save_report(report, cluster_report(spectra, clustering, found, labels, language))
    rows = zip(
        clustering.samples, (found + 1).tolist(), *clustering.scores[:, :2].round(6).T.tolist(), strict=True
    )
    write_csv(sys.stdout, ("sample", "cluster", "pc1", "pc2"), rows)


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("standards", nargs=-1, required=True, type=DATA_PATH)
@click.option(
    "--first", type=DATA_PATH, help="The same samples, scanned on the instrument that MODEL was trained on."
)
@click.option(
    "-o", "--output", required=True, type=Destination(".npz"), help="The model for the new instrument."
)
@click.option("--report", type=REPORT_FILE, help="The HTML report to write.  [default: beside the model]")
@language_option
@table_options
def transfer(
    model_path: Path,
    standards: tuple[Path, ...],
    first: Path | None,
    output: Path,
    report: Path | None,
    language: str,
    options: TableOptions,
) -> None:
    """Move MODEL to a second instrument, from about ten STANDARDS scanned on that.

    Give their scans on the first instrument with --first. Without those, STANDARDS must hold lab values.
    """
    from msgspec import structs

    from fermsense import model_files
    from fermsense.analysis.spectra.model import SpectraModel
    from fermsense.files.spectra import read_spectra
    from fermsense_lab import progress
    from fermsense_lab.spectra import transfer as transferring
    from fermsense_lab.spectra.report import transfer_report

    report = report or output.with_suffix(".html")
    if len({path.resolve() for path in (model_path, output, report)}) < 3:
        raise click.UsageError("the new model and its report each need a name of their own")
    if model_path.suffix == ".tflite":
        raise click.UsageError("transfer the .npz model, and export the result")
    model = model_files.load(model_path, SpectraModel)
    if model.card.classes and not first:
        raise click.UsageError("a classifier needs --first, the standards' scans on the first instrument")
    new = read_spectra(standards, options, None if first else model.card.target)
    paired = transferring.standards_of(
        model, new, read_spectra(first, options) if first else None, progress.warn
    )
    moved = transferring.transfer(model, paired)
    moved.model.card = structs.replace(moved.model.card, simulated=model.card.simulated or new.simulated)
    output.parent.mkdir(parents=True, exist_ok=True)
    saved, page = model_files.save(output, moved.model), transfer_report(moved, language)
    progress.say(
        f"Wrote the model {output} (id {saved.card.id}). Correction: {moved.chosen.correction.name[0]}."
    )
    page.about(saved.card)
    save_report(report, page)
    if moved.gate_widening > 2:
        progress.warn(
            f"The gate is now {moved.gate_widening:.1f} times as wide, and will refuse fewer look-alikes."
        )
    before, after = moved.attempts[0].error, moved.chosen.error
    _print_scores({"error_before": before, "error_after": after, "gate_widening": moved.gate_widening})


@simulate.command("spectra")
@click.argument(
    "kinds", nargs=-1, required=True, type=click.Choice(["mash", "potato", "corn", "cassava", "foreign"])
)
@click.option("--samples", type=click.IntRange(1, 20_000), default=100, show_default=True)
@click.option(
    "--repacks", type=click.IntRange(1, 10), default=1, show_default=True, help="Scans of each sample."
)
@seed_option
def simulate_spectra(kinds: tuple[str, ...], samples: int, repacks: int, seed: int) -> None:
    """Print a table of spectra: of powders with their `kind`, or of mash with its lab values."""
    import numpy as np

    from fermsense.files.spectra_output import write_spectra
    from fermsense_lab.spectra.simulate import mashes, starches

    if "mash" in kinds and len(kinds) > 1:
        raise click.UsageError("mash has other columns than the powders; simulate it by itself")
    rng = np.random.default_rng(seed)
    write_spectra(
        sys.stdout,
        [mashes(samples, repacks, rng) if "mash" in kinds else starches(kinds, samples, repacks, rng)],
    )


COMMANDS = [cluster, transfer]
