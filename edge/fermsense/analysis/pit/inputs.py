"""What a yield model may know of a batch at each stage: the same code in training and on the Pi."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from fermsense.analysis.data import Series
from fermsense.analysis.pit.cleaning import Cleaned, clean
from fermsense.analysis.pit.curve import DAY_H, until
from fermsense.analysis.pit.features import HEIGHTS, features_of
from fermsense.analysis.pit.habits import quantile

# Days on which the curve's rise since sealing is an input.
MARK_DAYS = (2, 5, 10, 15, 20, 30, 45)
MARKS = tuple(f"rise_by_day_{day}" for day in MARK_DAYS)
MAGNITUDES = tuple(f"abs_{height}" for height in HEIGHTS)
MIDDLE_NAMES = ("middle", "mid", "centre", "center", "中", "中层", "中部")
# A curve may stop this much short of a forecast's day, or of its fellows at the slow end of a batch.
RECENT_H = 6.0
RECENT_AT_END_H = 48.0
LONGEST_HOLE_H, LONGEST_HOLE_SHARE = 36.0, 0.25

Curves = Mapping[str, Cleaned | None]


class Window(Struct, frozen=True):
    """A stage is for batches at least `first_h` old, and sees only readings before `last_h`."""

    first_h: float
    last_h: float

    @property
    def final(self) -> bool:
        """A forecast has one fixed day; the final stage takes whole batches, which differ in length."""
        return self.last_h > self.first_h

    def curves(self, probes: Mapping[str, Series], whole: Curves) -> dict[str, Cleaned]:
        """The probes that cover this window, each cleaned with no sight of later readings."""
        seen = {}
        for name, series in probes.items():
            part = until(series, self.last_h)
            if curve := whole[name] if len(part.time_h) == len(series.time_h) else clean(part):
                seen[name] = curve
        end_h, slack_h = self.last_h, RECENT_H
        if self.final:
            end_h, slack_h = reach_h(seen), RECENT_AT_END_H
        if end_h < self.first_h:
            return {}
        return {name: curve for name, curve in seen.items() if _covers(curve, end_h, slack_h)}


def reach_h(curves: Curves) -> float:
    """The end of the last hour for which any probe has a believed reading."""
    return max((float(curve.time_h[-1]) + 1 for curve in curves.values() if curve), default=0.0)


def _covers(curve: Cleaned, end_h: float, slack_h: float) -> bool:
    holes = np.diff(curve.believed().time_h, prepend=0)
    recent = end_h - curve.time_h[-1] <= max(slack_h, min(quantile(holes, 0.5), DAY_H))
    return bool(recent and holes.max() <= max(LONGEST_HOLE_H, LONGEST_HOLE_SHARE * end_h))


def curve_inputs(curves: Mapping[str, Cleaned]) -> dict[str, float]:
    """Every value that the curves offer a model, by `input_name`."""
    values: dict[str, float] = {}
    for probe, curve in curves.items():
        found = {name: value for name, value in features_of(curve).items() if value is not None}
        found |= {size: abs(found[height]) for size, height in zip(MAGNITUDES, HEIGHTS, strict=True)}
        found.setdefault("fall_rate", 0.0)
        if "start_temperature" in found:
            marks_h = DAY_H * np.array(MARK_DAYS)
            marks_h = marks_h[marks_h <= curve.time_h[-1] + RECENT_H]
            found.update(zip(MARKS, (curve.at(marks_h) - curve.temperature[0]).tolist(), strict=False))
        values |= {input_name(probe, name): value for name, value in found.items()}
    return values


def input_name(probe: str, feature: str) -> str:
    return f"{probe}.{feature}" if probe else feature


def main_probe(names: Sequence[str]) -> str:
    """The probe that stands for a pit where only one can: the middle one."""
    return next((name for name in names if name.lower() in MIDDLE_NAMES), names[len(names) // 2])


def match_probes(known: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    """A batch's probe for each of a model's. Names must agree, unless a lone probe leaves little doubt."""
    matched = {name: name for name in known if name in given}
    lone = len(known) == 1 or list(given) == [""]
    return {main_probe(known): main_probe(given)} if given and lone and not matched else matched
