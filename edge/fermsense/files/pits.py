"""Joins temperature logs with the batches table."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fermsense.analysis.data import PitBatch, Series
from fermsense.errors import InputError
from fermsense.files.batches import read_batch_rows
from fermsense.files.curves import Trace, read_traces
from fermsense.files.names import Matcher, listing
from fermsense.files.options import DEFAULTS, TableOptions

# No fermentation lasts this long, so a longer log must hold several.
_LONGEST_BATCH_H = 400 * 24


@dataclass(frozen=True)
class PitRecords:
    """The usable batches in the order of their curves, and the others with the reason."""

    batches: list[PitBatch]
    skipped: list[tuple[str, str]]
    # Every batch that the curves speak of, usable or not, in their order.
    names: list[str] = field(default_factory=list)

    @property
    def simulated(self) -> bool:
        return any(batch.simulated for batch in self.batches)


@dataclass
class _Draft:
    """A batch's row, and the traces found for it so far."""

    row: PitBatch
    traces: list[Trace] = field(default_factory=list)
    problem: str = ""


def read_pit_batches(
    curves: Path, batches: Path | None = None, options: TableOptions = DEFAULTS, target: str | None = None
) -> PitRecords:
    """Batches with their curves. If `target` is given, that outcome must exist, under exactly that name."""
    drafts = _drafts(read_batch_rows(batches, options, target) if batches else [])
    traces = read_traces(curves, options, besides=batches)
    logged = _assign(traces, drafts, options)
    seen = set(map(id, logged))
    unlogged = [draft for draft in drafts if id(draft) not in seen]
    if batches and len(unlogged) == len(drafts):
        raise InputError(
            f"{batches}: none of its batches ({listing((draft.row.name for draft in drafts), 4)}) "
            f"is in {curves} ({listing(dict.fromkeys(trace.batch or trace.pit for trace in traces), 4)}); "
            "the names must agree, or the pits and dates"
        )
    uses = Counter(draft.row.name for draft in logged + unlogged)
    records = PitRecords([], [])
    for draft in logged + unlogged:
        row = draft.row
        name = f"{row.pit}/{row.name}" if uses[row.name] > 1 and row.pit else row.name
        if id(draft) in seen:
            records.names.append(name)
        try:
            records.batches.append(replace(_finish(draft, options), name=name))
        except InputError as reason:
            records.skipped.append((name, str(reason)))
    return records


def _drafts(rows: list[PitBatch]) -> list[_Draft]:
    drafts: dict[tuple[str, str], _Draft] = {}
    for row in rows:
        draft = drafts.setdefault((row.name, row.pit), _Draft(row))
        if draft.row != row:
            draft.problem = "the batches table has rows for it that disagree"
        elif row.start is not None and row.end is not None and row.end < row.start:
            draft.problem = "it ends before it starts"
    return list(drafts.values())


def _assign(traces: list[Trace], drafts: list[_Draft], options: TableOptions) -> list[_Draft]:
    """Give each trace to its batch. Returns the batches that the curves speak of, in their order."""
    by_name: dict[str, list[_Draft]] = defaultdict(list)
    by_pit: dict[str, list[_Draft]] = defaultdict(list)
    for draft in drafts:
        by_name[draft.row.name].append(draft)
        by_pit[draft.row.pit].append(draft)
    batch_named = Matcher(by_name, (trace.batch for trace in traces))
    pit_named = Matcher(filter(None, by_pit), (trace.pit or trace.batch for trace in traces))
    unlisted: dict[tuple[str, str], _Draft] = {}
    logged: dict[int, _Draft] = {}
    for trace in traces:
        rows = by_name.get(batch_named(trace.batch), [])
        if len(rows) > 1:
            rows = [draft for draft in rows if draft.row.pit == pit_named(trace.pit)]
        elif rows and trace.pit and rows[0].row.pit not in ("", pit_named(trace.pit)):
            rows = []
        # A file or a column may be named after its pit rather than its batch.
        pit = "" if rows or (trace.batch and trace.pit) else pit_named(trace.pit or trace.batch)
        if pit and pit in by_pit:
            pieces = _cut(trace, by_pit[pit], options)
        else:
            name = trace.batch or trace.pit
            row = PitBatch(name, {}, pit=trace.pit)
            pieces = [(rows[0] if rows else unlisted.setdefault((name, trace.pit), _Draft(row)), trace)]
        for draft, piece in pieces:
            draft.traces.append(piece)
            logged[id(draft)] = draft
    if drafts and unlisted:
        options.warn(f"the batches table has no row for {listing(name for name, _ in unlisted)}")
    return list(logged.values())


