"""A simulated site's records, as the files that `train pit` reads."""

from collections.abc import Sequence
from pathlib import Path

from fermsense.analysis.data import CHARGE, PitBatch
from fermsense.errors import InputError
from fermsense.files.output import write_csv
from fermsense.times import iso


def write_records(folder: Path, batches: Sequence[PitBatch]) -> tuple[Path, Path]:
    """Writes curves.csv and batches.csv, and returns their paths. An existing file is never replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    curves, table = folder / "curves.csv", folder / "batches.csv"
    for path in (curves, table):
        if path.exists():
            raise InputError(f"{path} exists already; choose another folder")

    readings = (
        (batch.name, probe, hour, temperature)
        for batch in batches
        for probe, series in batch.probes.items()
        for hour, temperature in zip(series.time_h.tolist(), series.temperature.tolist(), strict=True)
    )
    with curves.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, ("batch", "probe", "time_h", "temperature"), readings)

    outcomes = list(batches[0].outcomes)
    rows = (
        (
            batch.name,
            *(moment and iso(moment) for moment in (batch.start, batch.end)),
            *map(batch.charge.get, CHARGE),
            *map(batch.outcomes.get, outcomes),
            batch.simulated,
        )
        for batch in batches
    )
    with table.open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, ("batch", "start", "end", *CHARGE, *outcomes, "simulated"), rows)
    return curves, table
