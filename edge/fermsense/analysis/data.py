"""Measurements in memory, whether they came from a user's file or from the store."""

from dataclasses import dataclass, field

from fermsense.analysis.arrays import Floats, Ints

CHARGE = ("moisture", "acidity", "starch", "charge_temperature", "ground_temperature")


@dataclass(frozen=True)
class Series:
    """One probe's readings in order of time, without faults. Hours count from the batch's start."""

    time_h: Floats
    temperature: Floats
    # Each reading's position in its file, so that output can keep the input's order.
    order: Ints | None = None


@dataclass(frozen=True)
class PitBatch:
    """One fermentation of one pit. A lone unnamed probe has the name ""."""

    name: str
    probes: dict[str, Series]
    charge: dict[str, float] = field(default_factory=dict)
    outcomes: dict[str, float | str] = field(default_factory=dict)
    pit: str = ""
    start: float | None = None
    end: float | None = None
    simulated: bool = False


@dataclass(frozen=True)
class LabValues:
    """Laboratory results: when each sample was taken and, if stated, when its value became known."""

    time_h: Floats
    value: Floats
    available_h: Floats | None = None


@dataclass(frozen=True)
class ReactorRun:
    """One batch's online log in order of time. A missing reading is NaN."""

    name: str
    time_h: Floats
    inputs: dict[str, Floats]
    lab: LabValues
    order: Ints | None = None
    # By input or target, where the file states them.
    units: dict[str, str] = field(default_factory=dict)
    # The time stamp of hour 0, where the file has stamps.
    start: float | None = None
    # "sample" where the file counts steps rather than hours.
    time_column: str = "time_h"
    simulated: bool = False


@dataclass(frozen=True)
class Spectra:
    """A row per spectrum on one rising axis. Rows with one sample name are replicates."""

    samples: list[str]
    axis: Floats
    values: Floats
    # "nm", "cm-1" or, where the file does not say, "".
    x_unit: str = ""
    # "absorbance", "reflectance", "transmittance", another name from the file, or "".
    y_unit: str = ""
    # Other columns, a cell per row: numbers where the whole column is numeric, None where empty.
    columns: dict[str, list[float | str | None]] = field(default_factory=dict)
    simulated: bool = False
