"""`fermsense clean` and `fermsense describe`: a logger's curves, with no model and no daemon."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fermsense.cli.options import DATA_PATH, table_options
from fermsense.errors import InputError

if TYPE_CHECKING:
    from fermsense.analysis.data import Series
    from fermsense.analysis.pit.cleaning import Cleaned
    from fermsense.files.options import TableOptions

batches_option = click.option(
    "--batches", type=DATA_PATH, help="The batches table, whose dates cut a continuous log into batches."
)


@click.command()
@click.argument("curves", type=DATA_PATH)
@batches_option
@table_options
def clean(curves: Path, batches: Path | None, options: TableOptions) -> None:
    """Give each reading its cleaned temperature, and mark the false ones."""
    import numpy as np

    from fermsense.analysis.pit.cleaning import judge_readings
    from fermsense.files.output import write_csv

    names: list[tuple[str, str]] = []
    parts, positions = [], []
    for batch, probe, series, curve in _cleaned(curves, batches, options):
        assert series.order is not None
        cleaned, outlier = judge_readings(series, curve)
        sources = np.full(len(cleaned), len(names))
        columns = [sources, series.time_h, series.temperature, cleaned.round(4), outlier]
        parts.append(np.rec.fromarrays(columns))
        positions.append(series.order)
        names.append((batch, probe))
    header = ["batch", "time_h", "temperature", "cleaned", "outlier"]
    header += ["probe"] * any(probe for _, probe in names)
    # Rows become Python objects a few at a time: all at once they would take several times the memory.
    readings, order = np.concatenate(parts), np.argsort(np.concatenate(positions), kind="stable")
    rows = (
        (names[source][0], *values, names[source][1])[: len(header)]
        for some in np.array_split(order, len(order) // 10_000 + 1)
        for source, *values in readings[some].tolist()
    )
    write_csv(sys.stdout, header, rows)


@click.command()
@click.argument("curves", type=DATA_PATH)
@batches_option
@table_options
def describe(curves: Path, batches: Path | None, options: TableOptions) -> None:
    """Give each curve's tree, h1 to h7, and its peak, rise, plateau and fall."""
    from fermsense.analysis.pit.features import FEATURES, features_of
    from fermsense.files.output import write_csv

    rows = [
        (batch, *features_of(curve).values(), probe)
        for batch, probe, _, curve in _cleaned(curves, batches, options)
    ]
    header = ["batch", *FEATURES] + ["probe"] * any(row[-1] for row in rows)
    write_csv(sys.stdout, header, (row[: len(header)] for row in rows))


def _cleaned(
    curves: Path, batches: Path | None, options: TableOptions
) -> Iterator[tuple[str, str, Series, Cleaned | None]]:
    """Each batch's probes in turn, with a warning for whatever cannot be used."""
    from fermsense.analysis.pit import cleaning
    from fermsense.analysis.pit.screening import FEWEST_READINGS
    from fermsense.files.pits import read_pit_batches

    records = read_pit_batches(curves, batches, options)
    for name, reason in records.skipped:
        options.warn(f"batch {name} is left out: {reason}")
    if not records.batches:
        raise InputError(f"{curves}: no batch in it can be used")
    for batch in records.batches:
        for probe, series in batch.probes.items():
            curve = cleaning.clean(series)
            if curve is None:
                options.warn(
                    f"batch {batch.name}{probe and f', probe {probe}'} cannot be cleaned: it needs "
                    f"{FEWEST_READINGS} hours of possible temperatures in °C"
                )
            yield batch.name, probe, series, curve


COMMANDS = [clean, describe]
