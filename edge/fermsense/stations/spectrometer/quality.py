"""Turns counts into absorbance, and says when a scan cannot be believed. No I/O."""

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.spectra.axis import to_absorbance
from fermsense.stations.spectrometer.records import Refusal, Scan
from fermsense.stations.spectrometer.settings import ScanLimits

SATURATED = Refusal(
    "saturated",
    "The detector is saturated. Shade the window, or lower the instrument's gain or lamp_percent.",
)
_EMPTY = Refusal("empty_window", "Hardly any light came back. Cover the whole window, and scan again.")
# A lamp that adds less than this share to the dark level is out.
_LEAST_OVER_DARK = 0.05


def net_counts(scan: Scan, dark: Scan | None) -> Floats:
    """A row per repeat."""
    counts = np.array(scan.counts)
    return counts - dark.mean_counts() if dark else counts


def level(scan: Scan, dark: Scan | None) -> float:
    return float(net_counts(scan, dark).mean())


def absorbance(scan: Scan, white: Scan, dark: Scan | None) -> list[float | None]:
    full = net_counts(white, dark).mean(axis=0)
    values = to_absorbance(net_counts(scan, dark).mean(axis=0) / np.where(full > 0, full, np.nan))
    return nullable(values.round(7))


def nullable(values: Floats) -> list[float | None]:
    return [value if value == value else None for value in values.tolist()]


def shape_difference(one: Floats, other: Floats) -> float:
    """Between two absorbance spectra, apart from the offset that comes with how a sample is placed."""
    difference = one - other
    known = difference[np.isfinite(difference)]
    return float(known.std()) if len(known) else np.inf


def judge_white(
    white: Scan, dark: Scan | None, best: float, least: float, limits: ScanLimits
) -> Refusal | None:
    """`best` is the level of the brightest earlier white, or 0; `least` is the lowest believable peak."""
    now = level(white, dark)
    floor = _LEAST_OVER_DARK * abs(float(dark.mean_counts().mean())) if dark else 0.0
    if now <= max(floor, limits.least_reflectance * best) or net_counts(white, dark).max() < least:
        message = (
            "Hardly any light came back. Put the white tile on the window; if it is there, the lamp is out."
        )
        return Refusal("empty_window", message)
    if now < limits.weakest_lamp * best:
        return Refusal(
            "weak_lamp",
            f"The white is only {now / best:.0%} as bright as it has been. Clean the tile and the window, or "
            "replace the lamp. After changing the lamp or the tile, use --new-lamp.",
        )
    return _judge_repeats(white, dark, limits)


def judge_sample(scan: Scan, white: Scan, dark: Scan | None, limits: ScanLimits) -> Refusal | None:
    if scan.lamp is not None and white.lamp and scan.lamp < limits.weakest_lamp * white.lamp:
        share = f"{scan.lamp / white.lamp:.0%}"
        message = f"The lamp has {share} of its brightness at the white reference. Check it and its supply."
        return Refusal("weak_lamp", message)
    light, full = level(scan, dark), level(white, dark)
    if light <= max(limits.least_reflectance * full, 0):
        return _EMPTY
    if light > limits.most_reflectance * full:
        message = "The sample is far brighter than the white reference. Take that again, with the white tile."
        return Refusal("brighter_than_white", message)
    return _judge_repeats(scan, dark, limits)


def judge_repack(scan: Scan, earlier: list[Scan], limits: ScanLimits) -> Refusal | None:
    if not earlier:
        return None
    if not scan.comparable_with(earlier[0]):
        message = "The instrument has changed since this sample's first scan. Start a new sample."
        return Refusal("repacks_disagree", message)
    difference = shape_difference(scan.spectrum(), mean_spectrum(earlier))
    if difference <= limits.repacks_differ:
        return None
    return Refusal(
        "repacks_disagree",
        f"This packing differs from the sample's others by {difference:.3f} in absorbance, and the limit is "
        f"{limits.repacks_differ:g}. Mix it and pack it again or, if it is another sample, name it anew.",
    )


def mean_spectrum(scans: list[Scan]) -> Floats:
    mean: Floats = np.mean([scan.spectrum() for scan in scans], axis=0)
    return mean


def _judge_repeats(scan: Scan, dark: Scan | None, limits: ScanLimits) -> Refusal | None:
    counts = net_counts(scan, dark)
    difference = np.sqrt(((counts - counts.mean(axis=0)) ** 2).mean(axis=1)).max() / counts.mean()
    if difference <= limits.repeats_differ:
        return None
    return Refusal(
        "repeats_disagree",
        f"The repeats differ by {difference:.1%}, and the limit is {limits.repeats_differ:.1%}. "
        "Keep the cup still and shaded, and scan again.",
    )
