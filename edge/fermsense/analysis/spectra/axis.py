"""Brings spectra to another axis and other units, or says why that cannot be done."""

from dataclasses import replace

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import Spectra
from fermsense.errors import InputError

NM_PER_CM = 1e7
FRACTIONS = ("reflectance", "transmittance")
# A stretch without readings may be this many of the wanted axis's steps, or this share of its length.
WIDEST_GAP_STEPS = 4
WIDEST_GAP_SHARE = 0.025


def to_absorbance(fraction: Floats) -> Floats:
    """log10(1/R). Where no light arrived there is no absorbance, so that is NaN."""
    return -np.log10(np.where(fraction > 0, fraction, np.nan))


def in_units(spectra: Spectra, x_unit: str, y_unit: str) -> Spectra:
    """The same spectra in other units. Where either side states no unit, the two are taken to agree."""
    if x_unit and spectra.x_unit and x_unit != spectra.x_unit:
        if {x_unit, spectra.x_unit} != {"nm", "cm-1"} or spectra.axis[0] <= 0:
            raise _not_convertible(spectra.x_unit, x_unit)
        axis, values = NM_PER_CM / spectra.axis[::-1], spectra.values[:, ::-1]
        spectra = replace(spectra, axis=axis, values=values, x_unit=x_unit)
    if y_unit and spectra.y_unit and y_unit != spectra.y_unit:
        if y_unit == "absorbance" and spectra.y_unit in FRACTIONS:
            values = to_absorbance(spectra.values)
        elif spectra.y_unit == "absorbance" and y_unit in FRACTIONS:
            values = 10.0**-spectra.values
        else:
            raise _not_convertible(spectra.y_unit, y_unit)
        spectra = replace(spectra, values=values, y_unit=y_unit)
    return spectra


def resample(spectra: Spectra, onto: Floats) -> Floats:
    """The values at the points `onto`, by cubics through the four nearest readings."""
    axis = spectra.axis
    _require_cover(axis, onto, spectra.x_unit)
    after = np.searchsorted(axis, onto)
    same = np.minimum(after, len(axis) - 1)
    if np.array_equal(axis[same], onto):
        return spectra.values[:, same]
    order = min(4, len(axis))
    nearest = np.clip(after - order // 2, 0, len(axis) - order) + np.arange(order)[:, None]
    values = np.zeros((len(spectra.values), len(onto)))
    for index, points in enumerate(nearest):
        others = axis[np.delete(nearest, index, axis=0)]
        values += spectra.values[:, points] * np.prod((onto - others) / (axis[points] - others), axis=0)
    return values


def span(axis: Floats, unit: str) -> str:
    """Such as "901-1700 nm"."""
    return f"{axis[0]:.5g}-{axis[-1]:.5g} {unit}".strip()


def _require_cover(axis: Floats, onto: Floats, unit: str) -> None:
    # Two instruments of one make end a fraction of a step apart, which is no reason to refuse.
    steps = np.diff(axis) if len(axis) > 1 else np.zeros(1)
    wanted_steps = np.gradient(onto)
    slack = np.minimum(steps[[0, -1]], wanted_steps[[0, -1]]) / 2
    if onto[0] < axis[0] - slack[0] or onto[-1] > axis[-1] + slack[1]:
        raise InputError(
            f"The spectra cover {span(axis, unit)}, but {span(onto, unit)} is needed. "
            "Scan the whole of that range, or train a model on the narrower one with --inputs LOW-HIGH."
        )
    before = np.clip(np.searchsorted(axis, onto) - 1, 0, len(steps) - 1)
    to_reading = np.minimum(abs(onto - axis[before]), abs(axis[before + 1] - onto))
    widest = np.maximum(WIDEST_GAP_STEPS * wanted_steps, WIDEST_GAP_SHARE * (onto[-1] - onto[0]))
    if (in_gap := to_reading > widest / 2).any():
        first = before[in_gap.argmax()]
        raise InputError(
            f"The spectra have no readings within {span(axis[first : first + 2], unit)}, "
            "which is too wide a gap to fill. Scan with more points."
        )


def _not_convertible(found: str, wanted: str) -> InputError:
    return InputError(
        f"The spectra are in {found}, which cannot be converted to the {wanted} that is needed."
    )
