"""Galactic SPC, old and new. Layouts follow Galactic's SPC.H."""

import struct
from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import Spectra
from fermsense.errors import InputError
from fermsense.files.spectrum import MOST_POINTS, MOST_SPECTRA, MOST_VALUES, numbered, on_rising_axis

_NEW, _OLD = 0x4B, 0x4D
_NEW_HEADER, _OLD_HEADER, _SUBHEADER = 512, 224, 32
_SHORT_Y, _SEVERAL, _OWN_AXES, _LISTED_AXIS = 0x01, 0x04, 0x40, 0x80
_FLOAT_Y = -128
_LOG_OFFSET = 248
_X_UNITS = {0: "", 1: "cm-1", 2: "um", 3: "nm", 4: "s", 5: "min", 13: "raman shift"}
_Y_UNITS = {
    0: "",
    2: "absorbance",
    3: "kubelka-munk",
    4: "counts",
    10: "absorbance",
    128: "transmittance",
    129: "reflectance",
    130: "single beam",
}


@dataclass(frozen=True)
class _Header:
    is_old: bool
    flags: int
    exponent: int
    points: int
    first: float
    last: float
    count: int
    x_type: int
    y_type: int


class _Cursor:
    """Reads on through a file, up to where its spectra must end."""

    def __init__(self, data: bytes, start: int, end: int) -> None:
        self.data, self.position, self.end = data, start, end

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > self.end:
            raise InputError("holds fewer points than its header says; export or copy it again")
        return self.data[self.position - size : self.position]

    def floats(self, count: int) -> Floats:
        return np.frombuffer(self.take(4 * count), "<f4").astype(float)


def is_spc(data: bytes) -> bool:
    """The second byte gives the version. Text may have that letter there too, but has no run of NULs."""
    return (
        len(data) > _OLD_HEADER and data[1] in (_NEW, _OLD) and data[0] != ord("P") and b"\0\0" in data[:64]
    )


def spc_spectra(data: bytes, name: str) -> list[Spectra]:
    """One set of spectra, or a set for each where they have axes of their own."""
    header = _old_header(data) if data[1] == _OLD else _new_header(data)
    own_axes = header.flags & _OWN_AXES
    points = 0 if own_axes else header.points
    if not 0 < header.count <= MOST_SPECTRA or points > MOST_POINTS or points * header.count > MOST_VALUES:
        raise InputError(f"states {header.count:,} spectra of {points:,} points, which is beyond the limits")
    log = 0 if header.is_old else struct.unpack_from("<I", data, _LOG_OFFSET)[0]
    cursor = _Cursor(data, _OLD_HEADER if header.is_old else _NEW_HEADER, min(log or len(data), len(data)))
    listed = header.flags & _LISTED_AXIS
    axis = cursor.floats(points) if listed else np.linspace(header.first, header.last, points)
    axes, rows = [], []
    for _ in range(header.count):
        exponent, own_points = struct.unpack_from("<xb14xI", cursor.take(_SUBHEADER))
        axes.append(cursor.floats(own_points) if own_axes else axis)
        rows.append(_values(cursor, header, exponent, len(axes[-1])))
    if not own_axes and cursor.end - cursor.position >= 4 and data[cursor.position : cursor.end].strip(b"\0"):
        raise InputError("holds more points than its header says; export or copy it again")
    names = numbered(name, header.count)
    x_unit = _X_UNITS.get(header.x_type, f"spc type {header.x_type}")
    y_unit = _Y_UNITS.get(header.y_type, f"spc type {header.y_type}")
    if not own_axes:
        return [on_rising_axis(names, axis, np.array(rows), x_unit, y_unit)]
    return [on_rising_axis([n], x, y, x_unit, y_unit) for n, x, y in zip(names, axes, rows, strict=True)]


def _new_header(data: bytes) -> _Header:
    if len(data) < _NEW_HEADER:
        raise InputError("ends within its header; export or copy it again")
    flags, exponent, points, first, last, count, x_type, y_type = struct.unpack_from("<BxxbIddIBB", data)
    return _Header(
        False, flags, exponent, points, first, last, count if flags & _SEVERAL else 1, x_type, y_type
    )


def _old_header(data: bytes) -> _Header:
    flags, exponent, points, first, last, x_type, y_type = struct.unpack_from("<BxhfffBB", data)
    if not 0 < points <= MOST_POINTS or abs(exponent) > 128:
        raise InputError("its header is damaged; export or copy it again")
    # The old form does not count its spectra.
    size = _SUBHEADER + int(points) * (2 if flags & _SHORT_Y else 4)
    count = max(1, (len(data) - _OLD_HEADER) // size) if flags & _SEVERAL else 1
    return _Header(True, flags, exponent, int(points), first, last, count, x_type, y_type)


def _values(cursor: _Cursor, header: _Header, own_exponent: int, points: int) -> Floats:
    """Floats, or else signed binary fractions times a power of two."""
    exponent = own_exponent if header.flags & _SEVERAL else header.exponent
    if _FLOAT_Y in (exponent, header.exponent):
        return cursor.floats(points)
    if header.flags & _SHORT_Y:
        fractions = np.frombuffer(cursor.take(2 * points), "<i2") / 2**16
    elif header.is_old:
        # The more significant half comes first.
        halves = np.frombuffer(cursor.take(4 * points), [("high", "<i2"), ("low", "<u2")])
        fractions = halves["high"] / 2**16 + halves["low"] / 2**32
    else:
        fractions = np.frombuffer(cursor.take(4 * points), "<i4") / 2**32
    values: Floats = np.ldexp(fractions, exponent)
    return values
