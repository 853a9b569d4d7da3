"""Temperature logs in any shape, as one trace per probe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.errors import InputError
from fermsense.files.column import Column
from fermsense.files.curve_shapes import DEPTH, lengthened, pit_and_probe, times_across
from fermsense.files.names import Spellings, fold, listing, split_unit
from fermsense.files.options import TableOptions
from fermsense.files.table import Table, read_tables
from fermsense.files.timeline import Timeline, has_timeline, read_timeline, rows_by_group

MOST_BATCHES = 100_000

_CELSIUS = ("°c", "c", "degc", "oc", "度", "摄氏度")
_FAHRENHEIT = ("°f", "f", "degf", "of", "华氏度")
_PROBE = re.compile(rf"temp|温|probe|sensor|探头|测点|{DEPTH}|^[上中下]$")
_WORKED_OUT = re.compile(r"^(mean|av(era)?ge?|max|min)(temp.*)?$|平均|均值|最[高低]|温差|升温|温升")
# Pits ferment for weeks, so a whole log of fewer "hours" than this may well count days.
_FEW_HOURS = 120
_CHANNEL = re.compile(r"(t|ch|channel|通道)\d+|\d+c?m")
_NOT_IN_THE_PIT = re.compile(
    r"ambient|room|^air|outside|humid|batter|volt|rssi|signal|环境|室温|气温|湿度|电[池压量]|信号"
    r"|^(no|id|index|row|notes?|remarks?|comments?|序号|编号|备注|)$"
)


@dataclass(frozen=True)
class Trace:
    """Readings of one probe in order of time. `batch` or `pit` is "" where the file does not say."""

    batch: str
    pit: str
    probe: str
    # Hours since the batch's start or, if `stamped`, UTC seconds.
    time: Floats
    stamped: bool
    temperature: Floats
    order: Ints
    simulated: bool


def read_traces(path: Path, options: TableOptions, besides: Path | None) -> list[Trace]:
    """Every trace in a file, or in a folder's files `besides` one, in order of first appearance."""
    traces: list[Trace] = []
    spelled = Spellings(lambda message: options.warn(f"{path}, probe: {message}"))
    position = 0
    for table in read_tables(path, options, _holds_curves, besides=besides):
        table = lengthened(table)
        timeline = read_timeline(table)
        _doubt_unit(table, timeline)
        columns = _temperature_columns(table, timeline, in_folder=path.is_dir())
        traces += [
            replace(trace, probe=spelled(trace.probe))
            for trace in _traces(table, timeline, columns, position)
        ]
        position += len(table) * len(columns)
    return traces


def celsius(column: Column, values: Floats) -> Floats:
    """A column's temperatures in °C."""
    unit = fold(column.unit)
    if unit in _FAHRENHEIT or fold(column.header) in ("tempf", "temperaturef"):
        return (values - 32) / 1.8
    return values - 273.15 if unit == "k" else values


def _holds_curves(table: Table) -> bool:
    is_log = table.has("temperature") or not table.has("moisture", "yield", "grade")
    return (has_timeline(table) and is_log) or bool(times_across(table))


def _doubt_unit(table: Table, timeline: Timeline) -> None:
    """发酵时间 is hours in a lab and days in a cellar."""
    column, hours = timeline.columns[0], timeline.hours
    if (
        hours is None
        or column.unit
        or fold(column.name) not in ("time", "age", "时间", "发酵时间", "发酵时长", "时长")
    ):
        return
    if all(map(str.isdecimal, column.first_filled())) and 10 <= np.nanmax(hours, initial=0) <= _FEW_HOURS:
        table.options.warn(
            f"{table.place}: took {column.header} as hours; "
            f"if it counts days, say --column day={column.header}"
        )


