"""The `[[reactor]]` table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from fermsense.commands import Name
from fermsense.stations.base import Settings, StationSettings

Limits = tuple[float, float]

# The exported log's own columns.
RESERVED_NAMES = ("batch", "time", "time_h", "available_h", "sample", "split", "simulated")
UNNAMED_TARGET = "lab_value"
# Wide enough for nearly any culture, so that a reactor with no settings and no model is still watched.
_USUAL_LIMITS: dict[str, Limits] = {
    "ph": (3.0, 10.0),
    **dict.fromkeys(("temperature", "temperature_c", "temp_c", "温度"), (10.0, 50.0)),
}


class ReactorAlarmSettings(Settings, frozen=True, kw_only=True):
    inputs: dict[str, Limits] = {}
    estimate: Limits | None = None
    delay_s: Annotated[float, Meta(ge=0)] = 600.0

    def __post_init__(self) -> None:
        for name, limits in [*self.inputs.items(), ("estimate", self.estimate)]:
            if limits and not limits[0] < limits[1]:
                raise ValueError(f"the limits of {name} must be [lowest, highest]")

    def limits(self, name: str) -> Limits | None:
        return self.inputs.get(name) or _USUAL_LIMITS.get(name.lower())


class ReactorSettings(StationSettings, frozen=True, kw_only=True):
    inputs: Annotated[dict[Name, str], Meta(min_length=1, max_length=100)]
    model: Path | None = None
    # What the lab measures. By default, what the model estimates.
    target: Name | None = None
    # For display, by the name of an input or the target.
    units: dict[str, Name] = {}
    cycle_s: Annotated[float, Meta(ge=1, le=3600)] = 60.0
    alarms: ReactorAlarmSettings = ReactorAlarmSettings()

    def __post_init__(self) -> None:
        target = self.target or UNNAMED_TARGET
        if taken := {*self.inputs, target} & {*RESERVED_NAMES} or self.inputs.keys() & {target}:
            raise ValueError(f"the exported log has another column called {min(taken)!r}; choose a new name")
        if unknown := self.alarms.inputs.keys() - self.inputs.keys():
            raise ValueError(f"alarms names {min(unknown)!r}, but the inputs are {', '.join(self.inputs)}")

    def channels(self) -> Mapping[str, str]:
        return self.inputs
