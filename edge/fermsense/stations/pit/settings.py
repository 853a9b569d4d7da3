"""The `[[pit]]` table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from fermsense.commands import Name
from fermsense.stations.base import Settings, StationSettings

Positive = Annotated[float, Meta(gt=0)]


class PitAlarmSettings(Settings, frozen=True, kw_only=True):
    too_hot_c: float = 37.0
    fastest_rise_c_per_day: Positive = 4.0
    least_rise_c: float = 4.0
    least_rise_by_day: Positive = 14.0
    frozen_h: Annotated[int, Meta(ge=2)] = 48
    low_battery_v: float = 2.6
    # How far outside the good batches' band a pit must be.
    band_margin_c: Annotated[float, Meta(ge=0)] = 1.5
    # By default, a forecast is poor if it is among the worst yields that its model was trained on.
    poor_yield: float | None = None
    poor_grades: tuple[str, ...] = ()


class PitSettings(StationSettings, frozen=True, kw_only=True):
    probes: Annotated[dict[Name, str], Meta(min_length=1, max_length=32)]
    model: Path | None = None
    # Added to a probe's readings, by its name in `probes`.
    offsets: dict[str, Annotated[float, Meta(ge=-10, le=10)]] = {}
    plausible_c: tuple[float, float] = (-20.0, 75.0)
    # Hours between analyses. A slow computer with many pits may need more than one.
    analyse_every_h: Literal[1, 2, 3, 4, 6, 8, 12, 24] = 1
    alarms: PitAlarmSettings = PitAlarmSettings()

    def __post_init__(self) -> None:
        if unknown := self.offsets.keys() - self.probes.keys():
            raise ValueError(f"offsets names {min(unknown)!r}, but the probes are {', '.join(self.probes)}")
        if not self.plausible_c[0] < self.plausible_c[1]:
            raise ValueError("plausible_c must be [lowest, highest]")

    def channels(self) -> Mapping[str, str]:
        return self.probes

    def temperature(self, probe: str, value: float) -> float | None:
        """A probe's value with its offset, or None if it is false. Dead probes often read exactly zero."""
        if value == 0 or not self.plausible_c[0] <= value <= self.plausible_c[1]:
            return None
        return round(value + self.offsets[probe], 6) if probe in self.offsets else value
