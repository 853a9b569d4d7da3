"""What the drivers of probes share: channel names, calibration offsets and assembling a reading."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from fermsense.config_errors import suggest
from fermsense.instruments.driver import InstrumentSettings
from fermsense.reading import Reading

MAX_CHANNELS = 10_000
ChannelName = Annotated[str, Meta(min_length=1, max_length=64)]


class ProbeSettings(InstrumentSettings, kw_only=True):
    """An instrument that gives readings by itself, poll after poll or frame after frame."""

    # Calibration by channel, added once a value has passed every check.
    offsets: dict[str, float] = {}

    def check_channels(self) -> None:
        uses = Counter(self.channels())
        if len(uses) > MAX_CHANNELS:
            raise ValueError(f"{len(uses)} channels are more than the {MAX_CHANNELS} allowed")
        if twice := [name for name, count in uses.items() if count > 1]:
            raise ValueError(f"two channels are named {twice[0]!r}; rename one")
        for name, offset in self.offsets.items():
            if name not in uses:
                raise ValueError(f"offsets names {name!r}, which is not a channel{suggest(name, uses)}")
            if not math.isfinite(offset):
                raise ValueError(f"the offset of {name!r} must be a number, not {offset}")


def blank_reading() -> Reading:
    return Reading({}, {})


def record(reading: Reading, outcomes: Iterable[tuple[str, float | str]]) -> None:
    """Enter each channel's value, or the name of its fault."""
    values, faults = reading.values, reading.faults
    for name, outcome in outcomes:
        if isinstance(outcome, str):
            values[name], faults[name] = None, outcome
        else:
            values[name] = outcome


def calibrate(reading: Reading, offsets: dict[str, float]) -> None:
    for name, offset in offsets.items():
        if (value := reading.values.get(name)) is not None:
            reading.values[name] = round(value + offset, 9)
