"""`fermsense predict`: a model's answers for a file."""

import sys
from collections import Counter
from typing import TYPE_CHECKING

import click

from fermsense.cli.options import model_and_data

if TYPE_CHECKING:
    from fermsense.analysis.model import Model
    from fermsense.files.model_data import Sources
    from fermsense.files.predictions import Predictions

_REASONS_SHOWN = 5


@click.command()
@click.option("--unchecked", is_flag=True, help="Fill in a prediction even where the status is 'outside'.")
@model_and_data
def predict(model: "Model", sources: "Sources", unchecked: bool) -> None:
    """Answer for each pit batch, reactor row or spectrum in DATA.

    The status is ok, fallback (a simpler model answered), outside (unlike the training data) or
    too_little_data. The last two have no prediction. A class comes with its confidence, and a number with
    its 90 % interval.
    """
    from fermsense.files.output import write_csv
    from fermsense.files.predictions import predict_files

    predictions = predict_files(model, sources, unchecked)
    fields = ("prediction", "status", *(("confidence",) if model.card.classes else ("low", "high")))
    write_csv(
        sys.stdout,
        (*predictions.key_columns, *fields),
        ((*key, *(getattr(result, field) for field in fields)) for key, result in predictions.rows),
    )
    if model.card.classes:
        click.echo(f"The model chooses among {', '.join(model.card.classes)}.", err=True)
    _explain(predictions)


def _explain(predictions: "Predictions") -> None:
    """Say why rows are not `ok`: a line for each of the first few reasons."""
    from fermsense.files.names import listing

    totals = Counter(result.status for _, result in predictions.rows)
    reasons: dict[tuple[str, str], list[str]] = {}
    for key, result in predictions.rows:
        if result.status != "ok":
            where = f"{key[0]} at {key[1]:g}" if len(key) > 1 else str(key[0])
            reasons.setdefault((result.status, result.reason), []).append(where)
    shown: Counter[str] = Counter()
    for (status, reason), rows in reasons.items():
        shown[status] += 1
        if shown[status] <= _REASONS_SHOWN:
            click.echo(f"{listing(rows, 3)}: {status}" + (f" ({reason})" if reason else ""), err=True)
    if reasons:
        click.echo("In all: " + ", ".join(f"{count} {status}" for status, count in totals.items()), err=True)


COMMANDS = [predict]
