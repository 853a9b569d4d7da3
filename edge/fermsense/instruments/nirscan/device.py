"""Drives a NIRscan. Each scan switches the lamp on and off by itself."""

import time
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

from fermsense.errors import InputError, InstrumentError
from fermsense.instruments.nirscan.frames import Frame, Operation, take_frame
from fermsense.instruments.nirscan.scan_file import Scan, decode_scan, text
from fermsense.instruments.spectrometer import Identity, Measurement, Spectrometer, SpectrometerInstrument

_ATTEMPTS = 3
_SCANNING = 0b10
_LARGEST_FILE = 8192
_LONGEST_SCAN_S = 600.0
_FATAL_ERRORS = {0: "scan", 1: "converter", 5: "spectrum library", 6: "hardware"}
_LAMP_DRIVER = 4


class NirscanSettings(SpectrometerInstrument, tag="nirscan", kw_only=True):
    needs_dark: ClassVar[bool] = False
    least_white: Annotated[float, Meta(ge=0)] = 300.0

    # The stored configuration to scan with, which must be of the Column kind.
    configuration: Annotated[int, Meta(ge=0, le=63)] = 0
    # Sweeps that the instrument averages into one scan.
    averages: Annotated[int, Meta(ge=1, le=500)] = 6
    # Always fixed: the two makers ask for automatic gain in conflicting ways.
    gain: Literal[1, 2, 4, 8, 16, 32, 64] = 64
    timeout_s: Annotated[float, Meta(ge=0.01, le=30)] = 2.0

    def open(self) -> "Nirscan":
        return Nirscan(self)


class Nirscan(Spectrometer):
    def __init__(self, settings: NirscanSettings) -> None:
        super().__init__(settings)
        self._settings = settings
        self._last_scan: tuple[str, int] | None = None

    def identify(self) -> Identity:
        firmware = ".".join(str(part) for part in reversed(self._ask(Operation.VERSIONS)[:3]))
        self._ask(Operation.ALLOW_HIBERNATION, b"\0")
        return Identity("NIRscan", text(self._ask(Operation.SERIAL_NUMBER)), firmware)

    def measure(self, repeats: int, *, dark: bool = False) -> Measurement:
        if dark:
            raise InstrumentError("A NIRscan measures its dark level within every scan.")
        serial = self.identify().serial
        self._configure()
        scans = [self._scan() for _ in range(repeats)]
        last = scans[-1]
        if not all(np.array_equal(scan.wavelengths, last.wavelengths) for scan in scans):
            raise InstrumentError("The NIRscan changed its configuration between scans. Scan again.")
        return Measurement(
            serial=serial,
            setup="; ".join(f"width {each.width}, exposure {each.exposure}" for each in last.sections),
            wavelengths=last.wavelengths,
            counts=np.array([scan.intensities / scan.gain for scan in scans]),
            saturated=any(scan.saturated for scan in scans),
            temperature_c=last.temperature_c,
            lamp=min(scan.lamp for scan in scans),
        )

    def _configure(self) -> None:
        wanted = self._settings.configuration
        self._await_idle(self._scan_time_s())
        # Choosing a configuration wears the EEPROM.
        if self._number(Operation.GET_CONFIGURATION) != wanted:
            if wanted >= (stored := self._number(Operation.COUNT_CONFIGURATIONS)):
                raise InstrumentError(f"The NIRscan has configurations 0 to {stored - 1}, but not {wanted}.")
            self._ask(Operation.SET_CONFIGURATION, bytes([wanted]))
        self._ask(Operation.SET_REPEATS, self._settings.averages.to_bytes(2, "little"))
        self._ask(Operation.SET_GAIN, bytes([1, self._settings.gain]))

    def _scan(self) -> Scan:
        self._ask(Operation.CLEAR_ERRORS)
        scan_s = self._scan_time_s()
        self._pause(0)
        self._ask(Operation.START_SCAN, b"\0", attempts=1)
        self._pause(scan_s)
        self._await_idle(scan_s)
        self._check_errors()
        try:
            scan = decode_scan(self._fetch())
        except InputError as error:
            raise InstrumentError(f"NIRscan configuration {self._settings.configuration}: {error}") from error
        if (scan.serial, scan.index) == self._last_scan:
            raise InstrumentError("The NIRscan gave its previous scan again. Restart it, and scan again.")
        self._last_scan = scan.serial, scan.index
        return scan

    def _scan_time_s(self) -> float:
        return min(self._number(Operation.SCAN_TIME) / 1000, _LONGEST_SCAN_S)

    def _await_idle(self, scan_s: float) -> None:
        deadline = time.monotonic() + scan_s + 2.5 * self._settings.timeout_s
        while self._number(Operation.STATUS) & _SCANNING:
            if time.monotonic() > deadline:
                raise InstrumentError("The NIRscan's scan does not finish. Switch it off and on again.")
            self._pause(0.1)

    def _check_errors(self) -> None:
        status = self._ask(Operation.ERRORS)
        bits = int.from_bytes(status[:4], "little")
        if failed := [part for bit, part in _FATAL_ERRORS.items() if bits >> bit & 1]:
            what = "lamp driver" if bits & 1 and status[4:5] == bytes([_LAMP_DRIVER]) else failed[0]
            raise InstrumentError(
                f"The NIRscan reports a {what} error. Check its power supply, and scan again."
            )

    def _fetch(self) -> bytes:
        """Each request moves the instrument's place in the file, so a bad part means starting over."""
        for _ in range(_ATTEMPTS):
            size, data = self._number(Operation.OPEN_FILE, b"\0"), b""
            while len(data) < size <= _LARGEST_FILE:
                part = self._exchange(Operation.NEXT_PART, b"")
                if part is None or part.failed or not part.data:
                    break
                data += part.data
            if len(data) == size:
                return data
        raise InstrumentError(
            "The NIRscan's scan keeps arriving damaged. Check its wires, and keep them short."
        )

    def _number(self, operation: Operation, data: bytes = b"") -> int:
        return int.from_bytes(self._ask(operation, data)[:4], "little")

    def _ask(self, operation: Operation, data: bytes = b"", attempts: int = _ATTEMPTS) -> bytes:
        reply = None
        for _ in range(attempts):
            reply = self._exchange(operation, data)
            if reply and not reply.failed:
                return reply.data
            self._pause(0.05)
        if reply:
            what = operation.name.lower().replace("_", " ")
            raise InstrumentError(f"The NIRscan refuses the command '{what}'. Switch it off and on again.")
        raise InstrumentError(
            f"No NIRscan answers on {self._link.path} at {self._link.line}. Use its 3.3 V UART, not its USB "
            "socket; cross transmit and receive; and restart it, in case it has gone to sleep."
        )

    def _exchange(self, operation: Operation, data: bytes) -> Frame | None:
        self._link.discard(quiet_s=0)
        self._link.write(operation.request(data))
        received = b""
        for arrived in self._link.arrivals(self._settings.timeout_s):
            frame, received = take_frame(received + arrived)
            while frame:
                if frame.failed or frame.code == operation.code:
                    return frame
                frame, received = take_frame(received)
        return None
