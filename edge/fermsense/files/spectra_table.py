"""Tables of spectra, a row or a column for each."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.data import Spectra
from fermsense.errors import InputError
from fermsense.files.column import Column
from fermsense.files.names import fold, listing
from fermsense.files.numerals import decimal_mark, is_number, parse_number
from fermsense.files.spectra_columns import axis_column, turned, y_unit_above
from fermsense.files.spectrum import numbered, on_rising_axis, x_unit_in, y_unit_in
from fermsense.files.table import Table

# Such as 1100, 1100 nm, or X1100 as R writes it.
_POINT = re.compile(
    r"((?:波长|波数|[A-Za-zλ]{0,3})[_ ]?)(\d[\d.,' ]{0,30}?(?:[eE][+-]?\d\d?)?) ?\(?(nm|cm-1|cm⁻¹|[uµμ]m|)\)?"
)
_SAMPLE_HEADERS = ("", "id", "name", "no", "file", "filename", "unnamed0", "编号", "名称", "序号", "文件名")
_MEASURES = ("moisture", "acidity", "starch", "yield", "grade", "split")
# Nanometres and wavenumbers of real instruments lie within this.
_USUAL_AXIS = (150, 55_000)


def holds_spectra(table: Table) -> bool:
    """Whether either edge of a table looks like an axis."""
    return max(_likeness(_across(table)[1]), _likeness(_down(table))) > 1


def table_spectra(table: Table, target: str | None) -> list[Spectra]:
    """The table's spectra in order, as one set for each run of rows that share units and an axis."""
    points, axis = _across(table)
    if _runs_down(table, axis):
        table, axis, values = turned(table)
        described = table.columns
    else:
        values = np.column_stack([column.numbers() for column in points])
        used = set(points)
        described = [column for column in table.columns if column not in used]
    about = replace(table, columns=described)
    names = _sample_column(about)
    corner = names.header if names else ""
    samples = _samples(about, names)
    x_units = _units(about, "x_unit", x_unit_in(corner) or (x_unit_in(points[0].header) if points else ""))
    y_units = _units(about, "y_unit", y_unit_above(names))
    columns = _other_columns(about, names, target)
    simulated = about.simulated()
    sets = []
    for rows, present in _alike_rows(table, values, x_units, y_units):
        try:
            part = on_rising_axis(
                samples[rows], axis[present], values[rows, present], x_units[rows.start], y_units[rows.start]
            )
        except InputError as error:
            raise InputError(f"{table.place}: {error}") from None
        sets.append(
            replace(part, columns={name: cells[rows] for name, cells in columns.items()}, simulated=simulated)
        )
    return sets


def _across(table: Table) -> tuple[list[Column], Floats]:
    """The columns that are named by a number, and those numbers."""
    matches = [(column, match) for column in table.columns if (match := _POINT.fullmatch(column.header))]
    if not matches:
        return [], np.empty(0)
    [(prefix, _)] = Counter(match[1] for _, match in matches).most_common(1)
    named = [(column, match[2]) for column, match in matches if match[1] == prefix and is_number(match[2])]
    stated = table.options.decimal
    mark = stated or decimal_mark(text for _, text in named) or table.columns[0].origin.decimal_mark()
    try:
        axis = [parse_number(text, mark, stated=bool(stated)) for _, text in named]
    except InputError as error:
        raise InputError(f"{table.place}, header: {error}") from None
    return [column for column, _ in named], np.array(axis, dtype=float)


def _down(table: Table) -> Floats:
    """The numbers down the table's edge, unless they are few among names."""
    values = axis_column(table).parse()[0]
    numbers = values[~np.isnan(values)]
    return numbers if 2 * len(numbers) > len(values) else np.empty(0)


def _likeness(numbers: Floats) -> int:
    """How much these look like wavelengths rather than like numbered samples, from 0 to 4."""
    if len(numbers) < 2:
        return 0
    steps = np.diff(numbers)
    if not ((steps > 0).all() or (steps < 0).all()):
        return 1
    usual = _USUAL_AXIS[0] <= numbers.min() and numbers.max() <= _USUAL_AXIS[1]
    return 2 + int(usual) + int(usual and bool((abs(steps) != 1).all()))


