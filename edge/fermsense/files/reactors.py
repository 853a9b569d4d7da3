"""A reactor's online log and its lab values, from one table or two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.data import LabValues, ReactorRun
from fermsense.errors import InputError
from fermsense.files.column import Column
from fermsense.files.names import Matcher, fold, listing
from fermsense.files.options import DEFAULTS, TableOptions
from fermsense.files.table import Table, read_tables
from fermsense.files.timeline import (
    TIME_KEYS,
    Timeline,
    has_timeline,
    hours_in,
    read_timeline,
    rows_by_group,
    stamps_in,
)

_AVAILABLE = ("available", "available_h")
_NEVER_INPUTS = ("batch", "sample", "split", "simulated", *_AVAILABLE, *TIME_KEYS)
_ROW_COUNTERS = ("", "no", "id", "index", "row", "序号", "编号")


@dataclass(frozen=True)
class _Samples:
    """One batch's lab values as a table gives them. Times that it does not give are None."""

    batch: str
    place: str
    value: Floats
    unit: str
    hours: Floats | None
    stamps: Floats | None
    # How long after sampling each value became known; NaN where that is not stated.
    delay_h: Floats | None


def read_reactor_runs(
    data: Path,
    lab: Path | None = None,
    target: str | None = None,
    options: TableOptions = DEFAULTS,
    *,
    inputs: Sequence[str] = (),
    need_target: bool = True,
) -> list[ReactorRun]:
    """Each batch, with every numeric column that may be an input, however sparse.

    Columns that match `inputs` in any spelling get exactly those names. Without `lab`, values of `target`
    come from `data`; unless `need_target`, only if it says when they became known.
    """
    runs: list[ReactorRun] = []
    samples: list[_Samples] = []
    position = 0
    for table in read_tables(data, options, _holds_log, besides=lab):
        timeline = _timeline(table)
        runs += _runs(table, timeline, _inputs(table, timeline, target, inputs), position)
        position += len(table)
        if target and not lab and (need_target or (table.has(*_AVAILABLE) and table.find(target))):
            samples += _samples(table, timeline, target)
    if not runs:
        raise InputError(f"{data}: no row has a time")
    if len({run.name for run in runs}) < len(runs):
        raise InputError(f"{data}: a batch is spread over several files or sheets; join them, or use --sheet")
    if target and lab:
        samples = list(_lab_sheet_samples(lab, target, runs, options))
    return _with_lab_values(runs, samples, target or "", options)


def _lab_sheet_samples(
    lab: Path, target: str, runs: list[ReactorRun], options: TableOptions
) -> Iterator[_Samples]:
    """A sample is of the batch that its row, sheet or file names; else the only one, or the one running."""
    tables = list(read_tables(lab, options, lambda table: table.find(target) is not None))
    names = {run.name for run in runs}
    for table in tables:
        samples = list(_samples(table, _timeline(table), target))
        if table.has("batch") or len(tables) > 1 or table.name in names:
            yield from samples
        elif len(runs) == 1:
            yield from (replace(each, batch=runs[0].name) for each in samples)
        else:
            yield from _by_date(samples, runs, table)


def _steps(table: Table) -> Column | None:
    """Lab sheets often call hours t, but a capital T is a temperature."""
    return next((column for column in table.columns if column.name == "t"), None) or table.find("sample")


def _holds_log(table: Table) -> bool:
    return has_timeline(table) or _steps(table) is not None


def _timeline(table: Table) -> Timeline:
    return read_timeline(table, otherwise=_steps(table))


def _batches(table: Table, timeline: Timeline, wanted: Mask) -> Iterator[tuple[str, Ints]]:
    """The `wanted` rows that each batch has, in order of time."""
    timeline.require(wanted & np.isnan(timeline.values))
    rows = np.flatnonzero(wanted)
    names, codes = (
        table.names("batch") if table.has("batch") else ([table.name], np.zeros(len(table), np.int64))
    )
    for group in rows_by_group(codes[rows], timeline.values[rows]):
        yield names[codes[rows[group[0]]]], rows[group]


def _inputs(table: Table, timeline: Timeline, target: str | None, wanted: Sequence[str]) -> dict[str, Column]:
    excluded = {*timeline.columns, table.find(target) if target else None}
    spelled = {column: name for name in wanted if (column := table.find(name))}
    inputs: dict[str, Column] = {}
    for column in table.columns:
        if column in excluded or column.key in _NEVER_INPUTS or fold(column.name) in _ROW_COUNTERS:
            continue
        values, words = column.parse()
        if column in spelled or np.count_nonzero(~np.isnan(values)) > len(words):
            name = spelled.get(column, column.name)
            if inputs.setdefault(name, column) is not column:
                raise InputError(f"{table.place}: two columns are called {name!r}; rename one")
    return inputs


