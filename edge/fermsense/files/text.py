"""A file's bytes, its text, and its text as rows of cells."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, filterfalse, islice
from pathlib import Path

from charset_normalizer import from_bytes

from fermsense.errors import InputError
from fermsense.files.names import tidy

MIB = 2**20
LARGEST_FILE = 1024 * MIB
LONGEST_LINE = 2 * MIB
MOST_CELLS = 100_000_000

_WESTERN = ["utf_8", "utf_16", "cp1252"]
# In Latin-1, °C and µm happen to spell rare Chinese characters.
_WESTERN_UNIT = re.compile(rb"[ -~](\xb0[CF]|\xb5[a-zA-Z])")
_SEPARATORS = "\t;,|，"
_LINES_TO_JUDGE = 200


class NoDataError(InputError):
    """A file is empty, or has only a header."""


def read_bytes(path: Path, largest: int = LARGEST_FILE) -> bytes:
    """A whole file, unless it is empty or too large."""
    too_large = InputError(f"{path}: larger than the limit of {largest // MIB} MiB; split it")
    try:
        if path.stat().st_size > largest:
            raise too_large
        if path.is_char_device() or path.is_block_device():
            raise InputError(f"{path}: is a device, not a file")
        with path.open("rb") as file:
            # A pipe has no size to ask for.
            data = file.read() if path.is_file() else file.read(largest + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > largest:
        raise too_large
    if not data:
        raise NoDataError(f"{path}: the file is empty")
    return data


def text_lines(path: Path, data: bytes, encoding: str | None) -> Iterator[str]:
    """The lines of a text file, each with its line end."""
    for start in range(0, len(data) - LONGEST_LINE, LONGEST_LINE):
        if all(data.find(end, start, start + LONGEST_LINE) < 0 for end in (b"\n", b"\r")):
            raise InputError(f"{path}: has a line of over {LONGEST_LINE // MIB} MiB, so it is not a table")
    encoding = encoding or _encoding_of(path, data)
    try:
        stream = io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
        yield stream.readline().removeprefix("\ufeff")
        yield from stream
    except UnicodeError:
        raise InputError(f"{path}: is not {encoding} text; name its encoding with --encoding") from None


def _encoding_of(path: Path, data: bytes) -> str:
    """The library's judgement. It samples what it is given, and would miss the one name in a long log."""
    telling = islice(filterfalse(bytes.isascii, io.BytesIO(data)), _LINES_TO_JUDGE)
    sample = data if b"\0" in data[:1024] else b"".join(telling)
    encodings = _WESTERN if _WESTERN_UNIT.search(sample) else [*_WESTERN, "gb18030"]
    matches = from_bytes(sample, cp_isolation=encodings, threshold=10)
    if not matches:
        raise InputError(f"{path}: is neither text nor a workbook; save it as CSV or xlsx")
    # Bytes are hardly ever valid UTF-8 by chance, however odd the text.
    return min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset).encoding


def name_of(path: Path) -> str:
    """A file's name without its suffix. Unpacking a zip from Chinese Windows leaves names in GBK."""
    if not re.search("[\udc80-\udcff]", path.stem):
        return tidy(path.stem)
    return tidy("".join(text_lines(path, os.fsencode(path.stem), None)))


def text_rows(path: Path, data: bytes, encoding: str | None) -> Iterator[list[str]]:
    """The rows of a CSV file, whatever separates its cells."""
    lines = text_lines(path, data, encoding)
    # Enough lines to pass any titles, but few if they are very long.
    head = list(islice(lines, 5))
    if re.match(r"\s*<(\?xml|!doctype|html|table|meta)", head[0], re.IGNORECASE):
        raise InputError(f"{path}: is a web page or XML; open it in a spreadsheet and save it as xlsx or CSV")
    head += islice(lines, min(_LINES_TO_JUDGE, LONGEST_LINE // (1 + max(map(len, head)))))
    stated = re.fullmatch(r'"?sep=([^"\r\n])"?\s*', head[0])
    separator = stated[1] if stated else _separator(head)
    if len(data) > MOST_CELLS and data.count(separator.encode()) + data.count(b"\n") > MOST_CELLS:
        raise InputError(f"{path}: has over {MOST_CELLS:,} cells; split it")
    reader = csv.reader(
        chain(head, lines), delimiter=separator, skipinitialspace=separator != "\t", strict=True
    )
    try:
        yield from reader
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: not a table, or a quotation mark is unpaired ({error})"
        ) from None


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into equally many cells. A comma may be decimal, so it loses ties."""
    agreeing = {separator: _agreeing_lines(lines, separator) for separator in _SEPARATORS}
    best = max(agreeing, key=agreeing.__getitem__)
    if _agreeing_lines(lines, " ") > 4 * agreeing[best]:
        return " "
    return best if agreeing[best] else ","


def _agreeing_lines(lines: list[str], separator: str) -> int:
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        widths.update(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    return max((count for width, count in widths.items() if width > 1), default=0)
