"""The one reader of users' tables: CSV, TSV, xlsx and xls, or a folder of them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from fermsense.analysis.arrays import Ints
from fermsense.errors import InputError
from fermsense.files.column import Column, Origin
from fermsense.files.layout import Heading, Row, filled, find_heading, is_footer
from fermsense.files.names import SYNONYMS, fold, key_of, listing, split_unit, tidy
from fermsense.files.numerals import decimal_mark
from fermsense.files.options import DEFAULTS, TableOptions
from fermsense.files.text import MOST_CELLS, NoDataError, name_of, read_bytes, text_rows
from fermsense.files.workbook import is_workbook, sheet_rows

MOST_COLUMNS = 50_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".xls")

FILL_IN = "fill it in, or if it is a merged cell, save the table as xlsx"

_HEAD_ROWS = 100
_FOOTER_ROWS = 6
# How Excel saves a name of twelve digits or more, which makes many names one.
_ROUNDED = re.compile(r"\d\.\d+E\+[1-9]\d")
# Few enough rows at a time that the garbage collector never wakes.
_BLOCK_ROWS = 500


@dataclass(frozen=True)
class Table:
    """Columns under a header. `place` names it in messages, and `name` is its sheet's or file's."""

    place: str
    name: str
    columns: list[Column]
    rows: Ints
    # The rows above the data, header included.
    head: list[Row]
    options: TableOptions

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> Column | None:
        """The column that goes by `name`: as it is spelled, or else in any spelling or language."""
        folded, key = fold(name), key_of(name)
        tests: list[Callable[[Column], bool]] = [
            lambda column: column.name == name and column.key == key,
            lambda column: column.header == name and (column.key == key or name not in SYNONYMS),
            lambda column: fold(column.name) == folded and column.key == key,
            lambda column: bool(key) and column.key == key,
        ]
        several: list[Column] = []
        for test in tests:
            found = [column for column in self.columns if test(column)]
            if len(found) == 1:
                return found[0]
            several = several or found
        if several:
            headers = listing(each.header for each in several)
            raise InputError(
                f"{self.place}: several columns could be {name!r} ({headers}); "
                f"rename one, or choose with --column {name}=NAME"
            )
        return None

    def require(self, name: str) -> Column:
        """As `find`, but its absence is an error."""
        if column := self.find(name):
            return column
        raise self.lacks(name)

    def lacks(self, name: str, also: str = "") -> InputError:
        """The error for a column that is needed and absent."""
        return InputError(
            f"{self.place}: no column {name!r} among {listing(each.header for each in self.columns)}; "
            f"if it has another name, say --column {name}=NAME{also}"
        )

    def has(self, *keys: str) -> bool:
        """Whether any column has one of our names `keys`."""
        return any(column.key in keys for column in self.columns)

    def names(self, key: str, column: Column | None = None) -> tuple[list[str], Ints]:
        """The `groups` of a column that must name every row, by default the one called `key`."""
        column = column or self.require(key)
        names, codes = column.groups()
        if "" in names:
            raise InputError(
                f"{column.place(int(np.argmax(codes == names.index(''))))}: the {key} has no name; {FILL_IN}"
            )
        for code, name in enumerate(names):
            if _ROUNDED.fullmatch(name):
                raise InputError(
                    f"{column.place(int(np.argmax(codes == code)))}: a spreadsheet has rounded this {key}'s "
                    f"name to {name}; use the original file, or format the column as text and enter it again"
                )
        return names, codes

    def simulated(self) -> bool:
        """Whether any row is marked as simulated."""
        column = self.find("simulated")
        marks = {name.casefold() for name in column.groups()[0]} if column else set()
        return bool(marks - {"", "0", "0.0", "false", "no", "否"})


def read_table(path: Path, options: TableOptions = DEFAULTS) -> Table:
    """The table in a file."""
    return only_table(tables_in(path, read_bytes(path), options))


def only_table(tables: list[Table]) -> Table:
    """Refuses to choose among a workbook's sheets."""
    if len(tables) > 1:
        sheets = listing(table.name for table in tables)
        raise InputError(f"{tables[0].place}: one of several sheets ({sheets}); choose with --sheet")
    return tables[0]


