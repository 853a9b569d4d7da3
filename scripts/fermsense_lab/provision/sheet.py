"""The site sheet: a row for each station, and a column for each of its probes or inputs."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from fermsense.config_errors import suggest
from fermsense.errors import InputError
from fermsense.files.column import Column
from fermsense.files.names import fold
from fermsense.files.options import TableOptions
from fermsense.files.table import Table, read_table
from fermsense.instruments.modbus.settings import presets

Keys: TypeAlias = dict[str, Any]

MOST_NODES = 1000
_MOST_ROWS = 20_000
_MOST_COLUMNS = 200
# Every other column is a probe or an input.
_HEADERS = {
    "node": "nodeid 节点 节点号 节点名称",
    "station": "stationid id pit 工位",
    "kind": "type 类型",
    "instrument": "receiver 仪器 接收器",
    "device": "preset driver 设备 设备型号 型号",
    "port": "串口 端口",
    "unit": "从站 从站地址 站号",
    "baud": "波特率",
    "model": "models 模型",
    "mqtt_password": "mqtt密码",
    "note": "notes remark remarks comment comments no 备注 序号",
}
_ROLES = {fold(name): role for role, others in _HEADERS.items() for name in (role, *others.split())}
_KINDS = {"pit": "pit", "窖池": "pit", "reactor": "reactor", "反应器": "reactor", "发酵罐": "reactor"}
_KINDS |= {"spectrometer": "spectrometer", "光谱仪": "spectrometer"}
_SPECTROMETERS = ("nirscan", "nirone")
_RADIO_ADDRESS = re.compile(r"[0-9a-f]{2}([ :-]?[0-9a-f]{2}){7}", re.IGNORECASE)


@dataclass
class NodePlan:
    """What the sheet says of one node, in the configuration's keys. Model paths are absolute."""

    id: str
    # All that its rows mention, even by name alone.
    instruments: dict[str, Keys] = field(default_factory=dict)
    stations: list[tuple[str, Keys]] = field(default_factory=list)
    mqtt: Keys = field(default_factory=dict)
    # The instrument of a row that names none.
    latest_instrument: str = "receiver"


