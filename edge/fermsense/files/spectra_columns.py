"""Tables with a column for each spectrum, such as NIRscan exports, turned to have a row for each."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.errors import InputError
from fermsense.files.column import Column
from fermsense.files.layout import filled
from fermsense.files.names import fold, key_of, listing, split_unit, tidy
from fermsense.files.numerals import is_missing
from fermsense.files.spectrum import numbered, require_count, x_unit_in, y_unit_in
from fermsense.files.table import Table

_RAW_SIGNAL = re.compile(r"(reference|sample|dark) signal|(参考|样品|暗)信号", re.IGNORECASE)
_NO_SPECTRA = ("no", "index", "pixel", "序号", "像素", "wavelength", "wavenumber", "波长", "波数")
_STATED_POINTS = ("numberofmeasurementpoints", "digitalresolution")
_QUANTITIES = {"absorbance", "abs", "reflectance", "transmittance", "transmission", "intensity", "counts"}
_QUANTITIES |= {"y", "value", "log", "吸光度", "反射率", "透射率", "透过率", "强度"}


def axis_column(table: Table) -> Column:
    """The column that would list the wavelengths."""
    named = [column for column in table.columns if column.key in ("wavelength", "wavenumber")]
    # Some programs repeat the axis beside each spectrum.
    if named and all(column.blocks == named[0].blocks for column in named):
        return named[0]
    if len({column.header for column in named}) < len(named):
        raise InputError(f"{table.place}: its spectra have different axes; save each in a file of its own")
    return table.find("wavelength") or table.find("wavenumber") or table.columns[0]


def turned(table: Table) -> tuple[Table, Floats, Floats]:
    """For spectra in columns: a table of what is said about each, the axis, and the values by spectrum."""
    edge, *spectra = _with_head(table, _spectrum_columns(table))
    top, axis = _axis_down(edge, len(edge.origin.rows) - len(table))
    values = np.array([_below(column, top).numbers() for column in spectra])
    _check_stated_count(table, len(axis))
    # The rows above the first wavelength describe the spectra: names, then any targets and units.
    labels, *cells = ([tidy(cell) for cell in islice(column.cells(), top)] for column in (edge, *spectra))
    rows = {label: [column[row] for column in cells] for row, label in enumerate(labels) if row}
    names = [column[0] if top else "" for column in cells]
    # A heading such as "Absorbance (AU)" says what was measured, not on which sample.
    if all(not name or _is_quantity(name) for name in names):
        rows.setdefault("y_unit", [y_unit_in(name) for name in names])
        names = numbered(table.name, len(names))
    rows.setdefault("x_unit", [x_unit_in(f"{edge.header} {edge.unit}")] * len(spectra))
    rows.setdefault("y_unit", [y_unit_above(edge)] * len(spectra))
    origin = replace(
        edge.origin, place=f"{table.place} (turned on its side)", rows=np.arange(len(spectra)) + 2
    )
    columns = [
        Column(0, label, split_unit(label)[0], key_of(label), "", ["\0".join(row)], origin)
        for label, row in ({"sample": names} | rows).items()
    ]
    return replace(table, columns=columns, rows=origin.rows), axis, values


def _spectrum_columns(table: Table) -> list[Column]:
    """All but the axis, its copies, row numbers, remarks and the raw signals behind an absorbance."""
    edge = axis_column(table)
    others = [column for column in table.columns if column.blocks != edge.blocks]
    spectra = [column for column in others if column.has_numbers() and fold(column.name) not in _NO_SPECTRA]
    if remarks := sorted(column.header for column in set(others) - set(spectra)):
        table.options.warn(f"{table.place}: did not take as spectra the column(s) {listing(remarks)}")
    if not spectra:
        raise InputError(f"{table.place}: has wavelengths but no values beside them")
    return [column for column in spectra if not _RAW_SIGNAL.match(column.header)] or spectra[-1:]


def _axis_down(edge: Column, head_rows: int) -> tuple[int, Floats]:
    """How many rows precede the first wavelength, and the wavelengths."""
    points = edge.parse()[0]
    top = int(np.argmax(~np.isnan(points)))
    for row, cell in enumerate(edge.cells()):
        is_label = row < top and (row < head_rows or not (is_missing(cell) or re.search(r"\d{3}", cell)))
        if np.isnan(points[row]) and not is_label:
            raise InputError(f"{edge.place(row)}: {edge.cell(row)!r} is not a wavelength")
    return top, points[top:]


def y_unit_above(corner: Column | None) -> str:
    """The cell above a table's edge may state units, but a letter or two there is something else."""
    return y_unit_in(corner.header) if corner and len(corner.header) > 3 else ""


def _is_quantity(header: str) -> bool:
    name = fold(split_unit(header)[0])
    return name in _QUANTITIES or bool(_RAW_SIGNAL.match(header)) or bool("%" in header and y_unit_in(header))


def _with_head(table: Table, spectra: list[Column]) -> list[Column]:
    """The axis column and then the rest, each with its cells from the header's rows, which may be data."""
    edge = axis_column(table)
    columns = [edge, *spectra]
    head = {}
    for number, row in reversed(list(enumerate(table.head, 1))):
        cells = [row[column.index] if column.index < len(row) else "" for column in columns]
        if len(filled(cells[1:])) > len(cells[1:]) / 2 and not cells[0].endswith(":"):
            head[number] = cells
        elif head:
            break
    numbers = sorted(head)
    origin = replace(edge.origin, rows=np.concatenate([np.array(numbers, np.int64), table.rows]))
    return [
        replace(column, blocks=[*(head[number][index] for number in numbers), *column.blocks], origin=origin)
        for index, column in enumerate(columns)
    ]


def _below(column: Column, top: int) -> Column:
    origin = replace(column.origin, rows=column.origin.rows[top:])
    return replace(column, blocks=["\0".join(islice(column.cells(), top, None))], origin=origin)


def _check_stated_count(table: Table, found: int) -> None:
    """An NIRscan export states the points of each of up to five sections."""
    for row in table.head:
        if row and fold(row[0]) in _STATED_POINTS:
            try:
                require_count(
                    found, sum(int(cell) for cell in filled(row[1:6]) if cell.isdecimal() and len(cell) < 9)
                )
            except InputError as error:
                raise InputError(f"{table.place}: {error}") from None