def read_tables(
    path: Path, options: TableOptions, fits: Callable[[Table], bool], *, besides: Path | None = None
) -> Iterator[Table]:
    """The tables of a file, or of a folder's files `besides` one; of a workbook, the sheets that fit."""
    if not path.is_dir():
        yield from tables_in(path, read_bytes(path), options, fits)
        return
    found = False
    for file in files_in(path, options, lambda file: file.suffix.lower() in TABLE_SUFFIXES):
        if besides and file.resolve() == besides.resolve():
            continue
        try:
            tables = tables_in(file, read_bytes(file), options, fits)
        except NoDataError as error:
            options.warn(f"{error}, so it is left out")
            continue
        found = True
        for table in tables:
            # The workbooks of one folder often name their sheets alike.
            yield replace(table, name=name_of(file) + (f" {table.name}" if len(tables) > 1 else ""))
    if not found:
        raise NoDataError(f"{path}: no file in the folder holds any data")


def files_in(path: Path, options: TableOptions, wanted: Callable[[Path], bool]) -> list[Path]:
    """A file itself, or the wanted files of a folder in order of name."""
    if not path.is_dir():
        return [path]
    # Excel leaves ~$ files beside an open workbook.
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~$")))
    files = [entry for entry in entries if entry.is_file() and wanted(entry)]
    if not files:
        raise InputError(f"{path}: the folder holds no file of a kind that can be read")
    if others := sorted(set(entries) - set(files)):
        options.warn(f"{path}: did not read {listing(entry.name for entry in others)}")
    return files


def tables_in(
    path: Path, data: bytes, options: TableOptions, fits: Callable[[Table], bool] = bool
) -> list[Table]:
    """The tables in one file's bytes: one at least."""
    if not is_workbook(data):
        tables = [_build(str(path), name_of(path), text_rows(path, data, options.encoding), options)]
    else:
        sheets = sheet_rows(path, data)
        chosen = [name for name in sheets if name in options.sheets or not options.sheets]
        if not chosen and len(sheets) != 1:
            raise InputError(f"{path}: no such sheet; those with data are: {listing(sheets) or 'none'}")
        tables = [
            _build(
                f"{path}, sheet {name!r}",
                tidy(name) if sheets.keys() - {name} else name_of(path),
                sheets[name],
                options,
            )
            for name in chosen or sheets
        ]
    # If none fits, the first goes on to earn a message about what it lacks.
    kept = [table for table in tables if len(table) and (len(tables) == 1 or fits(table))] or tables[:1]
    if not len(kept[0]):
        raise NoDataError(f"{kept[0].place}: there are no rows of data under a header")
    if others := [table.name for table in tables if all(table is not each for each in kept)]:
        options.warn(f"{path}: passed over the sheet(s) {listing(others)}")
    return kept


def _build(place: str, name: str, rows: Iterator[Row], options: TableOptions) -> Table:
    head = []
    for row in islice(rows, _HEAD_ROWS):
        if len(row) > MOST_COLUMNS:
            raise InputError(f"{place}: has over {MOST_COLUMNS:,} columns")
        head.append(_without_nul(row))
    if not any(map(filled, head)):
        return Table(place, name, [], np.empty(0, np.int64), [], options)
    theirs = {fold(header) for _, header in options.columns}
    heading = find_heading(head, lambda cell: bool(key_of(cell)) or fold(cell) in theirs)
    body = _Body(place, heading, options)
    body.read(chain(head[len(heading.rows) :], rows))
    numbers = np.concatenate(body.numbers) if body.numbers else np.empty(0, np.int64)
    origin = Origin(place, numbers, options, cache(lambda: decimal_mark(chain.from_iterable(body.blocks))))
    return Table(place, name, _columns(heading, body.blocks, origin), numbers, heading.rows, options)


def _without_nul(row: Row) -> Row:
    return [cell.replace("\0", "").rstrip("\x1a") for cell in row]


