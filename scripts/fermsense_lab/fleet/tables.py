"""The whole site's tables, rebuilt from events with the row code that a node's own export uses."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from fermsense.clock import HOUR
from fermsense.config_errors import suggest
from fermsense.errors import InputError
from fermsense.stations.pit import history as pits
from fermsense.stations.pit.assessment import CurveAnalysed
from fermsense.stations.reactor import history as reactors
from fermsense.stations.reactor.lab import LabValueChanged
from fermsense.stations.reactor.records import LabInfo
from fermsense.stations.reactor.station import ReactorCycled
from fermsense.stations.spectrometer import history as spectrometers
from fermsense_lab.fleet.archive import Archive
from fermsense_lab.fleet.database import Database
from fermsense_lab.fleet.history import History, SiteBatch, seconds
from fermsense_lab.progress import warn

Rows: TypeAlias = Iterator[Sequence[float | str | None]]
_STAMP_ERROR_S = 1.5


def _batches(nodes: Sequence[History]) -> Rows:
    yield pits.BATCH_COLUMNS
    for node in nodes:
        for batch in node.batches("pit"):
            yield pits.batch_row(node.qualified(batch.station), batch.site_info())


def _curves(nodes: Sequence[History]) -> Rows:
    yield pits.CURVE_COLUMNS
    for node in nodes:
        for batch in node.batches("pit"):
            for probe, hours in batch.curves.items():
                yield from (
                    (batch.name, probe, h, value) for h, value in enumerate(hours) if value is not None
                )


def _shadow(nodes: Sequence[History]) -> Rows:
    """Each day's forecast by a pit's shadow model, beside the active one's and the recorded outcome."""
    yield "batch", "time_h", "target", "actual", "model", "prediction", "shadow_model", "shadow_prediction"
    for node in nodes:
        for batch in node.batches("pit"):
            reports = (heard.event for heard in node.during(CurveAnalysed, batch))
            daily = {
                each.age_h // 24: each for each in reports if each.shadow and each.batch == batch.info.name
            }
            for report in daily.values():
                active, shadow = report.result, report.shadow
                assert shadow is not None
                key = batch.name, report.age_h, shadow.target, batch.info.outcomes.get(shadow.target)
                theirs = (active.model, active.prediction) if active else (None, None)
                yield *key, *theirs, shadow.model, shadow.prediction


def _reactor(nodes: Sequence[History]) -> Rows:
    runs: list[tuple[History, SiteBatch, list[LabInfo]]] = []
    inputs: dict[str, float] = {}
    for node in nodes:
        latest = {(each.station, each.event.lab.id): each.event for each in node.events(LabValueChanged)}
        for batch in node.batches("reactor"):
            kept = (e.lab for (at, _), e in latest.items() if at == batch.station and e.change != "removed")
            runs.append((node, batch, sorted(_lab_values(batch, kept), key=lambda each: each.time_h)))
            for _, readings in _cycles(node, batch):
                inputs |= readings
    targets = list(dict.fromkeys(each.target for _, _, lab in runs for each in lab))
    yield reactors.log_header(list(inputs), targets)
    for node, batch, lab in runs:
        yield from reactors.log_rows(
            batch.name, batch.info.simulated, _cycles(node, batch), lab, [*inputs], targets
        )


def _age_h(batch: SiteBatch, time: float, told_h: float | None) -> float:
    """The node's own figure is finer than its stamps, but wrong if the batch's start has since been moved."""
    age_h = (time - batch.start) / HOUR
    return told_h if told_h is not None and abs(told_h - age_h) * HOUR < _STAMP_ERROR_S else round(age_h, 6)


def _cycles(node: History, batch: SiteBatch) -> Iterator[tuple[float, dict[str, float]]]:
    for _, _, time, cycled in node.during(ReactorCycled, batch):
        # Within the second that a batch ends in, only the node knows which side a cycle fell on.
        if time < batch.end or cycled.batch == batch.info.name:
            yield _age_h(batch, time, cycled.time_h), cycled.inputs


def _lab_values(batch: SiteBatch, values: Iterator[LabInfo]) -> Iterator[LabInfo]:
    for each in values:
        sampled = seconds(each.sampled)
        if batch.start <= sampled < batch.end:
            known = max(seconds(each.entered), sampled)
            ages = _age_h(batch, sampled, each.time_h), _age_h(batch, known, each.available_h)
            yield replace(each, time_h=ages[0], available_h=ages[1])


def _spectra(nodes: Sequence[History]) -> Rows:
    packings = [each for node in nodes for each in node.packings()]
    labels = {name for sample, _ in packings for name in sample.labels}
    axes = dict.fromkeys(tuple(scan.wavelengths) for _, scan in packings)
    return spectrometers.table_rows(packings, labels, list(axes))


TABLES: dict[str, Callable[[Sequence[History]], Rows]] = {
    "batches": _batches,
    "curves": _curves,
    "reactor": _reactor,
    "spectra": _spectra,
    "shadow": _shadow,
}


def _gaps(database: Database, nodes: Sequence[str]) -> Rows:
    yield "node", "stream", "first_seq", "last_seq", "state"
    ledgers = Archive(database).incomplete()
    rows: list[tuple[str | int, ...]] = [
        (*key, *span, "missing") for key, ledger in ledgers.items() for span in ledger.missing
    ]
    rows += [(*row, "gone") for row in database.rows("SELECT node, stream, first_seq, last_seq FROM gone")]
    yield from sorted(row for row in rows if row[0] in nodes)


def table(database: Database, name: str, nodes: Sequence[str] = (), station: str | None = None) -> Rows:
    """A header, then the rows, for the chosen nodes or for all."""
    known = sorted(node for (node,) in database.rows("SELECT DISTINCT node FROM streams"))
    for node in nodes:
        if node not in known:
            raise InputError(f"Nothing has been collected from {node!r}{suggest(node, known)}")
    chosen = [node for node in known if node in nodes or not nodes]
    if name == "gaps":
        return _gaps(database, chosen)
    if name not in TABLES:
        raise InputError(f"There is no table {name!r}{suggest(name, [*TABLES, 'gaps'])}")
    if incomplete := sorted({node for node, _ in Archive(database).incomplete()} & {*chosen}):
        warn(f"Messages from {', '.join(incomplete)} are still missing. The table `gaps` lists them.")
    return TABLES[name]([History(database, node, station) for node in chosen])
