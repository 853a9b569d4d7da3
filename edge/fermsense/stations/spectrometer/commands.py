"""What a spectrometer station can be asked to do."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from fermsense.commands import Name, StationCommand
from fermsense.stations.spectrometer.settings import Repacks, Repeats

MOST_LABELS = 32
# Classes and lab values by column name. A null removes one.
Labels: TypeAlias = Annotated[dict[Name, float | Name | None], Meta(max_length=MOST_LABELS)]


class TakeReference(StationCommand, frozen=True, kw_only=True):
    """Scan the white tile, or the dark. `new_lamp` accepts a white that is dimmer than the earlier ones."""

    reference: Literal["white", "dark"] = "white"
    repeats: Repeats | None = None
    new_lamp: bool = False


class ScanSample(StationCommand, frozen=True, kw_only=True):
    """Scan one packing of a sample. With no name it continues a sample that awaits repacks, or starts one."""

    sample: Name | None = None
    repeats: Repeats | None = None
    # How many packings make up a new sample.
    repacks: Repacks | None = None
    # Add a packing to a finished sample, by default the latest.
    again: bool = False
    labels: Labels = {}
    # Once the sample is finished, fill in the charge of this pit's running batch, on this node or another.
    pit: Name | None = None
    node: Name | None = None


class ScanCheck(StationCommand, frozen=True, kw_only=True):
    """Scan the check sample. The first scan, or one with `new_standard`, is what later ones must match."""

    repeats: Repeats | None = None
    new_standard: bool = False


class LabelSample(StationCommand, frozen=True, kw_only=True):
    """Attach classes or lab values to a sample, by default the latest. `discard` keeps it out of training."""

    sample: Name | None = None
    labels: Labels = {}
    discard: bool | None = None


class FillCharge(StationCommand, frozen=True, kw_only=True):
    """Give a pit's batch a sample's moisture, acidity and starch; by default the running and the latest."""

    pit: Name
    node: Name | None = None
    batch: Name | None = None
    sample: Name | None = None


COMMANDS = (TakeReference, ScanSample, ScanCheck, LabelSample, FillCharge)
