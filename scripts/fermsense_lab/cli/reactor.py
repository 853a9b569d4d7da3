"""`fermsense-lab train reactor` and `simulate reactor`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fermsense.cli.options import DATA_PATH, table_options
from fermsense_lab.cli.groups import train
from fermsense_lab.cli.options import Training, seed_option, training_options
from fermsense_lab.cli.simulate import simulate

if TYPE_CHECKING:
    from fermsense.files.options import TableOptions


@train.command("reactor")
@click.argument("data", type=DATA_PATH)
@click.option("--lab", type=DATA_PATH, help="The lab sheet, if it is a table of its own.")
@training_options
@table_options
def train_reactor(data: Path, lab: Path | None, training: Training, options: "TableOptions") -> None:
    """Train a soft sensor on a reactor's log and lab values.

    DATA has the columns batch, time_h and the inputs. Its target is empty where there is no lab sample.
    A table with one batch is taken as a continuous run. Prints the held-out scores.
    """
    import sys

    from fermsense.errors import InputError
    from fermsense.files.output import write_csv
    from fermsense.files.reactors import read_reactor_runs
    from fermsense_lab import progress
    from fermsense_lab.learning.scores import largest_relative_error, rmse
    from fermsense_lab.reactor import report
    from fermsense_lab.reactor import training as methods
    from fermsense_lab.reactor.dataset import prepare

    runs = read_reactor_runs(data, lab, training.target, options, inputs=training.inputs)
    try:
        dataset = prepare(runs, training.target, training.inputs)
    except InputError as error:
        raise InputError(f"{data}: {error}") from error
    ranking = ", ".join(f"{name} {degree:+.2f}" for name, degree in dataset.ranking.items())
    progress.say(f"By consistent correlation degree: {ranking}.")
    for flaw in dict.fromkeys(dataset.left_out.values()):
        names = (name for name, its_flaw in dataset.left_out.items() if its_flaw == flaw)
        progress.say(f"Not used ({flaw}): {', '.join(names)}.")

    method = methods.train_as_published if training.method == "paper" else methods.train
    trained = method(dataset, training.seed)
    progress.say(f"Inputs: {', '.join(trained.model.card.inputs)}.")
    for caution, _ in report.cautions(trained):
        progress.warn(caution)
    training.save(trained.model, report.training_report(trained, training.language), [data, lab])
    actual, names_of = dataset.examples.value, report.method_names(trained)
    rows = (
        (names_of[key][0], float(f"{rmse(actual, each):.4g}"), round(largest_relative_error(actual, each), 3))
        for key, each in trained.held_out.items()
    )
    write_csv(sys.stdout, ("method", "rmse", "largest_relative_error"), rows)


@simulate.command("reactor")
@click.option("--batches", type=click.IntRange(1, 1000), default=12, show_default=True, help="How many.")
@click.option(
    "--every", type=click.IntRange(1, 120), default=10, show_default=True, help="Minutes between readings."
)
@seed_option
def simulate_reactor(batches: int, every: int, seed: int) -> None:
    """Print the log and lab values of simulated 48-hour batches of photosynthetic bacteria."""
    import sys

    from fermsense.files.output import write_csv
    from fermsense_lab.reactor.simulated import HEADER, rows

    write_csv(sys.stdout, HEADER, rows(range(seed, seed + batches), every))
