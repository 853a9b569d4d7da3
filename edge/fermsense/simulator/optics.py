"""What the simulated spectrometers share: a lamp, a detector, and whatever lies on the window."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.simulator.terminal import Terminal

# Reflectance at wavelengths in nm.
Reflectance = Callable[[Floats], Floats]
_NOISE = 5e-5


def white_tile(wavelengths: Floats) -> Floats:
    return np.ones_like(wavelengths)


def empty_window(wavelengths: Floats) -> Floats:
    return np.full_like(wavelengths, 0.008)


class SimulatedSpectrometer(Terminal):
    """Set `view` to change what is on the window. A `brightness` of 0.3 is a weak lamp, and 30 saturates."""

    def __init__(
        self, path: Path | str, view: Reflectance = white_tile, *, serial: str = "SIM0001", seed: int = 0
    ) -> None:
        super().__init__(path)
        self.view = view
        self.serial = serial
        self.brightness = 1.0
        self.scan_s = 0.01
        self._random = np.random.default_rng(seed)

    def light(self, wavelengths: Floats, level: float = 1.0) -> Floats:
        """What the detector sees, where 1 is the peak of a healthy lamp on a white tile."""
        position = (wavelengths - wavelengths[0]) / (wavelengths[-1] - wavelengths[0])
        response = 0.35 + 0.65 * np.sin(np.pi * position**1.2)
        signal = level * self.brightness * response * self.view(wavelengths) if level else 0.0
        noisy: Floats = signal + self._random.normal(0, _NOISE, len(wavelengths))
        return noisy
