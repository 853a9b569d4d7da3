"""The node's time, and how far to trust it.

A Pi has no clock: after a power cut its date looks believable but is behind. So the node's time is the
monotonic clock plus an offset, and only NTP, a declared RTC or the operator may move that offset.
"""

import ctypes
import threading
import time
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

Trust = Literal["synced", "rtc", "manual", "untrusted"]

HOUR = 3600
DAY = 24 * HOUR
# Smaller disagreements are ignored; those up to DRIFT_S are drift, and say nothing against earlier stamps.
TOLERANCE_S = 1.0
DRIFT_S = 600.0
_TIME_ERROR = 5


class TimeSource(Protocol):
    """The computer's clocks. The demonstration and the tests pass in their own."""

    boot_id: str

    def monotonic(self) -> float: ...

    def wall(self) -> float: ...

    def synchronised(self) -> bool: ...

    def wait_until(self, monotonic: float, stop: threading.Event) -> None: ...


class SystemTime:
    """Linux's clocks."""

    def __init__(self) -> None:
        self.boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        self._adjtimex = ctypes.CDLL(None).adjtimex

    def monotonic(self) -> float:
        return time.clock_gettime(time.CLOCK_BOOTTIME)

    def wall(self) -> float:
        return time.time()

    def synchronised(self) -> bool:
        # A zeroed structure only reads the kernel's state, whichever NTP daemon keeps it.
        return self._adjtimex(ctypes.create_string_buffer(512)) not in (-1, _TIME_ERROR)

    def wait_until(self, monotonic: float, stop: threading.Event) -> None:
        stop.wait(monotonic - self.monotonic())


class ClockState(Struct, frozen=True):
    """What the clock must remember if the daemon restarts within one boot."""

    boot_id: str
    offset: float
    trust: Trust
    first_id: int
    first_monotonic: float


class Correction(Struct, frozen=True):
    """A move of the node's time. If `rewrites`, stamps from `since` to `until` were wrong by `shift`."""

    state: ClockState
    shift: float
    since: float
    until: float
    rewrites: bool


class Clock:
    """UTC seconds that follow the monotonic clock, whatever happens to the system's date."""

    def __init__(self, source: TimeSource, state: ClockState) -> None:
        self.source = source
        self.state = state

    @classmethod
    def resume(
        cls, source: TimeSource, saved: ClockState | None, last_time: float, next_id: int, has_rtc: bool
    ) -> "Clock":
        """Carry on within a boot, or start a new one no earlier than the last thing stored."""
        if saved is not None and saved.boot_id == source.boot_id:
            return cls(source, saved)
        monotonic, wall = source.monotonic(), source.wall()
        trust: Trust = "untrusted"
        if source.synchronised():
            trust = "synced"
        elif has_rtc and wall >= last_time:
            trust = "rtc"
        else:
            wall = max(wall, last_time + TOLERANCE_S)
        return cls(source, ClockState(source.boot_id, wall - monotonic, trust, next_id, monotonic))

    @property
    def trust(self) -> Trust:
        return self.state.trust

    @property
    def trusted(self) -> bool:
        return self.state.trust != "untrusted"

    @property
    def boot_time(self) -> float:
        """When this boot's stamps begin."""
        return self.at(self.state.first_monotonic)

    def monotonic(self) -> float:
        return self.source.monotonic()

    def at(self, monotonic: float) -> float:
        return monotonic + self.state.offset

    def now(self) -> float:
        return self.at(self.source.monotonic())

    def news(self) -> Correction | None:
        """What NTP has to say, if anything. The caller stores it, then adopts its `state`."""
        if not self.source.synchronised():
            return None
        correction = self.correction_to(self.source.wall(), "synced")
        return correction if self.trust != "synced" or abs(correction.shift) > TOLERANCE_S else None

    def correction_to(self, true_time: float, trust: Trust) -> Correction:
        now = self.now()
        shift = true_time - now
        rewrites = not self.trusted or (self.trust != "synced" and abs(shift) > DRIFT_S)
        state = replace(self.state, offset=self.state.offset + shift, trust=trust)
        return Correction(state, shift, self.boot_time, now, rewrites)
