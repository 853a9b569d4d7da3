"""Temperature logs in any shape, as one trace per probe."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.errors import InputError
from fermsense.files.column import Column
from fermsense.files.names import Spellings, fold, listing, split_unit
from fermsense.files.options import TableOptions
from fermsense.files.table import Table, read_tables
from fermsense.files.timeline import Timeline, has_timeline, read_timeline, rows_by_group

MOST_BATCHES = 100_000

_CELSIUS = ("°c", "c", "degc", "oc", "度", "摄氏度")
_FAHRENHEIT = ("°f", "f", "degf", "of", "华氏度")
_PROBE = re.compile(
    r"temp|温|probe|sensor|探头|测点|top|upper|mid|cent[er]{2}|bottom|lower|[上中下底][层部]|^[上中下]$"
)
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
        timeline = read_timeline(table)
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
    return has_timeline(table) and (table.has("temperature") or not table.has("moisture", "yield", "grade"))


def _temperature_columns(
    table: Table, timeline: Timeline, *, in_folder: bool
) -> list[tuple[Column, str, str]]:
    """Each column of temperatures, with the batch and probe of any rows that do not name their own."""
    named = [column for column in table.columns if column.key == "temperature"]
    if len(named) == 1:
        return [(named[0], table.name, "")]
    others = [column for column in table.columns if not column.key and column not in timeline.columns]
    rest = [column for column in others if not _NOT_IN_THE_PIT.search(fold(column.name))]
    probes = named or [column for column in rest if _PROBE.search(fold(column.name))]
    if in_folder or table.has("batch", "pit"):
        probes = named or [
            column for column in rest if _PROBE.search(fold(column.name)) or _is_thermometer(column)
        ]
    elif not named and len(probes) < len([column for column in rest if column.has_numbers()]):
        probes = []
    if probes:
        found = [(column, table.name, _label(column)) for column in probes]
    elif table.has("batch", "pit"):
        found = []
    else:
        found = [(column, _label(column), "") for column in rest if column.has_numbers()]
    if not found:
        raise table.lacks("temperature")
    if len({(batch, probe) for _, batch, probe in found}) < len(found):
        raise InputError(f"{table.place}: two columns of temperatures have one name; rename one")
    used = {column for column, _, _ in found}
    if unused := [column.header or "one without a name" for column in others if column not in used]:
        table.options.warn(f"{table.place}: did not take as temperatures the column(s) {listing(unused)}")
    return found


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
