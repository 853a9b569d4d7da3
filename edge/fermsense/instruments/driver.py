"""What the daemon asks of a driver. Adding one means a settings struct and a line in `drivers.py`."""

from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from fermsense.reading import Reading


class Host(Protocol):
    """The daemon, as a port's thread sees it. Its clock may be sped up; wire timeouts use real time."""

    @property
    def stopping(self) -> bool: ...

    def monotonic(self) -> float: ...

    def wait(self, seconds: float) -> None:
        """Sleep on the daemon's clock, waking early when it stops."""

    def deliver(self, instrument: str, reading: Reading) -> None: ...

    def report(self, instrument: str, problem: str | None) -> None:
        """Say why an instrument cannot be read, or None if it can. Call after each attempt and at
        least once a minute while listening: it is also the thread's sign of life."""


class InstrumentSettings(Struct, kw_only=True, forbid_unknown_fields=True, tag_field="driver"):
    """An `[[instrument]]` table. Each driver adds its own keys, and raises ValueError for bad ones."""

    id: str
    port: str
    baud: Annotated[int, Meta(ge=300, le=4_000_000)] | None = None
    parity: Literal["none", "even", "odd"] | None = None
    stop_bits: Literal[1, 2] | None = None

    def channels(self) -> list[str]:
        """The names that stations may use after `<id>.`."""
        return []

    def max_silence_s(self) -> float:
        """How long a channel's last value may count as current."""
        raise NotImplementedError
