"""Numbers as they are typed: decimal commas, thousands marks, per cent signs, and words for "none"."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from fermsense.errors import InputError
from fermsense.files.names import tidy

_MISSING = re.compile(r"[-–—/\\?.*]*|n/?a|n\.a\.|nan|null|#[a-z/0]+[!?]?|未测|未检|缺失|缺测", re.IGNORECASE)
_NO_NUMBER = re.compile(r"none|nd|n\.d\.|err(or)?|无|空", re.IGNORECASE)
_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_LONGEST = 64
# Nothing measured is this large. Loggers write 9.9e37 for a fault, and sums of such numbers overflow.
LARGEST_NUMBER = 1e30


def _proof(mark: str, other: str) -> re.Pattern[str]:
    """Finds, among cells joined by NUL, one in which `mark` can only be the decimal mark."""
    ungrouped = rf"(?![1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\deE]))\d{{0,20}}"
    grouped = rf"\d{{1,3}}(?:[{other} \xa0\u202f']\d{{3}}){{1,5}}"
    number = rf"[+−-]?(?:{ungrouped}|{grouped})[{mark}]\d{{1,30}}(?:[eE][+-]?\d{{1,4}})?"
    return re.compile(rf"\0 {{0,20}}{number} ?(?:%|℃|°C)? {{0,20}}(?![^\0])")


_PROOFS = {".": _proof(".", ","), ",": _proof(",", ".")}


def decimal_mark(blocks: Iterable[str]) -> str | None:
    """The one decimal mark that these NUL-joined cells prove, if there is just one."""
    unproven = dict(_PROOFS)
    for block in blocks:
        for mark, proof in list(unproven.items()):
            if mark in block and proof.search(f"\0{block}"):
                del unproven[mark]
    proven = _PROOFS.keys() - unproven.keys()
    return proven.pop() if len(proven) == 1 else None


def is_missing(text: str) -> bool:
    """Whether a cell is empty or says so, such as n/a or #DIV/0!."""
    return bool(_MISSING.fullmatch(text.strip()))


def is_number(text: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    number = parse_number(text, ",", stated=True)
    return number is not None and not math.isnan(number)


@lru_cache(maxsize=4096)
def parse_number(text: str, mark: str | None = None, unit: str = "", *, stated: bool = False) -> float | None:
    """A cell's number, NaN if it is missing, or None if it is other text.

    `mark` settles 1,234 and 1.234; it was `stated` by the user or else seen in other cells.
    """
    text = unicodedata.normalize("NFKC", tidy(text)).replace("。", ".").strip().removeprefix("'")
    if is_missing(text) or _NO_NUMBER.fullmatch(text):
        return math.nan
    if len(text) > _LONGEST:
        return None
    for suffix in (unit, "%", "°C", "度"):
        text = text.removesuffix(suffix).rstrip()
    text = re.sub(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", re.sub("[−–]", "-", text))
    if (either := _EITHER.fullmatch(text)) and either[1] != (mark or "."):
        if not stated and mark != ".":
            raise InputError(f"{text!r} could be a decimal or thousands: say --decimal point or comma")
        return float(text.replace(either[1], ""))
    if _PLAIN.fullmatch(text):
        number = float(text.replace(",", "."))
    elif grouped := _GROUPED.fullmatch(text):
        number = float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    else:
        return None
    return number if abs(number) < LARGEST_NUMBER else None
