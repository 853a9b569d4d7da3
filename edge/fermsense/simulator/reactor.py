"""A simulated fed-batch of photosynthetic bacteria, within the ranges that Zhu et al. give.

Growth is limited by glucose and by light, which the cells themselves shade. Ammonia is dosed against
the acid that growth makes. The constants are plausible, not fitted to any real culture.
"""

import math
from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import LabValues, ReactorRun

TARGET = "cells_g_l"
BATCH_H = 48.0
LAB_EVERY_H = 2.0
# Each input's unit and its transmitter's noise.
INPUTS = {
    "light_lux": ("lx", 12.0),
    "air_vvm": ("vvm", 0.003),
    "pressure_mpa": ("MPa", 0.0003),
    "temperature_c": ("°C", 0.04),
    "volume_l": ("L", 0.005),
    "ammonia_ml_h": ("mL/h", 0.04),
    "glucose_g_l_h": ("g/(L·h)", 0.00004),
    "stirrer_rpm": ("rpm", 1.0),
    "ph": ("", 0.01),
}

_STEP_H = 1 / 60
_LAB_ERROR = 0.015
# Attenuation per g/L of cells: across the vessel, and over the short path to the light sensor.
_VESSEL_SHADING = 1.1
_SENSOR_SHADING = 0.14


@dataclass(frozen=True)
class Culture:
    """One batch, minute by minute: what the transmitters read, the truth, and what a lab would find."""

    time_h: Floats
    inputs: dict[str, Floats]
    cells: Floats
    assays: Floats

    def readings(self, age_h: float) -> dict[str, float]:
        """What the transmitters show at an age. After the batch's end they keep their last values."""
        return {name: float(np.interp(age_h, self.time_h, values)) for name, values in self.inputs.items()}

    def lab_value(self, age_h: float) -> float:
        return round(float(np.interp(age_h, self.time_h, self.assays)), 3)

    def log(self, name: str, every_min: int = 1) -> ReactorRun:
        """The batch as a logger and a lab would record it."""
        sampled = np.arange(0.0, self.time_h[-1] + _STEP_H / 2, LAB_EVERY_H)
        lab = LabValues(sampled, np.array([self.lab_value(age) for age in sampled]))
        inputs = {column: values[::every_min] for column, values in self.inputs.items()}
        return ReactorRun(name, self.time_h[::every_min], inputs, lab)


def simulate(seed: int, hours: float = BATCH_H) -> Culture:
    """A batch with its own inoculum, vigour and set points."""
    random = np.random.default_rng(seed)
    time_h = np.arange(round(hours / _STEP_H) + 1) / 60

    def setting(low: float, high: float, swing: float) -> Floats:
        """A set point chosen for the batch, about which the controller wanders slowly."""
        wander = np.sin(2 * np.pi * (time_h / random.uniform(9, 30) + random.random()))
        return np.asarray(random.uniform(low, high) + swing * wander)

    lamp = setting(4930, 4970, 10)
    temperature = setting(27.5, 32.0, 0.8)
    glucose = setting(0.011, 0.014, 0.0006)
    stirrer = setting(370, 430, 8)
    inoculum, vigour = random.uniform(0.25, 0.45), random.uniform(0.9, 1.1)
    pace = vigour * np.exp(-(((temperature - 31) / 7) ** 2)) * (stirrer / 400) ** 0.3
    cells, growth, ph = _grow(inoculum, pace, lamp, glucose)

    ammonia = 30 * growth
    air = np.minimum(setting(0.23, 0.28, 0.01) + 0.06 * cells, 0.58)
    exact = {
        "light_lux": lamp * np.exp(-_SENSOR_SHADING * cells),
        "air_vvm": air,
        "pressure_mpa": setting(0.044, 0.050, 0.002) + 0.012 * air,
        "temperature_c": temperature,
        "volume_l": random.uniform(6.8, 7.2) + np.cumsum(ammonia / 1000 + 0.4 * glucose) * _STEP_H,
        "ammonia_ml_h": ammonia,
        "glucose_g_l_h": glucose,
        "stirrer_rpm": stirrer,
        "ph": ph + random.normal(0, 0.03),
    }
    inputs = {name: np.abs(random.normal(exact[name], noise)) for name, (_, noise) in INPUTS.items()}
    return Culture(time_h, inputs, cells, cells * random.normal(1, _LAB_ERROR, len(cells)))


def _grow(inoculum: float, pace: Floats, lamp: Floats, feed: Floats) -> tuple[Floats, Floats, Floats]:
    """Cell concentration, its rate of growth, and pH, by Euler steps."""
    cells, glucose, ph = inoculum, 4.2, 7.3
    states = []
    for minute, (speed, lux, fed) in enumerate(zip(pace.tolist(), lamp.tolist(), feed.tolist(), strict=True)):
        depth = _VESSEL_SHADING * cells
        mean_lux = lux * (1 - math.exp(-depth)) / depth
        awake = 1 - math.exp(-minute * _STEP_H / 4)
        rate = 0.19 * speed * awake * mean_lux / (mean_lux + 2500) * glucose / (glucose + 0.5)
        growth = rate * math.exp(-((ph - 7.1) ** 2)) * cells
        states.append((cells, growth, ph))
        cells += (growth - 0.003 * cells) * _STEP_H
        glucose += (fed - 0.7 * growth) * _STEP_H
        ph += (0.25 * (7.3 - ph) - 1.1 * growth) * _STEP_H
    concentration, growth_rate, acidity = np.array(states).T
    return concentration, growth_rate, acidity
