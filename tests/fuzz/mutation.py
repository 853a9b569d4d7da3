"""Small random changes to valid inputs: as bytes, as the cells of a table, and as a tree of values."""

import copy
import math
import re

_BYTES = [
    *(bytes([byte]) for byte in b'\0\x01\x7d\x7e\x7f\x80\xff,;\n\r\t" -:.'),
    *(b"", b"\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\xff" * 8, b"\0" * 8, b"\0\0\x80\x7f"),
]
NUMERALS = [
    *("0", "-0", "1", "-1", "2", "0.5", "255", "65536", "999999", "4294967296", "9" * 30, "9" * 5000),
    *("1e18", "1e308", "-1e308", "1e999", "5e-324", "nan", "inf", "1,234", "1_0", "１２", "²", "٣", "12.5%"),
]
TIMES = [
    *("2027-01-01 00:00", "2026-12-20T08:00:00+08:00", "2027/1/2 8:00", "2027年1月3日 下午3时", "01/02/2027"),
    *("1971-01-01", "2200-12-31 24:00", "0001-01-01", "9999-12-31T23:59:59-23:59", "46388.5", "1798761600"),
    *("Jan 2 2027 8:00 PM", "Sat Jan  2 08:00:00 2027", "24.01.2027 20:00", "20270102T0800Z"),
    *("36:30", "8:00"),
]
TEXTS = [
    *("", " ", "\0", "\n", ".", "..", "/", "a/b", "#", "+", "~no-such-user", "{0}", "%s", "'", '"', "=1+1"),
    *("<b>", "1号窖", "未测", "合计", "\ufeff", "\u202e", "😀", "x" * 100, "x" * 5000, "[" * 5000),
    *("node", "yield", "start"),
]
_NUMBERS = [0, 1, -1, 2, 3, 100, 10**4, 10**6, 10**9, 2**31, 2**63, -(2**63), 10**30]
_NUMBERS += [0.0, 0.5, -0.5, 1e-9, 5e-324, 1e15, 1e308, -1e308, math.inf, math.nan]
_OTHERS = [None, True, False, [], {}, [[]], [0], [""], {"": 0}]


def damaged(data, rng, reach=None):
    """Up to four bytes or runs of them are overwritten, added or dropped, within the first `reach`."""
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at = rng.randrange(min(reach or len(data), len(data)) + 1)
        piece = rng.choice(
            (rng.choice(_BYTES), rng.choice(_BYTES), rng.randbytes(1), data[at // 2 : at][:30])
        )
        data[at : at + (len(piece) if rng.random() < 0.8 else rng.randrange(12))] = piece
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.03 else data)


def retyped(text, rng, words=()):
    """Up to three numbers or words become others, or lines are dropped or repeated."""
    for _ in range(rng.choice((1, 1, 2, 3))):
        if rng.random() < 0.2:
            parts = text.splitlines(keepends=True) or [""]
            parts[rng.randrange(len(parts))] = rng.choice(parts) * rng.randrange(3)
        else:
            parts = re.split(rng.choice((r"([,;\t\n=])", r"([,;\t\n=])", r"([^\w.])")), text)
            pool = rng.choice((NUMERALS, NUMERALS, TIMES, TEXTS, parts[::2], words or NUMERALS))
            parts[rng.randrange(0, len(parts), 2)] = rng.choice(pool)
        text = "".join(parts)
    return text


def altered(tree, rng):
    """A copy with a value or two replaced, mostly by one of their own type, or dropped, or repeated."""
    tree = copy.deepcopy(tree)
    for _ in range(rng.choice((1, 1, 1, 2))):
        if not (places := list(_places(tree))):
            break
        (parent, key), (other, other_key) = rng.choice(places), rng.choice(places)
        chance = rng.random()
        if chance < 0.7:
            parent[key] = _like(parent[key], rng)
        elif chance < 0.8:
            parent[key] = copy.deepcopy(rng.choice((other[other_key], rng.choice(_OTHERS))))
        elif chance < 0.9:
            del parent[key]
        elif isinstance(parent, dict):
            parent[rng.choice((str(other_key), rng.choice(TEXTS)))] = copy.deepcopy(parent[key])
        else:
            parent.append(copy.deepcopy(parent[key]))
    return tree


def _places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from _places(value)


def _like(value, rng):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return rng.choice((rng.choice(_NUMBERS), rng.choice(_NUMBERS), value + 1, value - 1, 2 * value))
    if isinstance(value, str):
        renumbered = re.sub(
            r"\d+", lambda number: str(rng.randrange(10 ** len(number[0][:4]))), value, count=1
        )
        return rng.choice((rng.choice(TEXTS), rng.choice(TIMES), rng.choice(NUMERALS), renumbered))
    return type(value)()
