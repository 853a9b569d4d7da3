"""Drives a Spectral Engines NIRONE: lines of text, and spectra as bare float32 values."""

import math
import re
import time
from contextlib import suppress
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from fermsense.analysis.arrays import Floats
from fermsense.errors import InstrumentError
from fermsense.instruments.spectrometer import Identity, Measurement, Spectrometer, SpectrometerInstrument

MAX_POINTS = 512
# All that we ever send. Commands that begin with P would change the sensor's saved processing.
COMMANDS = re.compile(r"!|h[0234]|i|m|E0|St|XM|W\d+,\d+\.\d|V\d+,1|LI\d+|Xm0,\d+")
_NUMBER = re.compile(r"\s*([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)", re.ASCII)
_QUIET_S = 0.02
_LONGEST_SCAN_S = 600.0
# Noise never lets this many points share the highest value, unless the converter has clipped them.
_CLIPPED_POINTS = 4


def value_of(line: str) -> str:
    """Replies are `label: value`, and the labels are not documented."""
    return line.split(":", 1)[-1].strip()


def number_of(line: str) -> float:
    match = _NUMBER.match(value_of(line))
    if not match or not math.isfinite(float(match[1])):
        raise InstrumentError(f"The NIRONE answered {line[:60]!r} where a number was due.")
    return float(match[1])


def decode_spectrum(data: bytes, points: int) -> Floats:
    if len(data) != 4 * points:
        raise InstrumentError(f"The NIRONE sent {len(data)} bytes for {points} points. Check its cable.")
    values = np.frombuffer(data, "<f4")
    if not np.isfinite(values).all():
        raise InstrumentError("The NIRONE sent values that are not numbers. Check its cable, and scan again.")
    return values.astype(float)


class NironeSettings(SpectrometerInstrument, tag="nirone", kw_only=True):
    needs_dark: ClassVar[bool] = True

    points: Annotated[int, Meta(ge=10, le=MAX_POINTS)] = MAX_POINTS
    averages: Annotated[int, Meta(ge=1, le=10_000)] = 100
    lamp_percent: Annotated[int, Meta(ge=1, le=100)] = 100
    settle_s: Annotated[float, Meta(ge=0, le=60)] = 1.0
    # The maker gives no level. Without one, a flat top is the only sign of saturation.
    saturation: Annotated[float, Meta(gt=0)] | None = None
    timeout_s: Annotated[float, Meta(ge=0.01, le=30)] = 2.0

    def open(self) -> "Nirone":
        return Nirone(self)


class Nirone(Spectrometer):
    def __init__(self, settings: NironeSettings) -> None:
        super().__init__(settings)
        self._settings = settings

    def identify(self) -> Identity:
        self._ask("!")
        self._link.discard(_QUIET_S)
        # A run that was killed, or cut off by the cable, may have left it on.
        self._ask("LI0")
        kind, serial, firmware = (value_of(self._ask(command)) for command in ("h0", "h2", "i"))
        return Identity(f"NIRONE {kind}", serial, firmware)

    def measure(self, repeats: int, *, dark: bool = False) -> Measurement:
        settings, serial = self._settings, self.identify().serial
        wavelengths = self._set_points()
        self._ask(f"V{settings.averages},1")
        scan_s = min(max(number_of(self._ask("E0")) / 1000, 0), _LONGEST_SCAN_S)
        try:
            if not dark:
                self._ask(f"LI{settings.lamp_percent}")
            self._pause(settings.settle_s)
            counts = np.array([self._scan(scan_s) for _ in range(repeats)])
        finally:
            with suppress(InstrumentError):
                self._ask("LI0")
        flat_top = ((counts == counts.max()).sum(axis=1) >= _CLIPPED_POINTS).any() and counts.max() > 0
        return Measurement(
            serial=serial,
            setup=f"lamp {settings.lamp_percent} %, {settings.averages} averages",
            wavelengths=wavelengths,
            counts=counts,
            saturated=bool((flat_top and not dark) or counts.max() >= (settings.saturation or math.inf)),
            temperature_c=number_of(self._ask("St")),
        )

    def _set_points(self) -> Floats:
        points = self._settings.points
        shortest, longest = number_of(self._ask("h3")), number_of(self._ask("h4"))
        if not 0 < shortest <= longest - 0.1 * points < 10_000:
            raise InstrumentError(f"The NIRONE gives its range as {shortest:g} to {longest:g} nm.")
        wavelengths = np.linspace(shortest, longest, points).round(1)
        for index, nm in enumerate(wavelengths):
            self._pause(0)
            self._ask(f"W{index},{nm:.1f}")
        if points < MAX_POINTS and (held := number_of(self._ask("m"))) != points:
            raise InstrumentError(
                f"The NIRONE keeps {held:g} points, not {points}. Set points = {MAX_POINTS}."
            )
        return wavelengths

    def _scan(self, scan_s: float) -> Floats:
        reply = self._ask("XM", busy_s=2 * scan_s)
        if "ready" not in reply.lower():
            raise InstrumentError(f"The NIRONE answered {reply[:60]!r} instead of measuring.")
        # There is no checksum, so two fetches must agree.
        fetched = [self._fetch(), self._fetch()]
        if fetched[0] != fetched[1] and (third := self._fetch()) in fetched:
            fetched = [third, third]
        if fetched[0] != fetched[1]:
            raise InstrumentError("The NIRONE's spectrum arrives differently each time. Check its cable.")
        return decode_spectrum(fetched[0], self._settings.points)

    def _fetch(self) -> bytes:
        size, data = 4 * self._settings.points, b""
        self._send(f"Xm0,{self._settings.points}")
        for arrived in self._link.arrivals(self._settings.timeout_s + self._link.line.seconds_for(size)):
            data += arrived
            if len(data) >= size:
                break
        return data + self._link.read(_QUIET_S)

    def _send(self, command: str) -> None:
        if not COMMANDS.fullmatch(command):
            raise ValueError(f"{command!r} is not known to be a safe command")
        self._link.discard(quiet_s=0)
        self._link.write(command.encode() + b"\r")

    def _ask(self, command: str, busy_s: float = 0.0) -> str:
        """The reply, read through its LF: one left behind would shift every float by a byte."""
        self._send(command)
        received, deadline = b"", time.monotonic() + busy_s + self._settings.timeout_s
        while (left_s := deadline - time.monotonic()) > 0:
            received = (received + self._link.read(min(left_s, 0.1))).lstrip()[-4096:]
            line, ended, _ = received.partition(b"\n")
            if ended:
                return line.decode("ascii", "replace").strip()
            if busy_s:
                self._pause(0)
        raise InstrumentError(
            f"No NIRONE answers {command!r} on {self._link.path} at {self._link.line}. Check its cable."
        )