def _runs_down(table: Table, across: Floats) -> bool:
    """Whether each spectrum is a column."""
    edge, down = axis_column(table), _down(table)
    by_rows, by_columns = _likeness(across), _likeness(down)
    if len(down) and edge.key in ("wavelength", "wavenumber") and by_columns >= min(by_rows, 3):
        return True
    # Names such as S1 and S2 are samples, and so is all in a column called sample.
    if (
        table.has("sample")
        and by_rows
        and (by_rows > 2 or by_columns < 3 or len(down) == len(table) < len(across))
    ):
        return False
    if by_rows == by_columns and 2 * len(across) < len(table.columns):
        by_rows = 0
    if max(by_rows, by_columns) < 2:
        raise InputError(
            f"{table.place}: found no spectra under {listing(each.header for each in table.columns)}; "
            "name a column for each wavelength by its number, or list the wavelengths in the first column"
        )
    if by_rows == by_columns:
        raise InputError(
            f"{table.place}: cannot tell whether a spectrum is a row or a column; "
            "write 'sample' or 'wavelength' above the first column to say what that column lists"
        )
    return by_columns > by_rows


def _sample_column(table: Table) -> Column | None:
    if column := table.find("sample"):
        return column
    edge = (
        column for column in table.columns if fold(column.name) in _SAMPLE_HEADERS or x_unit_in(column.header)
    )
    return next((column for column in edge if column.key != "x_unit"), None)


def _samples(table: Table, column: Column | None) -> list[str]:
    if column is None:
        table.options.warn(
            f"{table.place}: no column 'sample', so each row is a sample of its own; "
            "if a column names the samples, say --column sample=NAME"
        )
        return numbered(table.name, len(table))
    names, codes = table.names("sample", column)
    return [names[code] for code in codes]


def _units(table: Table, key: str, otherwise: str) -> list[str]:
    column = table.find(key)
    if column is None:
        return [otherwise] * len(table)
    known = x_unit_in if key == "x_unit" else y_unit_in
    names, codes = column.groups()
    units = [known(name) or name.casefold() for name in names]
    # A unit that is typed in only some rows holds for the rest, if there is just one.
    stated = set(filter(None, units))
    otherwise = stated.pop() if len(stated) == 1 else otherwise
    return [units[code] or otherwise for code in codes]


def _other_columns(
    table: Table, names: Column | None, target: str | None
) -> dict[str, list[float | str | None]]:
    wanted = table.require(target) if target else None
    columns = {}
    for column in table.columns:
        if target and column is wanted:
            columns[target] = column.values(strict=True)
            if (
                column.key in ("moisture", "starch")
                and column.is_numeric()
                and np.nanmax(column.numbers()) < 1
            ):
                table.options.warn(
                    f"{table.place}: every {target} is under 1, so the answers will be fractions too"
                )
        elif column is not names and column.name and column.key not in ("x_unit", "y_unit", "simulated"):
            columns.setdefault(column.key if column.key in _MEASURES else column.name, column.values())
    return columns


def _alike_rows(
    table: Table, values: Floats, x_units: list[str], y_units: list[str]
) -> Iterator[tuple[slice, slice | Mask]]:
    """Runs of rows with the same units, and the points that they have.

    `convert` leaves cells empty where files' axes differ. Elsewhere an empty cell is a missing value.
    """
    present = ~np.isnan(values)
    several_axes = not present.all(axis=1).any() and present.sum(axis=1).min() > 1
    if several_axes:
        table.options.warn(
            f"{table.place}: every row has empty cells, so each is read on the points that it has"
        )
    kinds = [
        (x_unit, y_unit, row.tobytes() if several_axes else b"")
        for x_unit, y_unit, row in zip(x_units, y_units, present, strict=True)
    ]
    start = 0
    for _, run in groupby(kinds):
        stop = start + len(list(run))
        yield slice(start, stop), present[start] if several_axes else slice(None)
        start = stop
