"""When each row of a table was measured: by time stamps, by elapsed time, or both."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

import numpy as np

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.errors import InputError
from fermsense.files.column import Column
from fermsense.files.names import fold, tidy
from fermsense.files.numerals import is_missing, is_number
from fermsense.files.table import FILL_IN, Table
from fermsense.times import SPREADSHEET_DAYS, date_order, read_moment

TIME_KEYS = ("time_h", "hour", "day", "time_min", "time_s", "time", "date")

_HOURS_IN = {
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "小时", "时"), 1.0),
    **dict.fromkeys(("d", "day", "days", "天", "日"), 24.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes", "分", "分钟"), 1 / 60),
    **dict.fromkeys(("s", "sec", "second", "seconds", "秒"), 1 / 3600),
}
_USUAL_UNIT = {"day": "d", "time_min": "min", "time_s": "s"}
_CLOCK_ONLY = re.compile(r"[上下午凌晨早中晚 ]{0,3}\d+[:：时点][\d:：.分秒]*( ?[AP]M)?", re.IGNORECASE)
_DURATION = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_COUNTED = re.compile(
    rf"第? ?(\d{{1,9}}(?:\.\d+)?) ?({'|'.join(_HOURS_IN)})|d(?:ay)? ?(\d{{1,4}})", re.IGNORECASE
)
_MOST_HOURS = 1e6
_DATED = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}|\d{4}年")


@dataclass(frozen=True)
class Timeline:
    """At least one of `hours` and `stamps` is present. NaN marks a row without a time."""

    hours: Floats | None
    stamps: Floats | None
    columns: list[Column]

    @property
    def values(self) -> Floats:
        """Hours if the table has them, else stamps."""
        values = self.stamps if self.hours is None else self.hours
        assert values is not None
        return values

    def require(self, timeless: Mask) -> None:
        """Refuses the rows that hold data but no time."""
        if timeless.any():
            raise InputError(
                f"{self.columns[0].place(int(timeless.argmax()))}: the time is missing; {FILL_IN}"
            )


def has_timeline(table: Table) -> bool:
    """Whether some column looks like a time."""
    return table.has(*TIME_KEYS) or _unnamed_stamps(table) is not None


def is_duration(text: str) -> bool:
    """Whether `text` is elapsed time with its unit, such as 36:30, 12 h or 第3天."""
    return bool(_DURATION.fullmatch(text) or _COUNTED.fullmatch(text))


def is_dated(text: str) -> bool:
    """Whether `text` starts like a date with its year."""
    return bool(_DATED.match(text))


def read_timeline(table: Table, *, otherwise: Column | None = None) -> Timeline:
    """The table's times. `otherwise` counts as hours if no column is named as a time."""
    date, time, hour, day = (table.find(key) for key in ("date", "time", "hour", "day"))
    elapsed = table.find("time_h") or table.find("time_min") or table.find("time_s")
    clock, days = time or hour, date or day
    if clock and days and not elapsed and (of_day := _hours_of_day(table, clock, days)) is not None:
        if day and not (date and time):
            return Timeline(hours_in(day) + of_day, None, [day, clock])
        return Timeline(None, stamps_in(table, days) + np.round(3600 * of_day), [days, clock])
    if time and _is_elapsed(time, has_date=date is not None):
        elapsed, time = elapsed or time, None
    stamped = _stamp_columns(date, time) or ([found] if (found := _unnamed_stamps(table)) else [])
    # A count of whole days is coarser than the stamps beside it.
    elapsed = elapsed or hour or (None if time else day) or (None if stamped else otherwise)
    if not elapsed and not stamped:
        raise table.lacks("time_h", " for hours, day=NAME for days or time=NAME for time stamps")
    if elapsed and len(stamped) == 1 and stamped[0] is date and ":" not in "".join(date.first_filled()):
        stamped = []
    return Timeline(
        hours_in(elapsed) if elapsed else None,
        stamps_in(table, *stamped) if stamped else None,
        [*([elapsed] if elapsed else []), *stamped],
    )


def hours_in(column: Column) -> Floats:
    """Elapsed time in hours, from numbers in the column's unit or from durations such as 36:30 and 第3天."""
    unit = fold(column.unit) or _USUAL_UNIT.get(column.key, "h")
    cells = column.first_filled()
    if cells and (all(map(is_duration, cells)) or any(map(_DURATION.fullmatch, cells))):
        hours = np.array([_duration(column, index, cell) for index, cell in enumerate(column.cells())])
    elif unit in _HOURS_IN:
        hours = replace(column, unit=column.unit or unit).numbers()
        # Rounding keeps minute 180 from falling just short of hour 3.
        hours = hours if _HOURS_IN[unit] == 1 else np.round(hours * _HOURS_IN[unit], 9)
    else:
        raise InputError(
            f"{column.origin.place}, column {column.header!r}: the unit {column.unit!r} is not h, d, min or s"
        )
    if len(absurd := np.flatnonzero(abs(hours) > _MOST_HOURS)):
        raise InputError(
            f"{column.place(absurd[0])}: {column.cell(absurd[0])!r} is over {_MOST_HOURS:,.0f} hours; "
            f"if these are time stamps, say --column time={column.header}"
        )
    return hours