def _temperature_columns(
    table: Table, timeline: Timeline, *, in_folder: bool
) -> list[tuple[Column, str, str]]:
    """Each column of temperatures, with the batch and probe of any rows that do not name their own."""
    named = [column for column in table.columns if column.key == "temperature"]
    if len(named) == 1:
        return [(named[0], table.name, "")]
    others = [column for column in table.columns if not column.key and column not in timeline.columns]
    rest = [column for column in others if not _NOT_IN_THE_PIT.search(fold(column.name))]
    if named:
        found = [(column, table.name, _label(column)) for column in named]
    else:
        measured = [column for column in rest if not _WORKED_OUT.search(fold(column.name))]
        found = _by_heading(table, measured, in_folder) or _by_heading(table, rest, in_folder)
    if not found:
        raise table.lacks("temperature")
    if len({(batch, probe) for _, batch, probe in found}) < len(found):
        raise InputError(f"{table.place}: two columns of temperatures have one name; rename one")
    used = {column for column, _, _ in found}
    if unused := [column.header or "one without a name" for column in others if column not in used]:
        table.options.warn(f"{table.place}: did not take as temperatures the column(s) {listing(unused)}")
    return found


def _by_heading(table: Table, columns: list[Column], in_folder: bool) -> list[tuple[Column, str, str]]:
    """Headings name probes, or batches, or both."""
    numeric = [column for column in columns if column.has_numbers()]
    both = [(column, *names) for column in numeric if (names := pit_and_probe(_label(column)))]
    if both and len(both) == len(numeric) and not table.has("batch", "pit"):
        return both
    probes = [column for column in columns if _PROBE.search(fold(column.name))]
    if in_folder or table.has("batch", "pit"):
        probes = [column for column in columns if _PROBE.search(fold(column.name)) or _is_thermometer(column)]
    elif len(probes) < len(numeric):
        probes = []
    if probes or table.has("batch", "pit"):
        return [(column, table.name, _label(column)) for column in probes]
    return [(column, _label(column), "") for column in numeric]


def _is_thermometer(column: Column) -> bool:
    return fold(column.unit) in _CELSIUS + _FAHRENHEIT or bool(_CHANNEL.fullmatch(fold(column.name)))


def _label(column: Column) -> str:
    name, unit = split_unit(column.header)
    return name if fold(unit) in _CELSIUS + _FAHRENHEIT else column.header


def _traces(
    table: Table, timeline: Timeline, columns: list[tuple[Column, str, str]], position: int
) -> Iterator[Trace]:
    is_pit_log = table.has("pit") and not table.has("batch")
    # Such a log is cut by dates, so it needs stamps even where it also counts hours.
    stamped = timeline.stamps is not None and (timeline.hours is None or is_pit_log)
    time = timeline.stamps if stamped and timeline.stamps is not None else timeline.values
    groups = _named_rows(table, time)
    simulated = table.simulated()
    for column, column_batch, column_probe in columns:
        temperature = celsius(column, column.readings())
        is_read = ~np.isnan(temperature)
        timeline.require(is_read & np.isnan(time))
        for (batch, pit, probe), rows in groups:
            read = rows[is_read[rows]]
            yield Trace(
                batch="" if is_pit_log else batch or column_batch,
                pit=pit,
                probe=f"{probe} {column_probe}".strip(),
                time=time[read],
                stamped=stamped,
                temperature=temperature[read],
                order=read + position,
                simulated=simulated,
            )
        position += len(table)


def _named_rows(table: Table, time: Floats) -> list[tuple[list[str], Ints]]:
    """The rows of each batch, pit and probe that the table names, in order of first appearance."""
    # Every row must say which batch it is of or, failing that, which pit.
    leading = "batch" if table.has("batch") else "pit"
    combined = np.zeros(len(table), np.int64)
    levels = []
    for key in ("batch", "pit", "probe"):
        names = [""]
        if column := table.find(key):
            names, codes = table.names(key) if key == leading else column.groups()
            combined = combined * len(names) + codes
        levels.append(names)
    if max(map(len, levels)) > MOST_BATCHES:
        raise InputError(
            f"{table.place}: names over {MOST_BATCHES:,} batches, pits or probes; check its columns"
        )
    shape = [len(names) for names in levels]
    return [
        (
            [
                names[code]
                for names, code in zip(levels, np.unravel_index(combined[rows[0]], shape), strict=True)
            ],
            rows,
        )
        for rows in sorted(rows_by_group(combined, time), key=np.min)
    ]