@dataclass(frozen=True)
class _Row:
    """Only the cells that are filled."""

    place: str
    cells: dict[str, str]
    channels: dict[str, str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")


def read_sheet(path: Path, options: TableOptions) -> list[NodePlan]:
    """An empty node or instrument is the one above, as with merged cells."""
    plans: dict[str, NodePlan] = {}
    node = ""
    for row in _rows(read_table(path, options)):
        node = row.cells.get("node", node)
        if not node:
            raise row.error("the first row must name its node")
        _add_row(plans.setdefault(node, NodePlan(node)), row, path.resolve().parent)
    if len(plans) > MOST_NODES:
        raise InputError(f"{path}: has over {MOST_NODES:,} nodes; split it")
    return list(plans.values())


def _rows(table: Table) -> list[_Row]:
    if len(table) > _MOST_ROWS or len(table.columns) > _MOST_COLUMNS:
        raise InputError(f"{table.place}: has over {_MOST_ROWS:,} rows or {_MOST_COLUMNS} columns; split it")
    roles: dict[str, list[str]] = {}
    channels: dict[str, list[str]] = {}
    for column in table.columns:
        role = _role(column)
        group, name = (roles, role) if role else (channels, column.name)
        if name in group and role != "note":
            raise InputError(f"{table.place}: two columns both give {name!r}; remove or rename one")
        group[name] = column.texts()
    for needed in ("node", "station"):
        if needed not in roles:
            raise table.lacks(needed)

    def filled(group: dict[str, list[str]], index: int) -> dict[str, str]:
        return {name: texts[index] for name, texts in group.items() if texts[index].strip("-—/")}

    return [
        _Row(f"{table.place}, row {number}", filled(roles, index), filled(channels, index))
        for index, number in enumerate(table.rows)
    ]


def _role(column: Column) -> str:
    return "station" if column.key == "pit" else _ROLES.get(fold(column.name), "")


def _add_row(plan: NodePlan, row: _Row, folder: Path) -> None:
    plan.latest_instrument = row.cells.get("instrument", plan.latest_instrument)
    if keys := _instrument_keys(row):
        known = plan.instruments.setdefault(plan.latest_instrument, {})
        _agree(known, keys, row, f"give each of {plan.id}'s devices its own name in the column 'instrument'")
    if password := row.cells.get("mqtt_password"):
        _agree(plan.mqtt, {"password": password}, row, "a node has only one")
    if "station" in row.cells:
        plan.stations.append(_station(plan, row, folder))
    elif row.channels or "model" in row.cells:
        raise row.error("it has probes or a model, but names no station")


def _agree(known: Keys, given: Keys, row: _Row, remedy: str) -> None:
    for key, value in given.items():
        if known.setdefault(key, value) != value:
            raise row.error(f"its {key} differs from an earlier row's; {remedy}")


def _instrument_keys(row: _Row) -> Keys:
    keys: Keys = {}
    if device := row.cells.get("device", "").lower():
        drivers = ("ncd", *_SPECTROMETERS)
        if device not in (*drivers, *presets()):
            raise row.error(f"there is no device {device[:40]!r}{suggest(device, [*drivers, *presets()])}")
        keys = (
            {"driver": device, "preset": None}
            if device in drivers
            else {"driver": "modbus", "preset": device}
        )
    if "port" in row.cells:
        keys["port"] = row.cells["port"]
    for key in ("unit", "baud"):
        if text := row.cells.get(key):
            if not (whole := re.fullmatch(r"(\d{1,7})(?:[.,]0{1,2})?", text)):
                raise row.error(f"{key} is {text[:40]!r}, but must be a whole number in plain digits")
            keys[key] = int(whole[1])
    return keys


def _station(plan: NodePlan, row: _Row, folder: Path) -> tuple[str, Keys]:
    driver = plan.instruments.get(plan.latest_instrument, {}).get("driver")
    typed = row.cells.get("kind", "spectrometer" if driver in _SPECTROMETERS else "pit")
    if (kind := _KINDS.get(fold(typed))) is None:
        raise row.error(f"there is no kind {typed[:40]!r}{suggest(typed, set(_KINDS.values()))}")
    names = [name.strip().replace("\\", "/") for name in re.split("[;；]", row.cells.get("model", ""))]
    models = [str(folder / name) for name in names if name]
    keys: Keys = {"id": row.cells["station"]}
    if kind == "spectrometer":
        if row.channels:
            raise row.error(f"a spectrometer has no probes, but {min(row.channels)!r} is filled in")
        plan.instruments.setdefault(plan.latest_instrument, {})
        return kind, keys | {"instrument": plan.latest_instrument} | ({"models": models} if models else {})
    if not row.channels:
        raise row.error(
            f"the {kind} has no probes; give each a column, such as top, holding a channel like t0"
        )
    if len(models) > 1:
        raise row.error(f"a {kind} takes one model")
    channels = {name: _reference(plan, cell) for name, cell in row.channels.items()}
    keys["probes" if kind == "pit" else "inputs"] = channels
    return kind, keys | ({"model": models[0]} if models else {})


def _reference(plan: NodePlan, cell: str) -> str:
    """A cell is `channel`, or `instrument.channel`. An NCD sensor's address serves as its channel."""
    instrument, dot, channel = cell.partition(".")
    if not dot:
        instrument, channel = plan.latest_instrument, cell
    keys = plan.instruments.setdefault(instrument, {})
    if _RADIO_ADDRESS.fullmatch(channel):
        address = re.sub("[ :-]", "", channel).upper()
        channel = f"s{address}"
        keys.setdefault("probe", []).append({"name": channel, "address": address})
    return f"{instrument}.{channel}"