class _Body:
    """Gathers the rows under a heading into blocks of cells, column by column."""

    def __init__(self, place: str, heading: Heading, options: TableOptions) -> None:
        self.place, self.heading, self.options = place, heading, options
        self.width = len(heading.names)
        self.blocks: list[list[str]] = [[] for _ in heading.names]
        self.numbers: list[Ints] = []

    def read(self, rows: Iterator[Row]) -> None:
        first = len(self.heading.rows) + 1
        size = max(2 * _FOOTER_ROWS, min(_BLOCK_ROWS, 500_000 // self.width))
        # The latest rows wait, since the last of all may be a footer.
        waiting: list[Row] = []
        numbers: list[int] = []
        while block := list(islice(rows, size)):
            if (first + len(block)) * self.width > MOST_CELLS:
                raise InputError(f"{self.place}: has over {MOST_CELLS:,} cells; split it")
            kept, kept_numbers = self._data_rows(block, first)
            first += len(block)
            waiting += kept
            numbers += kept_numbers
            self._add(waiting[:-_FOOTER_ROWS], numbers[:-_FOOTER_ROWS])
            del waiting[:-_FOOTER_ROWS], numbers[:-_FOOTER_ROWS]
        while len(waiting) > 1 and is_footer(waiting[-1], waiting[-2]):
            text = " ".join(filled(waiting.pop()))[:40]
            self.options.warn(f"{self.place}, row {numbers.pop()}: left out {text!r} as a total or a note")
        self._add(waiting, numbers)

    def _data_rows(self, block: list[Row], first: int) -> tuple[list[Row], Iterable[int]]:
        """Drops blank rows and repeats of the header, and brings the rest to the header's width."""
        if set(map(len, block)) == {self.width}:
            leading = {row[0] for row in block}
            if self.heading.names[0] not in leading and all(cell.strip("\0\x1a").strip() for cell in leading):
                return block, range(first, first + len(block))
        kept, numbers = [], []
        for number, row in enumerate(map(_without_nul, block), first):
            if filled(row[self.width :]):
                raise InputError(
                    f"{self.place}, row {number}: has {len(row)} cells under a header of {self.width}; "
                    "name every column, and put quotation marks round a cell that holds the separator"
                )
            if filled(row) and [cell.strip() for cell in row] != self.heading.names:
                kept.append(row[: self.width] + [""] * (self.width - len(row)))
                numbers.append(number)
        return kept, numbers

    def _add(self, rows: list[Row], numbers: list[int]) -> None:
        if not rows:
            return
        self.numbers.append(np.array(numbers, np.int64))
        for blocks, cells in zip(self.blocks, zip(*rows, strict=True), strict=True):
            block = "\0".join(cells)
            blocks.append(block if block.count("\0") < len(rows) else "\0".join(_without_nul(list(cells))))


def _columns(heading: Heading, blocks: list[list[str]], origin: Origin) -> list[Column]:
    renamed = _renamed(heading.names, origin.options)
    taken = {key_of(name) for name in renamed.values()}
    parts = [split_unit(header) for header in heading.names]
    uses = Counter(name for name, _ in parts)
    columns = []
    for index, (header, (name, unit)) in enumerate(zip(heading.names, parts, strict=True)):
        if not header and not any(block.replace("\0", "").strip() for block in blocks[index]):
            continue
        key = key_of(renamed.get(index, header))
        columns.append(
            Column(
                index=index,
                header=header,
                name=renamed.get(index, name if uses[name] == 1 else header),
                key="" if key in taken and index not in renamed else key,
                unit=unicodedata.normalize("NFKC", heading.units[index]) or unit,
                blocks=blocks[index],
                origin=origin,
            )
        )
    return columns


def _renamed(headers: Row, options: TableOptions) -> dict[int, str]:
    """Our name, by position, for each column that the user has named with --column."""
    renamed: dict[int, str] = {}
    for ours, theirs in options.columns:
        found = [index for index, header in enumerate(headers) if header == theirs] or [
            index
            for index, header in enumerate(headers)
            if fold(theirs) in (fold(header), fold(split_unit(header)[0]))
        ]
        renamed |= dict.fromkeys(found, ours)
        if found:
            options.matched.add(theirs)
    return renamed
