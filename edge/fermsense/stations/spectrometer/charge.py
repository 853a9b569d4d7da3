"""Makes a pit's charge values of a sample's results."""

from fermsense.commands import CorrectBatch
from fermsense.errors import InputError
from fermsense.result import summarise
from fermsense.stations.spectrometer.commands import FillCharge
from fermsense.stations.spectrometer.records import Sample

MEASURED = ("moisture", "acidity", "starch")


def correction(command: FillCharge, sample: Sample, drift: str) -> CorrectBatch:
    """Raises InputError unless every one of the sample's charge values can be trusted."""
    results = [each for each in sample.results if each.target in MEASURED and not each.classes]
    if sample.discarded:
        raise _refused(sample, "it was discarded")
    if not sample.finished:
        raise _refused(sample, f"it has {len(sample.scans)} of its {sample.repacks} packings")
    if not results:
        raise _refused(sample, f"no model gave its {', '.join(MEASURED[:-1])} or {MEASURED[-1]}")
    if doubt := drift or sample.doubt:
        raise _refused(sample, f"a drift check has failed: {doubt}. Mend that and scan again, or use the lab")
    charge: dict[str, float | None] = {}
    for result in results:
        if result.status != "ok" or not isinstance(result.prediction, float):
            raise _refused(sample, summarise(result).rstrip("."))
        charge[result.target] = round(result.prediction, 2)
    models = ", ".join(result.model for result in results)
    mark = ", simulated" if sample.simulated or any(result.simulated for result in results) else ""
    source = f"scan of {sample.name} on {command.station} (model {models}{mark})"
    return CorrectBatch(station=command.pit, batch=command.batch, charge=charge, source=source)


def _refused(sample: Sample, why: str) -> InputError:
    return InputError(f"{sample.name} cannot fill in a charge: {why}.")
