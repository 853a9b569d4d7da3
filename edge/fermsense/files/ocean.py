"""Text exports of Ocean's SpectraSuite and OceanView."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from fermsense.analysis.data import Spectra
from fermsense.errors import InputError
from fermsense.files.spectrum import MOST_POINTS, on_rising_axis, require_count, x_unit_in


def is_ocean(data: bytes) -> bool:
    """Its settings end at a line such as >>>>>Begin Spectral Data<<<<<."""
    return bool(re.search(rb"[\r\n]>>>>>[^\r\n<>]{1,80}<<<<<", data[:8192]))


def ocean_spectra(lines: Iterable[str], name: str, warn: Callable[[str], None]) -> list[Spectra]:
    """The one spectrum. These files do not say what quantity they hold."""
    stated, x_unit = None, "nm"
    points: list[tuple[float, float]] = []
    markers, is_splice = 0, False
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(">>>>>"):
            markers += 1
        elif not markers:
            is_splice |= number == 1 and "splice" in line.casefold()
            if count := re.fullmatch(r"[^:]*p[ií]xel[^:]*: *(\d{1,9})", line[:200], re.IGNORECASE):
                stated = int(count[1])
            elif line.startswith("XAxis mode"):
                x_unit = x_unit_in(line) or line.partition(":")[2].strip().casefold()
        elif line and len(points) <= MOST_POINTS:
            points.append(_point(line, number))
    if stated is not None and is_splice and len(points) > stated:
        # OceanView joins several spectrometers' readings, but counts the pixels of only one.
        warn(f"a splice of {len(points)} points; its header's {stated} are one spectrometer's")
    elif stated is not None:
        require_count(len(points), stated)
    axis, values = np.array(points).reshape(-1, 2).T
    return [on_rising_axis([name], axis, values, x_unit, "")]


def _point(line: str, number: int) -> tuple[float, float]:
    try:
        # The program writes its computer's decimal mark, and never a thousands mark.
        x, y = map(float, line.replace(",", ".").split())
    except ValueError:
        raise InputError(f"line {number}: {line[:40]!r} is not a wavelength and a value") from None
    return x, y
