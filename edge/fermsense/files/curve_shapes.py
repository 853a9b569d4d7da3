"""Record sheets whose headings hold data: a column for each day, or for each depth of each pit."""

import re
from dataclasses import replace

import numpy as np

from fermsense.files.column import Column
from fermsense.files.names import key_of
from fermsense.files.table import Table
from fermsense.files.timeline import has_timeline, is_dated, is_duration

DEPTH = r"top|upper|mid(?:dle)?|cent[er]{2}|bottom|lower|[上中下底][层部]"
_PIT_AND_PROBE = re.compile(
    rf"(?P<pit>\S*?\d[#号]?(?P<named>窖池?|池)?)[\s_.\-]*(?P<probe>(?P<depth>{DEPTH}|[上中下])?.*)",
    re.IGNORECASE,
)


def pit_and_probe(heading: str) -> tuple[str, str] | None:
    """1号窖 上层 and A01_top name both, and 1#窖温度 a pit. 通道1温度 names neither."""
    match = _PIT_AND_PROBE.fullmatch(heading[:100])
    if not match or not (match["named"] or match["depth"]):
        return None
    return match["pit"], "" if key_of(match["probe"]) == "temperature" else match["probe"]


def times_across(table: Table) -> list[Column]:
    """The columns headed by a time, such as 第1天 or 2027/1/2, where each row is a batch or a pit."""
    if has_timeline(table) or not table.has("batch", "pit"):
        return []
    columns = [column for column in table.columns if is_duration(column.header) or is_dated(column.header)]
    return columns if len(columns) > 1 else []


def lengthened(table: Table) -> Table:
    """Any other table as it is; one with `times_across`, with a row for each reading."""
    if not (readings := times_across(table)):
        return table
    origin = replace(readings[0].origin, rows=np.tile(table.rows, len(readings)))
    names = [
        replace(column, blocks=column.blocks * len(readings), origin=origin)
        for column in table.columns
        if column.key in ("batch", "pit", "probe", "simulated")
    ]
    times = ["\0".join([column.header] * len(table)) for column in readings]
    temperatures = [block for column in readings for block in column.blocks]
    added = [
        Column(0, key, key, key, "", blocks, origin)
        for key, blocks in (("time", times), ("temperature", temperatures))
    ]
    return replace(table, columns=names + added, rows=origin.rows)
