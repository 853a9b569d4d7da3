"""Finds the table among what surrounds it: titles above, units under the header, totals and notes below."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from fermsense.files.names import fold, key_of, tidy
from fermsense.files.numerals import is_missing, is_number

Row = list[str]

_DATE_OR_CLOCK = re.compile(r"\d{1,4}[-/.年:]\d\d?\b")
_UNIT = re.compile(
    r"[(\[（【].{0,20}[)\]）】]|[°º]\s?[cf]|[℃℉%％‰].{0,6}|[a-zµμ]{1,5}\s?/\s?\d{0,3}\s?[a-z]{1,4}\d?"
    r"|deg\s?[cf]|[cfkhdsgl]|hrs?|hours?|days?|min|sec|rpm|lpm|vvm|k?lu?x|ph|nm|cm-1|ml|kg|mv|m?bar|[km]?pa"
    r"|ppm|a\.?u\.?|values?|units?|text|[ymdhs]{2,4}[-/.: ][ymdhs/.: -]{2,20}|单位|小时|天|分钟|度|摄氏度",
    re.IGNORECASE,
)
_REMARK = re.compile(r"^(```|# |注|备注|说明|制表|(end|eof|结束|以下空白)$)|：|:( |$)", re.IGNORECASE)
_TOTALS = {"total", "totals", "grandtotal", "sum", "average", "mean", "avg", "min", "max"}
_TOTALS |= {"合计", "总计", "小计", "平均", "平均值", "均值", "最大值", "最小值"}


@dataclass(frozen=True)
class Heading:
    """The top of a table."""

    # All that precedes the data: titles, the header and its units.
    rows: list[Row]
    names: Row
    units: Row


def filled(row: Row) -> Row:
    """The cells that hold anything."""
    return [text for cell in row if (text := cell.strip())]


def find_heading(rows: list[Row], is_known: Callable[[str], bool]) -> Heading:
    """Pick out the header and its units from a file's first rows, of which one at least is not blank."""
    index = _header_index(rows, is_known)
    if index + 1 < len(rows) and _subdivides(rows[index + 1], rows[index]):
        index += 1
    names = [tidy(cell) for cell in rows[index]]
    if index and len(filled(rows[index - 1])) > 1:
        names = _under_groups(names, [tidy(cell) for cell in rows[index - 1]], is_known)
    units = [""] * len(names)
    height = index + 1
    while height < len(rows) and (not filled(rows[height]) or _is_units(rows[height])):
        for position, cell in enumerate(rows[height][: len(names)]):
            if not is_missing(cell) and fold(cell) not in ("value", "unit", "units", "单位"):
                units[position] = cell.strip().strip("()[]（）【】")
        height += 1
    return Heading(rows[:height], names, units)


def is_footer(row: Row, above: Row) -> bool:
    """Whether a last row is a total or a note, rather than data like the row `above`."""
    cells = filled(row)
    if cells[0] in filled(above)[:1] or _is_measure(cells[0]):
        return False
    if fold(cells[0]) in _TOTALS:
        return all(is_number(cell) or is_missing(cell) for cell in cells[1:])
    # One short word may be a batch or a sample that has no values yet.
    is_sentence = len(cells) == 1 and len(filled(above)) > 1 and len(cells[0].split()) > 2
    return is_sentence or (bool(_REMARK.search(cells[0])) and not any(map(is_number, cells)))


def _header_index(rows: list[Row], is_known: Callable[[str], bool]) -> int:
    """The row with the most known names, down to the first row of numbers; else the first full row."""
    lines = {index: cells for index, cells in enumerate(map(filled, rows)) if cells}
    lines = {index: cells for index, cells in lines.items() if not cells[0].endswith((":", "："))} or lines
    usual = sorted(map(len, lines.values()))[len(lines) * 3 // 4]
    full = max(min(usual, 2), usual * 2 // 3)
    known = {index: sum(map(is_known, cells[:50])) for index, cells in lines.items()}
    candidates = []
    for index, cells in lines.items():
        if len(cells) >= min(usual, 2):
            candidates.append(index)
        if len(cells) >= max(full, min(usual, 3)) and 2 * sum(map(_is_measure, cells[:50])) > len(cells[:50]):
            break
    # A header may leave its corner empty.
    best = max(candidates, key=lambda index: (known[index], len(lines[index]) >= usual - (usual > 3)))
    if known[best]:
        return best
    # A logger's settings may themselves be rows of numbers.
    later = (index for index, cells in lines.items() if known[index] > 1 and not any(map(is_number, cells)))
    return next(later, next(index for index in candidates if len(lines[index]) >= full))


def _subdivides(row: Row, above: Row) -> bool:
    """A header's second row names columns that the first leaves blank, and holds no data."""
    pairs = [(upper.strip(), lower.strip()) for upper, lower in zip_longest(above, row, fillvalue="")]
    (corner, below), *others = [pair for pair in pairs if any(pair)]
    names_more = any(not upper for upper, _ in others)
    is_text = not any(map(_is_measure, filled(row))) and not _is_units(row)
    return bool(corner) and below in ("", corner) and names_more and len(filled(row)) > 1 and is_text


def _under_groups(names: Row, above: Row, is_known: Callable[[str], bool]) -> Row:
    """In a header of two rows some names stand only above, and 温度 under 入窖 is 入窖温度."""
    uses = Counter(names)
    joined, group = [], ""
    for name, upper in zip(names, above + [""] * len(names), strict=False):
        group = upper or group
        both = f"{group} {name}".strip()
        # 水分 under 出窖 is an outcome, and must not pass for the charge's.
        is_outcome = group.startswith(("出窖", "出池")) and key_of(name) not in ("yield", "grade")
        needs_group = name != group and (uses[name] > 1 or is_known(both) or is_outcome)
        joined.append(upper if not name else both if needs_group else name)
    return joined


def _is_measure(cell: str) -> bool:
    return is_number(cell) or bool(_DATE_OR_CLOCK.match(cell))


def _is_units(row: Row) -> bool:
    cells = [cell for cell in filled(row) if not is_missing(cell)]
    if any(map(_is_measure, cells)):
        return False
    units = [cell for cell in cells if _UNIT.fullmatch(cell)]
    # One letter alone is more likely a batch's name than a unit.
    if len(cells) == 1 and re.fullmatch("[A-Z]", cells[0]):
        return False
    return len(units) == len(cells) or len(units) > max(1, len(cells) / 2)
