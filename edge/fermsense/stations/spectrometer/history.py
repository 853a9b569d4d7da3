"""Stored samples and scans, for the page and as a training table. It needs only a read-only store."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import Spectra
from fermsense.analysis.spectra.axis import resample, span
from fermsense.errors import InputError
from fermsense.stations.base import Selection
from fermsense.stations.spectrometer.quality import mean_spectrum, nullable
from fermsense.stations.spectrometer.records import Sample, Scan, StoredSample, StoredScan
from fermsense.store import Store

Row = Sequence[float | str | None]
OWN_COLUMNS = ("sample", "serial", "scanned", "simulated", "x_unit", "y_unit")


class SampleSpectra(Struct, frozen=True):
    """Absorbance by wavelength in nm: of each packing, and their mean."""

    sample: Sample
    wavelengths: list[float]
    packings: list[list[float | None]]
    mean: list[float | None]


def samples(store: Store, station: str, limit: int = 50, before: float = math.inf) -> list[Sample]:
    """The newest first."""
    return [each.info() for each in store.records.latest(StoredSample, station, limit, before)]


def scan(store: Store, station: str, scan_id: str) -> Scan | None:
    stored = store.records.get(StoredScan, station, scan_id)
    return stored.info() if stored else None


def scans_of(store: Store, station: str, sample: Sample) -> list[Scan]:
    return [found for scan_id in sample.scans if (found := scan(store, station, scan_id))]


def sample_spectra(store: Store, station: str, name: str) -> SampleSpectra | None:
    stored = store.records.get(StoredSample, station, name)
    scans = scans_of(store, station, stored.sample) if stored else []
    if not (stored and scans):
        return None
    packings = [each.absorbance or [] for each in scans]
    return SampleSpectra(
        stored.info(), scans[0].wavelengths, packings, nullable(mean_spectrum(scans).round(7))
    )


def spectra_table(store: Store, selection: Selection) -> Iterator[Row]:
    """A row per packing. `batch` selects the samples that filled in its charge."""
    chosen = [
        (station, stored.sample)
        for station in selection.stations(store.records.stations(StoredSample))
        for stored in store.records.during(StoredSample, station, selection.since, selection.until)
        if not stored.sample.discarded and selection.batch in (None, stored.sample.charged)
    ]
    axes = {
        tuple(each.wavelengths): None for at, sample in chosen for each in scans_of(store, at, sample)[:1]
    }
    rows = ((sample, each) for station, sample in chosen for each in scans_of(store, station, sample))
    yield from table_rows(rows, {name for _, sample in chosen for name in sample.labels}, list(axes))


def table_rows(
    packings: Iterable[tuple[Sample, Scan]], labels: Iterable[str], axes: Sequence[Sequence[float]]
) -> Iterator[Row]:
    """The header, then each packing on the part of the last of `axes` that all of them cover."""
    axis, names = _common_axis(axes), sorted(labels)
    yield OWN_COLUMNS[0], *names, *OWN_COLUMNS[1:], *map(str, axis.tolist())
    for sample, each in packings:
        spectra = Spectra([sample.name], np.array(each.wavelengths), each.spectrum()[None], "nm")
        about = each.serial, each.time, int(each.simulated), "nm", "absorbance"
        values = nullable(resample(spectra, axis)[0].round(7))
        yield sample.name, *(sample.labels.get(name) for name in names), *about, *values


def _common_axis(axes: Sequence[Sequence[float]]) -> Floats:
    if not axes:
        return np.zeros(0)
    last = np.array(axes[-1])
    shared = last[(last >= max(axis[0] for axis in axes)) & (last <= min(axis[-1] for axis in axes))]
    if len(shared) < len(last) / 2:
        ranges = " and ".join(dict.fromkeys(span(np.array(axis), "nm") for axis in axes))
        raise InputError(
            f"The scans cover {ranges}. Export each range apart, with --station, --since or --until."
        )
    return shared
