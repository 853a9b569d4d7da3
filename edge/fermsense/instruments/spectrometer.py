"""What a station asks of a spectrometer, whoever made it."""

import threading
from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple

from msgspec import Meta

from fermsense.analysis.arrays import Floats
from fermsense.errors import InstrumentError
from fermsense.instruments.driver import InstrumentSettings
from fermsense.instruments.link import Line, Link


class Identity(NamedTuple):
    model: str
    serial: str
    firmware: str

    def __str__(self) -> str:
        return f"{self.model}, serial number {self.serial}, firmware {self.firmware}"


@dataclass(frozen=True)
class Measurement:
    """Repeated exposures of one thing: a row of `counts` each, at unit gain, by rising wavelength in nm."""

    serial: str
    # All that must be the same for a reference to apply, beside the serial number and the wavelengths.
    setup: str
    wavelengths: Floats
    counts: Floats
    saturated: bool
    temperature_c: float | None = None
    # The lamp's own photodiode, where there is one.
    lamp: float | None = None


class Spectrometer:
    """Calls block, raise InstrumentError, and leave the lamp off. Each sets the instrument up afresh,
    because one on a UART can be swapped or restarted unseen."""

    def __init__(self, settings: "SpectrometerInstrument") -> None:
        self._link = Link(settings.port, Line(115_200).overridden_by(settings))
        self._interrupted = threading.Event()

    def identify(self) -> Identity:
        """Also keeps the instrument awake, if called every minute or so."""
        raise NotImplementedError

    def measure(self, repeats: int, *, dark: bool = False) -> Measurement:
        raise NotImplementedError

    def interrupt(self) -> None:
        """From any thread: make this and every later measurement give up soon."""
        self._interrupted.set()

    def close(self) -> None:
        self._link.close()

    def _pause(self, seconds: float) -> None:
        if self._interrupted.wait(seconds):
            raise InstrumentError("The scan was interrupted, because fermsense is stopping or reloading.")


class SpectrometerInstrument(InstrumentSettings, kw_only=True):
    """An `[[instrument]]` that a station drives on demand."""

    # False where the instrument takes off its own dark level.
    needs_dark: ClassVar[bool]
    # A white reference that peaks below this many counts at unit gain is too dim to be one.
    least_white: Annotated[float, Meta(ge=0)] = 0.0

    def open(self) -> Spectrometer:
        """The port itself opens at the first call."""
        raise NotImplementedError

    def max_silence_s(self) -> float:
        return 180.0
