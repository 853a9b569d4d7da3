"""A model's answers for users' files, each beside the cells that say what it is about."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from fermsense.analysis.model import Model
from fermsense.errors import InputError
from fermsense.files.model_data import Sources
from fermsense.files.names import listing
from fermsense.files.pits import read_pit_batches
from fermsense.files.spectra import in_standard_units, spectra_as_written
from fermsense.result import Result
from fermsense.times import iso

if TYPE_CHECKING:
    from fermsense.analysis.pit.model import PitModel
    from fermsense.analysis.reactor.model import ReactorModel
    from fermsense.analysis.spectra.model import SpectraModel

Key = tuple[str | float, ...]


@dataclass(frozen=True)
class Predictions:
    """Rows in the input's order."""

    key_columns: tuple[str, ...]
    rows: list[tuple[Key, Result]]


def predict_files(model: Model, sources: Sources, unchecked: bool) -> Predictions:
    """An answer per pit batch, per reactor row or per spectrum."""
    if model.station == "pit":
        return _pit(cast("PitModel", model), sources, unchecked)
    if model.station == "reactor":
        return _reactor(cast("ReactorModel", model), sources, unchecked)
    return _spectra(cast("SpectraModel", model), sources, unchecked)


def _pit(model: "PitModel", sources: Sources, unchecked: bool) -> Predictions:
    records = read_pit_batches(sources.data[0], sources.batches, sources.options)
    results = {batch.name: model.predict(batch, unchecked) for batch in records.batches}
    results |= {name: model.answer("too_little_data", reason=reason) for name, reason in records.skipped}
    logged = set(records.names)
    if unlogged := [name for name in results if name not in logged]:
        sources.options.warn(f"{sources.data[0]}: has no curve for {listing(unlogged)}")
    return Predictions(("batch",), [((name,), results[name]) for name in records.names])


def _reactor(model: "ReactorModel", sources: Sources, unchecked: bool) -> Predictions:
    runs = sources.reactor_runs(model.card, need_target=False)
    if sources.lab and all(run.lab.available_h is None for run in runs):
        sources.options.warn(
            f"{sources.lab}: not used, since nothing says when its values became known; "
            "add a column available_h, or give --lab-delay"
        )
    stamped = all(run.start is not None for run in runs)
    rows: dict[int, tuple[Key, Result]] = {}
    for run in runs:
        try:
            results = model.predict(run, unchecked)
        except InputError as error:
            raise InputError(f"{sources.data[0]}: {error}") from None
        assert run.order is not None
        for position, time_h, result in zip(run.order.tolist(), run.time_h.tolist(), results, strict=True):
            stamp = (iso(round((run.start or 0) + 3600 * time_h)),) if stamped else ()
            rows[position] = (run.name, time_h, *stamp), result
    keys = ("batch", runs[0].time_column, *(["time"] if stamped else []))
    return Predictions(keys, [rows[position] for position in sorted(rows)])


def _spectra(model: "SpectraModel", sources: Sources, unchecked: bool) -> Predictions:
    rows: list[tuple[Key, Result]] = []
    # Each file goes straight to the model's axis, so that no answer depends on the other files.
    for path, spectra in spectra_as_written(sources.data, sources.options):
        try:
            results = model.predict(in_standard_units(spectra), unchecked)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        rows += [((sample,), result) for sample, result in zip(spectra.samples, results, strict=True)]
    return Predictions(("sample",), rows)
