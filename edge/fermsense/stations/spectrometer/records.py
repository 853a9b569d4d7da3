"""What the station stores and publishes: every scan raw, and the samples that the scans make up."""

from typing import ClassVar, Literal, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from fermsense.analysis.arrays import Floats
from fermsense.events import Event
from fermsense.result import Result
from fermsense.store import Record
from fermsense.times import iso

Role: TypeAlias = Literal["white", "dark", "sample", "check"]
Cause: TypeAlias = Literal[
    "needs_white",
    "needs_dark",
    "saturated",
    "weak_lamp",
    "empty_window",
    "brighter_than_white",
    "repeats_disagree",
    "repacks_disagree",
    "needs_standard",
    "range_not_covered",
]


class Refusal(Struct, frozen=True):
    """Why there is no answer: a cause for programs and translations, and a sentence with the remedy."""

    cause: Cause
    message: str


class Scan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`counts` has a row per repeat, at unit gain. `white` and `dark` are the ids of its references."""

    id: str
    time: str = ""
    role: Role
    sample: str = ""
    serial: str
    setup: str
    wavelengths: list[float]
    counts: list[list[float]]
    temperature_c: float | None = None
    lamp: float | None = None
    white: str = ""
    dark: str = ""
    # Null where no light came back.
    absorbance: list[float | None] | None = None
    # The models' answers to this packing alone.
    results: tuple[Result, ...] = ()
    refusal: Refusal | None = None
    simulated: bool = False

    def mean_counts(self) -> Floats:
        mean: Floats = np.mean(self.counts, axis=0)
        return mean

    def spectrum(self) -> Floats:
        """The absorbance, with NaN for null."""
        return np.array(self.absorbance, dtype=float)

    def comparable_with(self, other: "Scan") -> bool:
        return (self.serial, self.setup, self.wavelengths) == (other.serial, other.setup, other.wavelengths)


class Sample(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """It has results, for the mean of its scans, once there are as many as `repacks`."""

    name: str
    time: str = ""
    scans: tuple[str, ...] = ()
    repacks: int
    labels: dict[str, float | str] = {}
    results: tuple[Result, ...] = ()
    shadow: tuple[Result, ...] = ()
    # The drift that was known when it was scanned.
    doubt: str = ""
    # The pit that it is meant for, and the batch whose charge it has filled in.
    pit: str = ""
    node: str = ""
    charged: str = ""
    discarded: bool = False
    simulated: bool = False

    @property
    def finished(self) -> bool:
        return len(self.scans) >= self.repacks


class StoredScan(Record, frozen=True, kw_only=True):
    kind: ClassVar[str] = "scan"

    scan: Scan

    def info(self) -> Scan:
        return replace(self.scan, time=iso(self.time))


class StoredSample(Record, frozen=True, kw_only=True):
    """`key` is its name, unique on the node, and `time` that of its latest scan."""

    kind: ClassVar[str] = "sample"

    sample: Sample

    def info(self) -> Sample:
        return replace(self.sample, time=iso(self.time))


class Scanned(Event, frozen=True, kw_only=True):
    """Any scan, also one that was refused."""

    scan: Scan


class SampleChanged(Event, frozen=True, kw_only=True):
    """A sample as it now stands, after a scan, a label or a filled charge."""

    sample: Sample
