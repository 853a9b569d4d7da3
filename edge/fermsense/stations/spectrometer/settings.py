"""The `[[spectrometer]]` table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from fermsense.commands import Name
from fermsense.stations.base import Settings, StationSettings

MOST_REPACKS = 20
Repeats = Annotated[int, Meta(ge=1, le=20)]
Repacks = Annotated[int, Meta(ge=1, le=MOST_REPACKS)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]


class ScanLimits(Settings, frozen=True, kw_only=True):
    # As a share of the best white reference so far.
    weakest_lamp: Share = 0.7
    # Mean reflectance: below the first the window is empty, and above the second the white was bad.
    least_reflectance: Share = 0.04
    most_reflectance: Positive = 1.3
    # Root mean square difference of a repeat from the mean, as a share of the signal.
    repeats_differ: Positive = 0.02
    # Root mean square differences in absorbance, once a constant offset is taken off.
    repacks_differ: Positive = 0.05
    check_differs: Positive = 0.01


class SpectrometerSettings(StationSettings, frozen=True, kw_only=True):
    instrument: Name
    models: Annotated[tuple[Path, ...], Meta(max_length=32)] = ()
    repeats: Repeats = 3
    repacks: Repacks = 1
    # How long a white or dark reference lasts.
    reference_h: Annotated[float, Meta(gt=0, le=100_000)] = 4.0
    limits: ScanLimits = ScanLimits()

    def instruments(self) -> Sequence[str]:
        return (self.instrument,)
