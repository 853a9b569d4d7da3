"""A simulated NIRONE S2.0. Its labels and acknowledgements are ours, as the real ones are not documented."""

import numpy as np

from fermsense.instruments.nirone import COMMANDS
from fermsense.simulator.optics import SimulatedSpectrometer

_PEAK, _DARK, _FULL_SCALE = 30_000, 900, 65_535


class NironeSimulator(SimulatedSpectrometer):
    range_nm = (1550.0, 1950.0)
    lamp_percent = 0

    _points: tuple[float, ...] = ()
    _spectrum = b""

    def receive(self, pending: bytes) -> bytes:
        line, ended, rest = pending.partition(b"\r")
        if not ended:
            return pending
        command = line.decode("ascii", "replace")
        if not COMMANDS.fullmatch(command):
            self.send(b"Unknown command\r\n")
        elif command.startswith("Xm0,"):
            self.send(self._spectrum[: 4 * int(command[4:])])
        else:
            self.send(f"{self._answer(command)}\r\n".encode())
        return rest

    def _answer(self, command: str) -> str:
        if command.startswith("W"):
            index, nm = command[1:].split(",")
            self._points = (*self._points[: int(index)], float(nm))
        elif command.startswith("LI"):
            self.lamp_percent = int(command[2:])
        elif command == "XM":
            light = self.light(np.array(self._points), self.lamp_percent / 100)
            self._spectrum = np.minimum(_DARK + _PEAK * light, _FULL_SCALE).astype("<f4").tobytes()
            self.pause(self.scan_s)
            return "Measurement ready"
        return {
            "h0": "Sensor type: S2.0",
            "h2": f"Serial number: {self.serial}",
            "h3": f"Shortest wavelength: {self.range_nm[0]}",
            "h4": f"Longest wavelength: {self.range_nm[1]:e}",
            "i": "Firmware: simulated",
            "m": f"Points: {len(self._points)}",
            "E0": f"Measuring time: {round(1000 * self.scan_s)}",
            "St": "Temperature: 31.5",
        }.get(command, "OK")
