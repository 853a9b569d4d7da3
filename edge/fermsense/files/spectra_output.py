"""Spectra as the one table that every command reads."""

from collections.abc import Iterator
from typing import TextIO

import numpy as np

from fermsense.analysis.data import Spectra
from fermsense.errors import InputError
from fermsense.files.output import write_csv
from fermsense.files.table import MOST_COLUMNS


def write_spectra(stream: TextIO, sets: list[Spectra], *, bom: bool = False) -> None:
    """A row per spectrum and a column for each point of any axis. No value is resampled."""
    # Points that print alike must share a column.
    axes = {each.axis.tobytes(): each.axis for each in sets}
    printed = {key: [float(f"{point:.12g}") for point in axis.tolist()] for key, axis in axes.items()}
    points = sorted(set().union(*printed.values()))
    others = list(dict.fromkeys(name for each in sets for name in each.columns))
    marks = ["simulated"] if any(each.simulated for each in sets) else []
    if len(axes) > 1 and len(points) > MOST_COLUMNS:
        raise InputError(
            f"the files' axes have over {MOST_COLUMNS:,} points between them; "
            "convert each instrument's files by themselves"
        )

    def rows() -> Iterator[list[object]]:
        for each in sets:
            columns = np.searchsorted(points, printed[each.axis.tobytes()])
            values = np.full(len(points), np.nan)
            for row, sample in enumerate(each.samples):
                values[columns] = each.values[row]
                cells = [each.columns[name][row] if name in each.columns else None for name in others]
                marked = [each.simulated] * len(marks)
                yield [sample, *cells, *marked, each.x_unit, each.y_unit, *values.tolist()]

    write_csv(stream, ["sample", *others, *marks, "x_unit", "y_unit", *points], rows(), bom=bom)