def stamps_in(table: Table, *columns: Column) -> Floats:
    """UTC seconds from one column, or from a column of dates and one of clock times."""
    first = columns[0]
    order = table.options.date_order or _date_order(table, first)

    @lru_cache(maxsize=2**14)
    def seconds(text: str) -> float:
        return (
            math.nan
            if is_missing(text)
            else read_moment(tidy(text), order, table.options.timezone).timestamp()
        )

    texts: Iterable[str] = first.cells()
    if len(columns) > 1:
        texts = map(_joined, texts, columns[1].cells())
    stamps = np.empty(len(table))
    for index, text in enumerate(texts):
        try:
            stamps[index] = seconds(text)
        except InputError as error:
            raise InputError(f"{first.place(index)}: {error}") from None
    # Spreadsheets keep times as fractions of a day, a millisecond off.
    return np.round(stamps, 2)


def stamps_named(table: Table, key: str) -> Floats | None:
    """The times that go by our name `key`, such as 入窖日期 alone, or with 入窖时间 beside it."""
    columns = [column for column in table.columns if column.key == key]
    if len(columns) == 2 and len(_stamp_columns(*columns)) == 2:
        return stamps_in(table, *columns)
    return stamps_in(table, table.require(key)) if columns else None


def rows_by_group(codes: Ints, time: Floats) -> list[Ints]:
    """The rows of each code in order of time, groups in order of code. Ties keep the file's order."""
    rows = np.argsort(codes, kind="stable")
    groups = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1) if len(rows) else []
    return [group[np.argsort(time[group], kind="stable")] for group in groups]


def _joined(date: str, clock: str) -> str:
    if is_missing(date) or is_missing(clock):
        return ""
    return f"{re.sub('[T ]0?0:00(:00)?$', '', date.strip())} {clock.strip()}"


def _date_order(table: Table, column: Column) -> str:
    """One table writes all its dates one way, so a start may settle how to read an end."""
    dated = {column, *(each for each in table.columns if each.key in ("start", "end", "available"))}
    try:
        return date_order(chain.from_iterable(each.cells() for each in table.columns if each in dated))
    except InputError as error:
        raise InputError(
            f"{table.place}, column {column.header!r}: {error}, or say --date-order dmy, mdy or ymd"
        ) from None


def _hours_of_day(table: Table, clock: Column, days: Column) -> Floats | None:
    """The hours in `clock`, if they count from the start of each of the `days` rather than of the batch."""
    cells = clock.first_filled()
    are_numbers = all(map(is_number, cells)) and np.nanmax(clock.numbers(), initial=0) <= 24
    if not (are_numbers or (days.key == "day" and all(map(_DURATION.fullmatch, cells)))):
        return None
    hours = hours_in(clock)
    if np.nanmax(hours, initial=0) > 24:
        return None
    if clock.key == "hour":
        return hours
    # A column called just "time" may be either. A time of day comes round again.
    owners = [column.texts() for column in table.columns if column.key in ("batch", "pit")]
    times = list(zip(clock.texts(), *owners, strict=True))
    if len(set(zip(times, days.texts(), strict=True))) == len(set(times)):
        return None
    # A spreadsheet stores 6:00 as a quarter of a day.
    return np.round(24 * hours, 6) if are_numbers and np.nanmax(hours, initial=0) < 1 else hours


def _is_elapsed(time: Column, *, has_date: bool) -> bool:
    """Whether a column that is called just "time" counts from the batch's start."""
    cells = time.first_filled()
    if cells and all(map(_COUNTED.fullmatch, cells)) and not (has_date and _CLOCK_ONLY.fullmatch(cells[0])):
        return True
    if all(map(is_number, cells)):
        lowest = np.nanmin(time.numbers(), initial=math.inf)
        return bool(lowest < (1e8 if fold(time.unit) in _HOURS_IN else SPREADSHEET_DAYS[0]))
    if has_date or not all(_DURATION.fullmatch(cell) for cell in cells):
        return False
    if np.nanmax(hours_in(time)) <= 24 and hours_in(time)[0] != 0:
        raise InputError(
            f"{time.place(0)}: {cells[0]!r} has no date; add a date column, "
            f"or say --column time_h={time.header} if it is time since the start"
        )
    return True


def _stamp_columns(date: Column | None, time: Column | None) -> list[Column]:
    if date and time and all(_CLOCK_ONLY.fullmatch(cell) for cell in time.first_filled()):
        return [date, time]
    return [column] if (column := time or date) else []


def _unnamed_stamps(table: Table) -> Column | None:
    """The one column of dates under a name that we do not know, such as PDatTime."""
    found = [
        column
        for column in table.columns[:10]
        if not column.key and (cells := column.first_filled(5)) and all(map(is_dated, cells))
    ]
    return found[0] if len(found) == 1 else None


def _duration(column: Column, index: int, cell: str) -> float:
    if is_missing(cell):
        return math.nan
    if counted := _COUNTED.fullmatch(cell.strip()):
        return round(float(counted[1] or counted[3]) * _HOURS_IN[(counted[2] or "d").casefold()], 9)
    match = _DURATION.fullmatch(cell.strip())
    if not match:
        raise InputError(f"{column.place(index)}: {cell[:40]!r} is not a duration such as 36:30 or 12 h")
    return int(match[1]) + int(match[2]) / 60 + float(match[3] or 0) / 3600