def _cut(trace: Trace, drafts: list[_Draft], options: TableOptions) -> list[tuple[_Draft, Trace]]:
    """Cut a pit's continuous log at its batches' dates."""
    pit = drafts[0].row.pit
    if len(drafts) == 1 and (drafts[0].row.start is None or not trace.stamped):
        return [(drafts[0], trace)]
    if not trace.stamped:
        raise InputError(f"the log of pit {pit!r} needs time stamps, to be cut into batches by their dates")
    for draft in drafts:
        if draft.row.start is None:
            draft.problem = "it has no start date, by which to find it in its pit's log"
    dated = sorted(((d.row.start, d) for d in drafts if d.row.start is not None), key=lambda pair: pair[0])
    pieces = []
    for index, (start, draft) in enumerate(dated):
        following, successor = dated[index + 1] if index + 1 < len(dated) else (math.inf, draft)
        end = math.inf if draft.row.end is None else draft.row.end
        # A pit is often emptied and charged on one day, and dates may lack the hour.
        if following == start or following + 86_400 < end < math.inf:
            for one, other in ((draft, successor), (successor, draft)):
                one.problem = f"its dates overlap those of {other.row.name} in pit {pit}"
        first, limit = np.searchsorted(trace.time, [start, following])
        part = slice(first, min(limit, np.searchsorted(trace.time, end, side="right")))
        if len(trace.time[part]):
            cut = replace(
                trace, time=trace.time[part], temperature=trace.temperature[part], order=trace.order[part]
            )
            pieces.append((draft, cut))
    if outside := len(trace.time) - sum(len(piece.time) for _, piece in pieces):
        options.warn(f"pit {pit} {trace.probe}".rstrip() + f": {outside} reading(s) fall in no batch's dates")
    return pieces


def _finish(draft: _Draft, options: TableOptions) -> PitBatch:
    """Raises the reason why a batch cannot be used."""
    traces = [trace for trace in draft.traces if len(trace.time)]
    if draft.problem or not traces:
        raise InputError(draft.problem or "it has no temperature readings")
    start = draft.row.start
    if start is None:
        start = min((float(trace.time[0]) for trace in traces if trace.stamped), default=None)
    by_probe: dict[str, list[Trace]] = defaultdict(list)
    for trace in traces:
        by_probe[trace.probe].append(trace)
    probes = {
        probe: series
        for probe, parts in by_probe.items()
        if len((series := _series(parts, start or 0.0, draft.row.name, options)).time_h)
    }
    if not probes:
        raise InputError("all its readings precede its start")
    if (last := max(series.time_h[-1] for series in probes.values())) > _LONGEST_BATCH_H:
        raise InputError(
            f"it runs to day {last / 24:.0f}: check its start and the unit of time, "
            "or give a batches table with pit, start and end to cut the log"
        )
    simulated = draft.row.simulated or any(trace.simulated for trace in traces)
    return replace(draft.row, probes=probes, start=start, simulated=simulated)


def _series(traces: Iterable[Trace], start: float, batch: str, options: TableOptions) -> Series:
    parts = []
    for trace in traces:
        early = int(np.searchsorted(trace.time, start)) if trace.stamped else 0
        if early:
            options.warn(f"batch {batch}: left out {early} reading(s) from before its start")
        hours = (trace.time - start) / 3600 if trace.stamped else trace.time
        parts.append((hours[early:], trace.temperature[early:], trace.order[early:]))
    time_h, temperature, order = parts[0]
    if len(parts) > 1:
        time_h, temperature, order = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        rising = np.argsort(time_h, kind="stable")
        time_h, temperature, order = time_h[rising], temperature[rising], order[rising]
    if 3 * np.count_nonzero((np.diff(time_h) == 0) & (np.diff(temperature) != 0)) > len(time_h):
        options.warn(
            f"batch {batch}: many times have several readings; if they are of different probes or pits, "
            "say --column probe=NAME or pit=NAME"
        )
    return Series(time_h, temperature, order)
