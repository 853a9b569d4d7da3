"""The fleet as rows for scripts, and as a live view for a terminal."""

import time
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from fermsense_lab.fleet.connection import Connection
from fermsense_lab.fleet.survey import NodeView, StationView, Survey

Row = Sequence[str | int | None]
NODE_COLUMNS = (
    "node",
    "status",
    "version",
    "backlog",
    "stations",
    "batches",
    "models",
    "alarms",
    "attention",
)
STATION_COLUMNS = ("node", "station", "kind", "batch", "models", "summary", "alarms")
_ALARM_COLUMNS = ("node", "station", "since", "alarm", "id")
_REDRAW_S = 1.0


def chosen_nodes(survey: Survey, names: Sequence[str]) -> list[NodeView]:
    """A node that was asked for and never heard of stands as offline."""
    nodes = survey.nodes
    return [nodes.get(name) or NodeView(name) for name in names or nodes]


def concerns(nodes: Sequence[NodeView]) -> Iterator[str]:
    """A line for each thing that needs attention."""
    if not nodes:
        yield "The broker knows no node. Check its address, and that this user may read fermsense/#."
    for node in nodes:
        lines = ["; ".join(node.concerns())]
        lines += [f"{each.station}: {each.message}" for each in node.alarms if each.acknowledged is None]
        yield from (_plain(f"{node.name}: {line}").plain for line in lines if line)


def _models(stations: Iterable[StationView]) -> str:
    names = (each.id + " (shadow)" * (each.role == "shadow") for state in stations for each in state.models)
    return ", ".join(dict.fromkeys(names))


def node_row(node: NodeView) -> Row:
    health, stations, attention = node.health, node.stations.values(), "; ".join(node.concerns())
    if health is None:
        return node.name, node.status, None, None, None, None, None, None, attention
    version = health.version + " (simulated)" * health.simulated
    counts = (
        health.broker.backlog if health.broker else None,
        len(health.stations),
        sum(s.running for s in stations),
    )
    return node.name, node.status, version, *counts, _models(stations), len(node.alarms), attention


def station_rows(node: NodeView) -> Iterator[Row]:
    for name, state in node.stations.items():
        batch = state.batch.name if state.batch and state.running else None
        summary = state.summary if node.status == "online" else f"unknown: the node is {node.status}"
        alarms = "; ".join(alarm.message for alarm in node.alarms if alarm.station == name)
        yield node.name, name, state.kind, batch, _models([state]), summary, alarms


def _plain(cell: object) -> Text:
    """What a node sends is shown as text, never as markup or terminal codes."""
    return Text("" if cell is None else "".join(c if c.isprintable() else " " for c in str(cell)))


def _table(columns: Sequence[str], rows: Iterable[tuple[Row, str]]) -> Table:
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for row, style in rows:
        table.add_row(*map(_plain, row), style=style)
    return table


def _alarm_rows(nodes: Sequence[NodeView]) -> Iterator[tuple[Row, str]]:
    alarms = [(node.name, alarm) for node in nodes for alarm in node.alarms]
    alarms.sort(key=lambda each: (each[1].acknowledged is not None, each[1].severity != "critical"))
    for name, alarm in alarms:
        style = "dim" if alarm.acknowledged else "red" if alarm.severity == "critical" else "yellow"
        message = alarm.message + " (acknowledged)" * bool(alarm.acknowledged)
        yield (name, alarm.station, alarm.raised, message, alarm.id), style


def view(nodes: Sequence[NodeView], stations: bool, lines: int, connected: bool = True) -> Group:
    """Whatever needs attention comes first, since a large site does not fit on a screen."""
    troubled = [node for node in nodes if any(node.concerns())]
    online = sum(node.status == "online" for node in nodes)
    title = f"Nodes online: {online} of {len(nodes)}. Needing attention: {len(troubled)}."
    if not connected:
        title = "The broker is out of reach. This is what it last said."
    ordered = troubled + [node for node in nodes if not any(node.concerns())]
    rows = [(node_row(node), "red" if any(node.concerns()) else "") for node in ordered]
    sections = [("nodes", NODE_COLUMNS, rows), ("alarms", _ALARM_COLUMNS, list(_alarm_rows(nodes)))]
    if stations:
        rows = [(row, "yellow" if row[-1] else "") for node in ordered for row in station_rows(node)]
        sections.append(("stations", STATION_COLUMNS, rows))
    sections = [section for section in sections if section[2]]
    parts: list[Table | Text] = [Text(title, "bold red" if troubled or not connected else "bold green")]
    for position, (what, columns, rows) in enumerate(sections):
        room = max((lines - 1) // (len(sections) - position) - 4, 1)
        more = f"and {len(rows) - room} more {what}" if len(rows) > room else ""
        parts += [Text(), _table(columns, rows[:room]), Text(more, "dim")]
        lines -= min(len(rows), room) + 4
    return Group(*parts)


def watch(connection: Connection, survey: Survey, names: Sequence[str], stations: bool) -> None:
    """Until interrupted."""
    console = Console()
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            live.update(
                view(chosen_nodes(survey, names), stations, console.height, connection.connected),
                refresh=True,
            )
            redraw_at = time.monotonic() + _REDRAW_S
            while time.monotonic() < redraw_at:
                for message in connection.receive(0.1):
                    survey.hear(message)
