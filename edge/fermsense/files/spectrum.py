"""What the readers of spectrum files share: names for units, and the checks on what they found."""

import re
import unicodedata

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import Spectra
from fermsense.errors import InputError

LARGEST_SPECTRUM_FILE = 128 * 2**20
MOST_POINTS = 1_000_000
# Over all the spectra of one instrument's file.
MOST_SPECTRA = 100_000
MOST_VALUES = 10_000_000
PER_CENT = " %"

_X_UNITS = {
    "cm-1": r"cm\^?-1|1/cm|wavenumber|波数",
    "um": r"(?<![a-z])[uμ]m\b|micro(met|n)|微米",
    "nm": r"(?<![a-z])nm\b|nanomet|纳米|wavelength|波长",
}
_Y_UNITS = {
    "absorbance": r"absorb|log\d* ?\(?1/[rt]|吸光|^(a|abs|au|od)$",
    "reflectance": r"reflect|反射|^%? ?r ?%?$",
    "transmittance": r"transmi|透[射过光]|^%? ?t ?%?$",
}


def x_unit_in(text: str) -> str:
    """The unit of an axis that `text` mentions, or ""."""
    return _mentioned(_X_UNITS, text)


def y_unit_in(text: str) -> str:
    """The measured quantity that `text` mentions, or ""."""
    unit = _mentioned(_Y_UNITS, text)
    return unit + PER_CENT if unit in ("reflectance", "transmittance") and "%" in text else unit


def _mentioned(units: dict[str, str], text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").casefold().strip()
    return next((unit for unit, pattern in units.items() if re.search(pattern, text)), "")


def require_count(found: int, stated: float) -> None:
    """A file that holds more or fewer points than it says is cut short or misread."""
    if found != stated:
        raise InputError(f"holds {found} points but its header says {stated:.0f}; export or copy it again")


def numbered(name: str, count: int) -> list[str]:
    """Names for a file's spectra. They differ, since equal names would mean replicates."""
    return [name] if count == 1 else [f"{name} #{number}" for number in range(1, count + 1)]


def on_rising_axis(samples: list[str], axis: Floats, values: Floats, x_unit: str, y_unit: str) -> Spectra:
    """Spectra from points in any order, a row of `values` per sample."""
    if not 2 <= len(axis) <= MOST_POINTS:
        raise InputError(f"has {len(axis)} point(s), and a spectrum may have 2 to {MOST_POINTS:,}")
    if not np.isfinite(axis).all():
        raise InputError("its axis has a point that is not a number")
    rising = np.argsort(axis, kind="stable")
    axis = np.asarray(axis, float)[rising]
    if len(twice := axis[1:][axis[1:] == axis[:-1]]):
        raise InputError(f"its axis has the point {twice[0]:g} twice")
    values = np.asarray(values, float).reshape(len(samples), len(axis))[:, rising]
    # A detector that saw no light gives an infinite absorbance, which is a missing value.
    values[np.isinf(values)] = np.nan
    return Spectra(samples, axis, values, x_unit, y_unit)
