"""CSV that is harmless in a spreadsheet, and that our own reader gives back unchanged."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def write_csv(
    stream: TextIO, header: Sequence[object], rows: Iterable[Sequence[object]], *, bom: bool = False
) -> None:
    """Write a table. None and NaN are empty cells. Excel needs `bom` to see that text is UTF-8."""
    if bom:
        stream.write("\ufeff")
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def unescape(text: str) -> str:
    """Undo the apostrophe that `write_csv` puts before a would-be formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _cell(value: object) -> object:
    if isinstance(value, float):
        # Twelve digits keep any measurement and hide binary rounding.
        return "" if math.isnan(value) else f"{value:.12g}"
    if isinstance(value, str):
        # The csv module quotes only the line end that it writes itself.
        text = value.replace("\r\n", "\n").replace("\r", "\n")
        return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text
    return int(value) if isinstance(value, bool) else value
