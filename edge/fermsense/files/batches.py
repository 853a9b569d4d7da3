"""The batches table: what went into each pit, when, and what came out."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import CHARGE, PitBatch
from fermsense.errors import InputError
from fermsense.files.column import Column
from fermsense.files.curves import celsius
from fermsense.files.options import TableOptions
from fermsense.files.table import Table, read_tables
from fermsense.files.timeline import stamps_named

_PER_CENT = ("moisture", "starch", "yield")
_NOT_OUTCOMES = ("batch", "pit", "start", "end", "simulated", *CHARGE)


def read_batch_rows(path: Path, options: TableOptions, target: str | None) -> list[PitBatch]:
    """A batch without probes for each row. The column `target` must exist, and keeps that name."""
    return [batch for table in read_tables(path, options, _holds_batches) for batch in _rows(table, target)]


def _holds_batches(table: Table) -> bool:
    return table.has("batch", "pit") and table.has("start", "yield", "grade", *CHARGE)


def _rows(table: Table, target: str | None) -> Iterator[PitBatch]:
    starts, ends = (_dates(table, key) for key in ("start", "end"))
    pits = table.require("pit").texts() if table.has("pit") else [""] * len(table)
    names = _names(table, pits)
    charges = {key: _amounts(column, key).tolist() for key in CHARGE if (column := table.find(key))}
    outcomes = _outcomes(table, target)
    simulated = table.simulated()
    for row, name in enumerate(names):
        yield PitBatch(
            name=name,
            probes={},
            charge={key: values[row] for key, values in charges.items() if not math.isnan(values[row])},
            outcomes={key: value for key, values in outcomes.items() if (value := values[row]) is not None},
            pit=pits[row],
            start=starts[row],
            end=ends[row],
            simulated=simulated,
        )


def _names(table: Table, pits: list[str]) -> list[str]:
    """A table that names no batches can still tell them apart by pit and start."""
    if table.has("batch") or not table.has("pit"):
        names, codes = table.names("batch")
        return [names[code] for code in codes]
    table.names("pit")
    starts = next((column.texts() for column in table.columns if column.key == "start"), [""] * len(table))
    return [f"{pit} {start}".strip() for pit, start in zip(pits, starts, strict=True)]


def _dates(table: Table, key: str) -> list[float | None]:
    stamps = stamps_named(table, key)
    if stamps is None:
        return [None] * len(table)
    return [None if math.isnan(stamp) else stamp for stamp in stamps.tolist()]


def _amounts(column: Column, key: str) -> Floats:
    values = column.numbers()
    if key.endswith("temperature"):
        return celsius(column, values)
    return _per_cent(column, values) if key in _PER_CENT else values


def _per_cent(column: Column, values: Floats) -> Floats:
    """A spreadsheet stores 54.1% as 0.541, and no charge or yield is under one per cent."""
    fractions = (values > 0) & (values < 1)
    if fractions.any():
        first = int(np.argmax(fractions))
        column.origin.options.warn(
            f"{column.place(first)}: took {values[first]:g} as {100 * values[first]:g} %, "
            f"and likewise all {fractions.sum()} value(s) under 1"
        )
    return np.where(fractions, np.round(100 * values, 10), values)


def _outcomes(table: Table, target: str | None) -> dict[str, list[float | str | None]]:
    wanted = table.require(target) if target else None
    if wanted and wanted.key in _NOT_OUTCOMES:
        raise InputError(
            f"{table.place}: {target!r} is known before fermentation, so it cannot be the target"
        )
    outcomes: dict[str, list[float | str | None]] = {}
    for column in table.columns:
        if column.key in _NOT_OUTCOMES or not column.name:
            continue
        values = column.values(strict=column is wanted)
        if column.key == "yield" and column.is_numeric():
            scaled = _per_cent(column, np.array(values, dtype=float)).tolist()
            values = [None if math.isnan(value) else value for value in scaled]
        if target and column is wanted:
            outcomes[target] = values
        else:
            outcomes.setdefault(column.key if column.key in ("yield", "grade") else column.name, values)
    return outcomes
