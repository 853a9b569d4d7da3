"""What a curve says: the tree's heights, and the figures that brewers talk about."""

import numpy as np

from fermsense.analysis.data import Series
from fermsense.analysis.pit.cleaning import Cleaned, clean
from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.tree import NODES, curve_tree

HEIGHTS = tuple(f"h{node + 1}" for node in range(NODES))
FEATURES = (
    *HEIGHTS,
    "start_temperature",
    "peak_temperature",
    "rise",
    "days_to_peak",
    "fastest_rise",
    "fastest_rise_day",
    "plateau_days",
    "fall_rate",
    "end_temperature",
    "mean_temperature",
    "days",
    "outlier_share",
)
PLATEAU_C = 1.0

Features = dict[str, float | None]


def describe(series: Series) -> Features:
    """Every one of `FEATURES` for a probe's readings; None for what they cannot tell yet."""
    return features_of(clean(series))


def features_of(curve: Cleaned | None) -> Features:
    """`describe`, for readings that are already cleaned."""
    features: Features = dict.fromkeys(FEATURES)
    if curve is None:
        return features
    for name, chord in zip(HEIGHTS, curve_tree(curve), strict=True):
        features[name] = chord.height if chord else 0.0
    days, degrees = curve.time_h / DAY_H, curve.temperature
    peak = int(degrees.argmax())
    plateau = np.flatnonzero(degrees >= degrees[peak] - PLATEAU_C)
    found = {
        "peak_temperature": degrees[peak],
        "days_to_peak": days[peak],
        "plateau_days": (len(plateau) - 1) * (days[1] - days[0]),
        "end_temperature": degrees[-1],
        "mean_temperature": degrees.mean(),
        "days": days[-1],
        "outlier_share": curve.outlier.mean(),
    }
    if days[0] <= 1:
        found |= {"start_temperature": degrees[0], "rise": degrees[peak] - degrees[0]}
    if whole_days := int(np.searchsorted(days, days[-1] - 1, "right")):
        gains = curve.at(curve.time_h[:whole_days] + DAY_H) - degrees[:whole_days]
        found |= {"fastest_rise": gains.max(), "fastest_rise_day": days[gains.argmax()] + 0.5}
    if (falling_days := days[-1] - days[plateau[-1]]) >= 1:
        found["fall_rate"] = (degrees[plateau[-1]] - degrees[-1]) / falling_days
    return features | {name: float(value) for name, value in found.items()}