def _runs(table: Table, timeline: Timeline, inputs: dict[str, Column], position: int) -> Iterator[ReactorRun]:
    readings = {name: column.readings() for name, column in inputs.items()}
    simulated = table.simulated()
    # A row with neither a time nor a reading, such as a remark, is no row of the log.
    has_data = np.any([~np.isnan(values) for values in (timeline.values, *readings.values())], axis=0)
    for name, rows in _batches(table, timeline, has_data):
        time_h, start = timeline.values[rows], None
        if timeline.hours is None:
            start = float(time_h[0])
            time_h = (time_h - start) / 3600
        elif timeline.stamps is not None:
            starts = timeline.stamps[rows] - 3600 * time_h
            start = next((float(each) for each in starts if not np.isnan(each)), None)
        yield ReactorRun(
            name=name,
            time_h=time_h,
            inputs={name: values[rows] for name, values in readings.items()},
            lab=LabValues(np.empty(0), np.empty(0)),
            order=rows + position,
            units={name: column.unit for name, column in inputs.items() if column.unit},
            start=start,
            time_column="sample" if timeline.columns[0].key == "sample" else "time_h",
            simulated=simulated,
        )


def _samples(table: Table, timeline: Timeline, target: str) -> Iterator[_Samples]:
    column = table.require(target)
    values = column.numbers()
    delay_h = _delays(table, timeline)
    for batch, rows in _batches(table, timeline, ~np.isnan(values)):
        if delay_h is not None and len(early := rows[delay_h[rows] < -1e-3]):
            raise InputError(f"{column.place(early[0])}: is said to be available before its sample was taken")
        hours, stamps, delays = (
            None if times is None else times[rows] for times in (timeline.hours, timeline.stamps, delay_h)
        )
        yield _Samples(batch, table.place, values[rows], column.unit, hours, stamps, delays)


def _delays(table: Table, timeline: Timeline) -> Floats | None:
    if column := table.find("available_h"):
        if timeline.hours is None:
            raise InputError(
                f"{table.place}: available_h needs time_h; beside time stamps, call it available"
            )
        return hours_in(column) - timeline.hours
    if column := table.find("available"):
        if timeline.stamps is None:
            raise InputError(f"{table.place}: available needs time stamps; beside hours, call it available_h")
        return (stamps_in(table, column) - timeline.stamps) / 3600
    return None


def _by_date(sheets: list[_Samples], runs: list[ReactorRun], table: Table) -> Iterator[_Samples]:
    """Share out a lab sheet that names no batches: each sample goes to the batch that was running."""
    for sheet in sheets:
        if sheet.stamps is None or any(run.start is None for run in runs):
            raise table.lacks("batch")
        hours = [(sheet.stamps - (run.start or 0.0)) / 3600 for run in runs]
        # Hours by which each sample misses each run.
        gaps = np.array(
            [
                abs(at - np.clip(at, run.time_h[0], run.time_h[-1]))
                for at, run in zip(hours, runs, strict=True)
            ]
        )
        if ((gaps == 0).sum(axis=0) > 1).any():
            raise table.lacks("batch")
        for index, run in enumerate(runs):
            own = gaps.argmin(axis=0) == index
            delay_h = None if sheet.delay_h is None else sheet.delay_h[own]
            yield _Samples(
                run.name, sheet.place, sheet.value[own], sheet.unit, None, sheet.stamps[own], delay_h
            )


def _with_lab_values(
    runs: list[ReactorRun], samples: list[_Samples], target: str, options: TableOptions
) -> list[ReactorRun]:
    named = Matcher((run.name for run in runs), (each.batch for each in samples))
    by_run: dict[str, list[_Samples]] = {run.name: [] for run in runs}
    strays: list[_Samples] = []
    for each in samples:
        by_run.get(named(each.batch), strays).append(each)
    if strays:
        message = f"{strays[0].place}: the log has no batch {listing(each.batch for each in strays)}"
        if len(strays) == len(samples):
            raise InputError(f"{message}; it has {listing(by_run)}")
        options.warn(f"{message}; those lab values are left out")
    return [
        replace(run, lab=_lab_values(run, own, options), units=run.units | {target: own[0].unit})
        if (own := by_run[run.name])
        else run
        for run in runs
    ]


def _lab_values(run: ReactorRun, samples: list[_Samples], options: TableOptions) -> LabValues:
    time_h = np.concatenate([_hours_of(each, run) for each in samples])
    value = np.concatenate([each.value for each in samples])
    span = run.time_h[-1] - run.time_h[0]
    if span and (
        far := np.count_nonzero(abs(time_h - np.clip(time_h, run.time_h[0], run.time_h[-1])) > span / 10)
    ):
        options.warn(
            f"batch {run.name}: {far} lab value(s) lie far outside the log's times; check their dates"
        )
    rising = np.argsort(time_h, kind="stable")
    if all(each.delay_h is None for each in samples):
        return LabValues(time_h[rising], value[rising])
    delay_h = np.concatenate(
        [np.full(len(each.value), np.nan) if each.delay_h is None else each.delay_h for each in samples]
    )
    # Rounding undoes the subtraction's error. NaN stays for a value with no stated time.
    available_h = np.maximum(time_h, np.round(time_h + delay_h, 12))
    return LabValues(time_h[rising], value[rising], available_h[rising])


def _hours_of(samples: _Samples, run: ReactorRun) -> Floats:
    """Stamps come first: a lab sheet and a controller seldom start counting hours together."""
    if samples.stamps is not None and run.start is not None:
        hours = (samples.stamps - run.start) / 3600
        if samples.hours is None:
            return hours
        # Where the two counts agree but for rounding, the stated hours are the exact ones.
        return np.where(abs(hours - samples.hours) > 1 / 60, hours, samples.hours)
    if samples.hours is None:
        raise InputError(
            f"{samples.place}: has time stamps but the log has only hours; give both the same kind"
        )
    return samples.hours
