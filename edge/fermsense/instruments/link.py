"""A serial port that opens when it is first used, and again after it was unplugged."""

import errno
import select
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import serial

from fermsense.errors import InstrumentError
from fermsense.instruments.driver import InstrumentSettings

_PARITY = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}
_IN_USE = "is in use. Stop the program that holds it, which may be a running fermsense"
_NOT_SERIAL = "is not a serial port, or refuses this baud rate or parity. Check port, baud and parity"
_LOST = "stopped working. Check its USB cable and power; it is reopened as soon as it is back"
_CAUSES = {
    errno.ENOENT: "does not exist. Plug the adapter in, and use a name that `fermsense check` lists",
    errno.EACCES: "may not be opened by this user. Run `sudo adduser $USER dialout` and log in again",
    errno.EAGAIN: _IN_USE,
    errno.EBUSY: _IN_USE,
}


class PortError(InstrumentError):
    """The port itself is missing or broken, so nothing on it can answer."""


class Line(NamedTuple):
    baud: int
    parity: str = "none"
    stop_bits: int = 1

    def overridden_by(self, settings: InstrumentSettings) -> "Line":
        return Line(
            settings.baud or self.baud, settings.parity or self.parity, settings.stop_bits or self.stop_bits
        )

    def seconds_for(self, characters: float) -> float:
        return characters * 11 / self.baud

    def __str__(self) -> str:
        return f"{self.baud} baud 8{self.parity[0].upper()}{self.stop_bits}"


class Link:
    """Every method raises PortError, having closed the port, if the port fails."""

    def __init__(self, path: str, line: Line) -> None:
        self.path = path
        self.line = line
        self._port: serial.Serial | None = None

    def set_line(self, line: Line) -> None:
        """Change speed and framing, for devices that differ on one bus."""
        if line != self.line:
            self.line = line
            with self._opened(_NOT_SERIAL) as port:
                port.baudrate, port.parity, port.stopbits = line.baud, _PARITY[line.parity], line.stop_bits

    def write(self, data: bytes) -> None:
        with self._opened() as port:
            port.write(data)

    def read(self, timeout_s: float) -> bytes:
        """All that has arrived, as soon as anything has; empty after the timeout."""
        with self._opened() as port:
            ready, _, _ = select.select([port], [], [], max(timeout_s, 0))
            return port.read(4096) if ready else b""

    def arrivals(self, timeout_s: float) -> Iterator[bytes]:
        """Bytes as they come, until the time is up."""
        deadline = time.monotonic() + timeout_s
        while data := self.read(deadline - time.monotonic()):
            yield data
            if time.monotonic() > deadline:
                return

    def discard(self, quiet_s: float, limit_s: float = 1.0) -> int:
        """Drop input until the line has been quiet, and say how many bytes that was."""
        deadline, dropped = time.monotonic() + limit_s, 0
        while time.monotonic() < deadline and (data := self.read(quiet_s)):
            dropped += len(data)
        return dropped

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            with suppress(OSError):
                port.close()

    @contextmanager
    def _opened(self, cause: str = _LOST) -> Iterator[serial.Serial]:
        port = self._port or self._open()
        try:
            yield port
        except (OSError, termios.error, ValueError) as error:
            self.close()
            raise PortError(f"Port {self.path} {cause}.") from error

    def _open(self) -> serial.Serial:
        baud, parity, stop_bits = self.line
        try:
            self._port = serial.Serial(
                self.path, baud, 8, _PARITY[parity], stop_bits, timeout=0, write_timeout=2, exclusive=True
            )
        except (OSError, termios.error, ValueError) as error:
            cause = _CAUSES.get(getattr(error, "errno", 0), _NOT_SERIAL)
            raise PortError(f"Port {self.path} {cause}.") from error
        return self._port
