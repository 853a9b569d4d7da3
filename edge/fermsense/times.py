"""Times as people and loggers write them, and as we write them. Ours are UTC seconds since 1970."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

from fermsense.errors import InputError

DATE_ORDERS = ("dmy", "mdy", "ymd")
# What a bare number means. No two ranges overlap, and no batch's age in hours reaches the first.
SPREADSHEET_DAYS = (30_000, 80_000)
UNIX_SECONDS = (6e8, 5e9)

_SPREADSHEET_EPOCH = date(1899, 12, 30)
_LONGEST = 64
_SHORT_DATE = re.compile(r"\s*(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?!\d)")
_YEARLESS = re.compile(r"\s*\d\d?(月\d\d?|[-/]\d\d?(\s|$))")
_LONG_DATE = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号.]?|(\d{4})(\d\d)(\d\d)")
_CLOCK_START = re.compile(r"(?:上午|下午|凌晨|早上|中午|晚上)? ?(?<!\d)\d\d?(?:[:时点]| ?[AaPp][Mm])")
_CLOCK = re.compile(
    r"(?P<half>上午|下午|凌晨|早上|中午|晚上)? ?(?P<hour>\d\d?)"
    r"(?:[:时点](?:(?P<minute>\d\d?)(?:[:分](?:(?P<second>\d\d?(?:[.,]\d+)?)秒?)?)?)?)?"
    r" ?(?P<meridiem>[AP]M)? ?(?P<utc>Z|UTC|GMT)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)


def iso(seconds: float) -> str:
    """Such as 2027-01-02T08:00:00Z."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(text: str, order: str | None = None, zone: tzinfo | None = None) -> float:
    """One typed time. Without an offset it is in `zone`, by default this computer's."""
    moment = read_moment(text, order or date_order([text]), zone)
    if moment.timestamp() != moment.replace(fold=1).timestamp():
        raise InputError(f"the clocks change at {text!r}: add its offset from UTC, such as +01:00")
    return moment.timestamp()


def read_moment(text: str, order: str, zone: tzinfo | None) -> datetime:
    """The date and time that `text` spells, where dates such as 01/02/2027 are in `order`."""
    try:
        moment = _moment(text.strip(), order)
        if not 1971 <= moment.year <= 2200:
            raise ValueError(moment.year)
    except (ValueError, OverflowError):
        cause = "has no year" if _YEARLESS.match(text) else "is not a date and time"
        raise InputError(f"{text[:_LONGEST]!r} {cause}: write it like 2027-01-02 08:00") from None
    return moment.replace(tzinfo=zone) if zone and not moment.tzinfo else moment


def date_order(texts: Iterable[str]) -> str:
    """The order of day, month and year that fits all of `texts`. Refuses to choose between two."""
    dates = list(dict.fromkeys(match[0].strip() for match in map(_SHORT_DATE.match, texts) if match))
    # Nobody puts the month first where dates have dots, but 26.03.01 is a Chinese way to write 1 March.
    orders = ("dmy", "ymd") if dates and all("." in each for each in dates) else DATE_ORDERS
    readings = {order: [_short_date(each, order) for each in dates] for order in orders}
    best, *others = sorted(orders, key=lambda order: readings[order].count(None))
    for other in others:
        if readings[other].count(None) > readings[best].count(None):
            break
        for text, one, another in zip(dates, readings[best], readings[other], strict=True):
            if one and another and one != another:
                raise InputError(f"{text!r} could be {one} or {another}: write the year first, in full")
    return best


def _moment(text: str, order: str) -> datetime:
    if text[4:5] == "-":
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if len(text) > _LONGEST:
        raise ValueError(text)
    text = unicodedata.normalize("NFKC", text)
    # C's own spelling puts the year after the time.
    text = (
        re.sub(r" (\d\d:\d\d:\d\d(?: UTC| GMT)?) (\d{4})$", r" \2 \1", text) if text[:1].isalpha() else text
    )
    if clock := _CLOCK_START.search(text):
        since_midnight, zone = _clock(text[clock.start() :].strip().upper())
        return datetime.combine(_date(text[: clock.start()], order), time(), zone) + since_midnight
    if re.fullmatch(r"\d{5,}([.,]\d+)?", text):
        return _numbered_moment(text)
    if re.fullmatch(r"\d{8}[ T_]\d{4}(\d\d)?Z?", text):
        return datetime.fromisoformat(text)
    return datetime.combine(_date(text, order), time())


def _numbered_moment(text: str) -> datetime:
    number = float(text.replace(",", "."))
    if SPREADSHEET_DAYS[0] <= number < SPREADSHEET_DAYS[1]:
        return datetime.combine(_SPREADSHEET_EPOCH, time()) + timedelta(seconds=round(number * 86_400))
    if len(text) in (8, 12, 14) and text.isdigit() and text.startswith(("19", "20")):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    for seconds in (number, number / 1000):
        if UNIX_SECONDS[0] <= seconds < UNIX_SECONDS[1]:
            return datetime.fromtimestamp(seconds, UTC)
    raise ValueError(text)


@lru_cache(maxsize=1024)
def _date(text: str, order: str) -> date:
    text = re.sub(r"\(?(星期|周)[一二三四五六日天]\)?|(?<=\d)T$", "", text).strip(" ,@_")
    text = re.sub(r"^(?=\d\d年)", "20", text)
    if match := _LONG_DATE.fullmatch(text):
        return date(*(int(part) for part in match.groups() if part))
    if _SHORT_DATE.fullmatch(text) and (day := _short_date(text, order)):
        return day
    if not re.search("[A-Za-z]{3}", text):
        raise ValueError(text)
    from dateutil.parser import parse

    # dateutil fills in what is absent, so a whole date is one that two defaults agree on.
    first, second = (
        parse(text, default=datetime(year, part, part, tzinfo=UTC), yearfirst=order == "ymd", ignoretz=True)
        for year, part in ((2000, 1), (2004, 3))
    )
    if first.date() != second.date() or first.time() != time():
        raise ValueError(text)
    return first.date()


def _short_date(text: str, order: str) -> date | None:
    parts = dict(zip(order, re.findall(r"\d+", text), strict=True))
    year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
    try:
        return date(year, int(parts["m"]), int(parts["d"])) if len(parts["y"]) > 1 else None
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def _clock(text: str) -> tuple[timedelta, tzinfo | None]:
    match = _CLOCK.fullmatch(text)
    if not match:
        raise ValueError(text)
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    half = match["meridiem"] or match["half"]
    if half in ("AM", "上午", "凌晨") and hour == 12:
        hour = 0
    elif half == "晚上" and hour == 12:
        hour = 24
    elif (half in ("PM", "下午", "晚上") and hour < 12) or (half == "中午" and hour < 3):
        hour += 12
    since_midnight = timedelta(hours=hour, minutes=minute, seconds=second)
    if minute > 59 or second >= 61 or since_midnight > timedelta(days=1):
        raise ValueError(text)
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        return since_midnight, timezone(-offset if match["sign"] == "-" else offset)
    return since_midnight, UTC if match["utc"] else None
