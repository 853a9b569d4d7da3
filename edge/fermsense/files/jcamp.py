"""JCAMP-DX: plain, packed, squeezed, difference and duplicate forms, and files of several blocks."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import Spectra
from fermsense.errors import InputError
from fermsense.files.spectrum import (
    MOST_POINTS,
    MOST_VALUES,
    numbered,
    on_rising_axis,
    require_count,
    x_unit_in,
    y_unit_in,
)

# In the compressed forms a letter stands for a number's sign and first digit, and says what kind it is.
_SQUEEZED = {letter: str(digit) for digit, letter in enumerate("ihgfedcba@ABCDEFGHI", -9)}
_DIFFERENCE = {letter: str(digit) for digit, letter in enumerate("rqponmlkj%JKLMNOPQR", -9)}
_DUPLICATE = {letter: str(digit) for digit, letter in enumerate("STUVWXYZs", 1)}
_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?|[^\s,;]")
_COMPRESSED = re.compile(r"[+\-@%A-Za-s]?(?:\d+\.?\d*|\.\d+)|[^\s,;]")
# E is both an exponent and a squeezed 5, so it proves compression only where no exponent could stand.
_COMPRESSION = re.compile(r"[@%A-DF-Za-df-s]|[Ee](?![+-]?\d{1,3}(?:[\s,;+-]|$))|^\s*\d+[Ee]\d*\s*$")
_TABLES = ("XYDATA", "XYPOINTS")
_MOST_NESTING = 8


@dataclass
class _Block:
    labels: dict[str, str] = field(default_factory=dict)
    # The lines of its table, with their numbers in the file.
    lines: list[tuple[int, str]] = field(default_factory=list)

    def number(self, label: str, default: float | None = None) -> float:
        text = self.labels.get(label, "")
        if not text and default is not None:
            return default
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"##{label} should be a number, not {text[:40]!r}")
        return number


def is_jcamp(data: bytes) -> bool:
    """Such a file starts with a labelled record."""
    return bool(
        re.match(
            rb"(\xef\xbb\xbf)?\s*+(\$\$[^\r\n]*+\s++)*+## *(TITLE|JCAMP.?DX) *=", data[:2000], re.IGNORECASE
        )
    )


def jcamp_spectra(lines: Iterable[str], name: str) -> list[Spectra]:
    """A set of one spectrum for each block that holds one."""
    blocks = list(_blocks(lines))
    if not blocks:
        raise InputError("holds no ##XYDATA or ##XYPOINTS; peak tables and NTUPLES are not read")
    stated = [block.number("NPOINTS") for block in blocks]
    if min(stated) < 0 or max(stated) > MOST_POINTS or sum(stated) > MOST_VALUES:
        raise InputError(
            f"states over {MOST_POINTS:,} points a spectrum or {MOST_VALUES:,} in all, or under 0"
        )
    names = numbered(name, len(blocks))
    titles = [block.labels.get("TITLE", "") for block in blocks]
    if len(set(titles)) == len(titles) > 1:
        names = [f"{name}: {title}" for title in titles]
    return [replace(_spectrum(block), samples=[name]) for block, name in zip(blocks, names, strict=True)]


def _blocks(lines: Iterable[str]) -> Iterator[_Block]:
    open_blocks: list[_Block] = []
    label = ""
    for number, line in enumerate(lines, 1):
        line = line.partition("$$")[0].strip()
        if not line.startswith("##"):
            if line and label in _TABLES:
                open_blocks[-1].lines.append((number, line))
            continue
        label, _, value = line[2:].partition("=")
        label = re.sub(r"[\s\-/_]", "", label).upper()
        if label == "END":
            if open_blocks and (block := open_blocks.pop()).labels.keys() & _TABLES:
                yield block
            continue
        if not open_blocks or (label == "TITLE" and label in open_blocks[-1].labels):
            open_blocks.append(_Block())
        if len(open_blocks) > _MOST_NESTING:
            raise InputError(f"line {number}: blocks are nested over {_MOST_NESTING} deep")
        open_blocks[-1].labels[label] = value.strip()
    if any(block.lines for block in open_blocks):
        raise InputError("ends before its ##END; export or copy it again")


def _spectrum(block: _Block) -> Spectra:
    stated = int(block.number("NPOINTS"))
    form = re.sub(r"\s", "", block.labels.get("XYDATA") or block.labels.get("XYPOINTS", "")).upper()
    if form == "(X++(Y..Y))":
        values = _ordinates(block.lines, stated)
        axis = np.linspace(block.number("FIRSTX"), block.number("LASTX"), len(values))
    elif form == "(XY..XY)":
        numbers = [_plain(token, number) for number, line in block.lines for token in _PLAIN.findall(line)]
        if len(numbers) % 2:
            raise InputError("has an X without its Y")
        axis, values = np.array(numbers[::2]) * block.number("XFACTOR", 1), np.array(numbers[1::2])
    else:
        raise InputError(f"its table has the form {form[:40]!r}, not (X++(Y..Y)) or (XY..XY)")
    require_count(len(values), stated)
    x_unit, y_unit = (block.labels.get(label, "") for label in ("XUNITS", "YUNITS"))
    return on_rising_axis(
        [""],
        axis,
        values * block.number("YFACTOR", 1),
        x_unit_in(x_unit) or x_unit.casefold(),
        y_unit_in(y_unit) or y_unit.casefold(),
    )


def _plain(token: str, line_number: int) -> float:
    try:
        return math.nan if token == "?" else float(token)
    except ValueError:
        raise InputError(f"line {line_number}: {token[:40]!r} is not a number") from None


def _ordinates(lines: list[tuple[int, str]], stated: int) -> Floats:
    """Each line is an X and some Ys. After a line that ends in a difference, the next repeats its last Y."""
    tokens = _COMPRESSED if any(_COMPRESSION.search(line) for _, line in lines) else _PLAIN
    values: list[float] = []
    repeats_last = False
    for number, line in lines:
        ys, ends_in_difference = _line(tokens.findall(line)[1:], number, room=stated + 1 - len(values))
        if repeats_last and ys:
            check = ys.pop(0)
            # Some instruments close the table with a check of zero.
            is_closing_zero = check == 0 and not ys and number == lines[-1][0]
            if not math.isclose(check, values[-1], abs_tol=1e-6) and not is_closing_zero:
                raise InputError(
                    f"line {number}: starts at {check:g} but the line before ends at {values[-1]:g}"
                )
        values += ys
        repeats_last = ends_in_difference
    return np.array(values)


def _line(tokens: list[str], number: int, room: int) -> tuple[list[float], bool]:
    """A line's Ys, and whether the last came from a difference."""
    ys: list[float] = []
    step: float | None = None
    for token in tokens:
        first, rest = token[0], token[1:]
        if first in _DIFFERENCE and ys:
            step = float(_DIFFERENCE[first] + rest)
            ys.append(ys[-1] + step)
        elif first in _DUPLICATE and ys:
            count = float(_DUPLICATE[first] + rest)
            if len(ys) + count - 1 > room:
                raise InputError(f"line {number}: holds more points than its header says; export it again")
            last = ys[-1]
            ys += [last + (step or 0) * index for index in range(1, int(count))]
        else:
            step = None
            ys.append(_plain(_SQUEEZED.get(first, first) + rest, number))
    return ys, step is not None
