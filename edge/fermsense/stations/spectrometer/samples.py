"""One station's samples: their names, their packings and their labels."""

import itertools
import math
import re
import time
from collections.abc import Iterable

from msgspec.structs import replace

from fermsense.analysis.spectra.model import SpectraModel
from fermsense.errors import InputError
from fermsense.stations.context import Context
from fermsense.stations.spectrometer.commands import MOST_LABELS, Labels, ScanSample
from fermsense.stations.spectrometer.history import OWN_COLUMNS
from fermsense.stations.spectrometer.records import Sample, SampleChanged, StoredSample
from fermsense.stations.spectrometer.scoring import label_text
from fermsense.stations.spectrometer.settings import MOST_REPACKS

# After this long, whoever scans next is not the one who was repacking.
_REPACK_WITHIN_S = 900.0
_REMEMBERED = 300


class Samples:
    def __init__(self, context: Context, station: str) -> None:
        self._context = context
        self._station = station
        # The newest first.
        self.recent: list[StoredSample] = []

    def restore(self) -> None:
        self.recent = self._context.store.records.latest(StoredSample, self._station, _REMEMBERED)

    def awaiting_repack(self) -> Sample | None:
        for stored in self.recent[:1]:
            lately = self._context.clock.now() - stored.time < _REPACK_WITHIN_S
            if lately and not (stored.sample.finished or stored.sample.discarded):
                return stored.sample
        return None

    def find(self, name: str | None) -> StoredSample:
        """By default the latest."""
        records = self._context.store.records
        found = (
            records.get(StoredSample, self._station, name.strip()) if name else next(iter(self.recent), None)
        )
        if found is None:
            missing = f"sample named {name!r}" if name else "samples yet"
            raise InputError(f"{self._station} has no {missing}. `fermsense scan list` shows its samples.")
        return found

    def for_scan(self, command: ScanSample, usual_repacks: int) -> Sample:
        """The sample that this scan continues, or a new one that is not stored yet."""
        name = (command.sample or "").strip()
        taken = self._context.store.records.get(StoredSample, None, name)
        if command.again or (taken and taken.station == self._station and not taken.sample.finished):
            sample = self.find(name).sample
        elif taken:
            raise InputError(
                f"{taken.station} already has a sample named {name!r}. "
                "Choose another name, or add a packing to it with --again."
            )
        elif not name and (waiting := self.awaiting_repack()):
            sample = waiting
        else:
            sample = Sample(name=name or self._new_name(), repacks=usual_repacks)
        if len(sample.scans) >= MOST_REPACKS:
            raise InputError(f"{sample.name} has {MOST_REPACKS} packings already. Start a new sample.")
        if command.node and not command.pit:
            raise InputError(f"Say which pit of {command.node} the sample is for.")
        # A charge is filled in once, unless it is asked for again.
        pit, node = ("", "") if sample.finished else (sample.pit, sample.node)
        return replace(
            sample,
            repacks=command.repacks or sample.repacks,
            pit=command.pit or pit,
            node=(command.node or "") if command.pit else node,
            simulated=self._context.simulated,
        )

    def save(self, sample: Sample, when: float) -> Sample:
        stored = StoredSample(station=self._station, key=sample.name, time=when, sample=sample)
        self._context.store.records.put(stored)
        self._context.emit(self._station, SampleChanged(sample=stored.info()))
        return stored.info()

    def _new_name(self) -> str:
        stem = f"{self._station[:80]}-{time.strftime('%Y%m%d', time.localtime(self._context.clock.now()))}"
        names = (f"{stem}-{number}" for number in itertools.count(1))
        return next(name for name in names if not self._context.store.records.get(StoredSample, None, name))


def labelled(sample: Sample, labels: Labels, models: Iterable[SpectraModel]) -> Sample:
    """With these labels added or removed. Each becomes a column of the training table."""
    numeric = {model.card.target for model in models if not model.card.classes}
    merged = dict(sample.labels)
    for typed, given in labels.items():
        name, value = typed.strip(), given.strip() if isinstance(given, str) else given
        if not name or name.lower() in OWN_COLUMNS or re.fullmatch(r"[\d.,]+ ?(nm)?", name):
            raise InputError(f"{typed!r} cannot name a label. Use a word such as kind or moisture.")
        if value is None or value == "":
            merged.pop(name, None)
        elif name in numeric if isinstance(value, str) else not math.isfinite(value):
            raise InputError(f"{name} must be a number, such as 54.1, not {value!r}.")
        else:
            merged[name] = value
    if len(merged) > MOST_LABELS:
        raise InputError(f"A sample can have at most {MOST_LABELS} labels.")
    return replace(sample, labels=merged)


def new_classes(sample: Sample, models: Iterable[SpectraModel]) -> str:
    """A remark on labels that are none of their model's classes, which is often a slip of spelling."""
    remarks = ""
    for card in (model.card for model in models if model.card.classes and model.card.target in sample.labels):
        label = label_text(sample.labels[card.target])
        if label not in card.classes:
            remarks += f" The label {label!r} is new: the model knows {', '.join(card.classes)}."
    return remarks
