"""Decodes a Column scan as the instrument stores it, without TI's library. No I/O."""

import math
import struct
from dataclasses import dataclass
from itertools import accumulate, repeat
from typing import NamedTuple

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.errors import InputError

MARK = b"tpl\0"
MAX_SAMPLES = 864
# Version, name, temperatures, humidity, lamp, index, wavelength coefficients, serial, sampling and gain.
HEADER = struct.Struct("<I20s7xhhHHI24x3d8sHBBB")
SECTION = struct.Struct("<BBHHHH")
_LAST_COLUMN = 853
_COLUMN, _HADAMARD = 0, 1
# Automatic gain stays under 90 % of the converter's 24 signed bits.
_SATURATION = 7_549_747


class Layout(NamedTuple):
    signature: bytes
    header: int
    samples: int
    blocks: tuple[int, ...] = ()


SECTIONED = Layout(b"S(uc#cccccccjjvvu$(f#f#)c#vccc)\0", 56, 330, blocks=(160, 242, 315))
PLAIN = Layout(b"S(uc#cccccccjjvvu$(f#f#)c#vccccvc#c#vvcvvi#)\0", 81, 245)
SECTION_COUNT_AT, SECTIONS_AT = 241, 265


class Section(NamedTuple):
    kind: int
    width: int
    start_nm: int
    end_nm: int
    points: int
    exposure: int = 0


@dataclass(frozen=True)
class Scan:
    """`intensities` are counts above the dark level at this scan's `gain`, by rising wavelength in nm."""

    name: str
    serial: str
    index: int
    wavelengths: Floats
    intensities: Floats
    gain: int
    saturated: bool
    lamp: int
    temperature_c: float
    detector_c: float
    humidity: float
    sections: tuple[Section, ...]


def is_scan(data: bytes) -> bool:
    return _layout(data) is not None


def decode_scan(data: bytes) -> Scan:
    """Raises InputError, to whose message the caller adds where the bytes came from."""
    layout = _layout(data)
    if layout is None:
        raise InputError("this is not a NIRscan scan: it does not begin with a known signature.")
    if len(data) < (size := layout.samples + 4 * MAX_SAMPLES):
        raise _damaged(f"it has {len(data)} bytes of at least {size}")
    if not all(data.startswith(MARK, start) for start in layout.blocks):
        raise _damaged("a block is out of place")
    fields = HEADER.unpack_from(data, layout.header)
    version, name, system, detector, humidity, lamp, index = fields[:7]
    serial, count, first_dark, dark_spacing, gain = fields[10:]
    if version != 1 or count > MAX_SAMPLES or dark_spacing == 0:
        raise _damaged(f"its header gives version {version}, {count} samples and dark spacing {dark_spacing}")
    if gain == 0:
        raise InputError("the instrument failed to set its gain for this scan. Scan again.")

    sections = _sections(data, layout)
    samples = np.frombuffer(data, "<i4", count, layout.samples).astype(float)
    dark = (np.arange(count) - first_dark) % dark_spacing == 0
    points = sum(section.points for section in sections)
    if count - dark.sum() != points or not dark.any():
        raise _damaged(f"{count} samples, {dark.sum()} of them dark, do not make {points} points")
    wavelengths = np.concatenate([wavelengths_of(section, fields[7:10]) for section in sections])
    # Sections may overlap, and two close points may fall on one mirror column.
    order = np.argsort(wavelengths, kind="stable")
    order = order[np.diff(wavelengths[order], prepend=-np.inf) > 0]
    return Scan(
        name=text(name),
        serial=text(serial),
        index=index,
        wavelengths=wavelengths[order],
        intensities=samples[~dark][order] - math.trunc(samples[dark].mean()),
        gain=gain,
        saturated=bool(samples.max() > _SATURATION),
        lamp=lamp,
        temperature_c=system / 100,
        detector_c=detector / 100,
        humidity=humidity / 100,
        sections=sections,
    )


def text(field: bytes) -> str:
    """What follows the first NUL is left-over memory."""
    return field.partition(b"\0")[0].decode("ascii", "replace")


def wavelengths_of(section: Section, coefficients: tuple[float, ...]) -> Floats:
    """Points are evenly spaced in mirror columns, and column x sees c0 + c1·x + c2·x² nm."""
    first, last = (_column_of(nm, coefficients) for nm in (section.start_nm, section.end_nm))
    # Stepwise, as the instrument does it: multiplying would round some points into the next column.
    steps = repeat((last - first) / (section.points - 1), section.points - 1)
    columns = np.trunc(list(accumulate(steps, initial=first))) - (0 if section.width % 2 else 0.5)
    c0, c1, c2 = coefficients
    wavelengths: Floats = c0 + c1 * columns + c2 * columns**2
    return wavelengths


def _column_of(nm: float, coefficients: tuple[float, ...]) -> float:
    c0, c1, c2 = coefficients
    discriminant = c1 * c1 - 4 * c2 * (c0 - nm)
    if c2 and discriminant >= 0 and all(abs(each) < 1e6 for each in coefficients):
        for sign in (-1, 1):
            if 0 <= (column := (-c1 + sign * math.sqrt(discriminant)) / (2 * c2)) <= _LAST_COLUMN:
                return column
    raise _damaged(f"its calibration does not reach {nm} nm")


def _layout(data: bytes) -> Layout | None:
    known = (each for each in (SECTIONED, PLAIN) if data.startswith(each.signature, 8))
    return next(known, None) if data.startswith(MARK) else None


def _sections(data: bytes, layout: Layout) -> tuple[Section, ...]:
    if layout is PLAIN:
        start_nm, end_nm, width, points = struct.unpack_from("<HHBH", data, 236)
        sections = [Section(data[185], width, start_nm, end_nm, points)]
    elif 1 <= (count := data[SECTION_COUNT_AT]) <= 5:
        sections = [
            Section(*each) for each in SECTION.iter_unpack(data[SECTIONS_AT:][: count * SECTION.size])
        ]
    else:
        raise _damaged(f"it has {count} sections")
    if any(section.kind == _HADAMARD for section in sections):
        raise InputError("this is a Hadamard scan, which cannot be decoded. Choose a Column configuration.")
    if any(section.kind != _COLUMN or section.points < 2 for section in sections):
        raise _damaged("a section is of no known type, or has under two points")
    return tuple(sections)


def _damaged(why: str) -> InputError:
    return InputError(f"the NIRscan scan is damaged: {why}.")
