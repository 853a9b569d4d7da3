"""One column of a table, kept as text until someone asks for names or numbers."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.errors import InputError
from fermsense.files.names import Spellings, tidy
from fermsense.files.numerals import LARGEST_NUMBER, decimal_mark, is_missing, parse_number
from fermsense.files.options import TableOptions

_MOST_NUMBERED_CLASSES = 12


@dataclass(frozen=True)
class Origin:
    """What the columns of one table share."""

    place: str
    # Each data row's number as a spreadsheet shows it.
    rows: Ints
    options: TableOptions
    decimal_mark: Callable[[], str | None]


@dataclass(frozen=True, eq=False)
class Column:
    """Cells are held in blocks joined by NUL, which takes no more memory than the file."""

    index: int
    header: str
    # The header without its unit, or the name that the user gave it.
    name: str
    # Our name for the column, or "" if it is none of ours.
    key: str
    unit: str
    blocks: list[str]
    origin: Origin

    def place(self, index: int) -> str:
        """Where a cell is, for a message."""
        return f"{self.origin.place}, row {self.origin.rows[index]}, column {self.header[:40]!r}"

    def cells(self) -> Iterator[str]:
        """Every cell as it was written."""
        return chain.from_iterable(block.split("\0") for block in self.blocks)

    def cell(self, index: int) -> str:
        """One cell, cut to fit a message."""
        return next(islice(self.cells(), index, None)).strip()[:60]

    def first_filled(self, count: int = 20) -> list[str]:
        """A few cells that show what kind of column this is."""
        return list(islice((cell.strip() for cell in self.cells() if not is_missing(cell)), count))

    def texts(self) -> list[str]:
        """Every cell as text: 007 stays 007."""
        names, codes = self.groups()
        return [names[code] for code in codes.tolist()]

    def groups(self) -> tuple[list[str], Ints]:
        """The distinct texts in order of first appearance, and each row's index among them."""
        names: dict[str, int] = {}
        codes = {cell: names.setdefault(tidy(cell), len(names)) for cell in dict.fromkeys(self.cells())}
        return list(names), np.fromiter(map(codes.__getitem__, self.cells()), np.int64, len(self.origin.rows))

    def numbers(self) -> Floats:
        """Every cell as a number, NaN where it is missing. Any other text is an error."""
        values, words = self.parse()
        if len(words):
            raise InputError(f"{self.place(words[0])}: {self.cell(words[0])!r} is not a number")
        return values

    def readings(self) -> Floats:
        """A logger's numbers. Its words for a fault are missing readings, and are reported."""
        values, words = self.parse()
        if len(words):
            first = f"{self.place(words[0])}: {self.cell(words[0])!r} is not a number"
            if np.isnan(values).all() and len(set(self.first_filled())) > 3:
                raise InputError(first)
            self.origin.options.warn(f"{first}; {len(words)} such cell(s) count as missing")
        return values

    def values(self, *, strict: bool = False) -> list[float | str | None]:
        """Numbers if this is a column of numbers, else texts; None where missing.

        A stray word must not turn measurements into classes: it is an error if `strict`, else missing.
        """
        if self.is_numeric():
            numbers = self.numbers() if strict else self.readings()
            return [None if math.isnan(number) else number for number in numbers.tolist()]
        spelled = Spellings(
            lambda message: self.origin.options.warn(f"{self.origin.place}, {self.name}: {message}")
        )
        return [None if is_missing(text) else spelled(text) for text in self.texts()]

    def has_numbers(self) -> bool:
        """False for a column of remarks. An empty column is measurements that are all missing."""
        values, words = self.parse()
        return not len(words) or not np.isnan(values).all()

    def is_numeric(self) -> bool:
        """Whether the cells are measurements. Codes such as 007, and grades such as 1, 2 and 特, are not."""
        if any(re.fullmatch(r"0\d+", cell) for cell in self.first_filled(200)):
            return False
        values, words = self.parse()
        known = values[~np.isnan(values)]
        if not len(words):
            return len(known) > 0
        are_codes = np.all(known % 1 == 0) and len(set(known.tolist())) <= _MOST_NUMBERED_CLASSES
        return len(known) > len(words) and not are_codes

    def parse(self) -> tuple[Floats, Ints]:
        """Every cell as a number or NaN, and the indices of those that are words."""
        stated = self.origin.options.decimal
        mark = stated or decimal_mark(self.blocks) or self.origin.decimal_mark()
        values = np.empty(len(self.origin.rows))
        is_word = np.zeros(len(values), dtype=bool)
        start = 0
        for block in self.blocks:
            plain = _plain_numbers(block, mark)
            stop = start + block.count("\0") + 1
            if plain is not None:
                values[start:stop] = plain
            else:
                for index, cell in enumerate(block.split("\0"), start):
                    try:
                        number = parse_number(cell, mark, self.unit, stated=bool(stated))
                    except InputError as error:
                        raise InputError(f"{self.place(index)}: {error}") from None
                    values[index], is_word[index] = (math.nan, True) if number is None else (number, False)
            start = stop
        return values, np.flatnonzero(is_word)


def _plain_numbers(block: str, mark: str | None) -> Floats | None:
    """The quick way, for a block of nothing but ordinary numbers and empty cells."""
    if "_" in block or "n" in block or "N" in block or (mark == "," and "." in block):
        return None
    cells = (block.replace(",", ".") if mark == "," else block).split("\0")
    try:
        values = np.array([float(cell) if cell else math.nan for cell in cells])
    except ValueError:
        return None
    return None if (abs(values) >= LARGEST_NUMBER).any() else values
