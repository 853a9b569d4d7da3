"""One poll or frame of an instrument."""

from msgspec import Struct


class Reading(Struct, frozen=True, omit_defaults=True):
    """Values by channel. A channel with a fault has the value None: a fault is never a number."""

    values: dict[str, float | None]
    faults: dict[str, str]
    battery_v: dict[str, float] = {}
    signal_dbm: dict[str, float] = {}
    age_s: dict[str, float] = {}
    # Channels whose radio reading an earlier poll or frame already gave.
    repeats: list[str] = []
    # Notes on values that are still usable, such as a sensor asking for calibration.
    warnings: dict[str, str] = {}
