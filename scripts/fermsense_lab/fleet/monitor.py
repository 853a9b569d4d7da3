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
# A row on the screen, and its style.
_Line = tuple[Row, str]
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
_WIDEST = 24
_LINES_AROUND_ROWS = 3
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


def _table(columns: Sequence[str], rows: Iterable[_Line]) -> Table:
    """A line for each row. The last column takes the width that is left."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False, expand=True)
    for name in columns[:-1]:
        table.add_column(name, no_wrap=True, max_width=_WIDEST)
    table.add_column(columns[-1], no_wrap=True, ratio=1)
    for row, style in rows:
        table.add_row(*map(_plain, row), style=style)
    return table


def _node_lines(nodes: Sequence[NodeView]) -> Iterator[_Line]:
    for name, status, version, backlog, stations, batches, models, _, attention in map(node_row, nodes):
        running = f"{batches} of {stations}" if stations else ""
        yield (name, status, version, backlog, running, models, attention), "red" if attention else ""


def _alarm_lines(nodes: Sequence[NodeView]) -> Iterator[_Line]:
    alarms = [(node.name, alarm) for node in nodes for alarm in node.alarms]
    alarms.sort(key=lambda each: (each[1].acknowledged is not None, each[1].severity != "critical"))
    for name, alarm in alarms:
        style = "dim" if alarm.acknowledged else "red" if alarm.severity == "critical" else "yellow"
        message = "(acknowledged) " * bool(alarm.acknowledged) + alarm.message
        yield (name, alarm.station, alarm.raised[5:16].replace("T", " "), message), style


def _station_lines(nodes: Sequence[NodeView]) -> Iterator[_Line]:
    for node in nodes:
        for name, station, _, batch, models, summary, alarms in station_rows(node):
            yield (name, station, batch, models, summary), "yellow" if alarms else ""


def view(nodes: Sequence[NodeView], stations: bool, height: int, connected: bool = True) -> Group:
    """Whatever needs attention comes first, since a large site does not fit on a screen."""
    nodes = sorted(nodes, key=lambda node: (node.status == "online", not any(node.concerns())))
    online, troubled = sum(n.status == "online" for n in nodes), sum(any(n.concerns()) for n in nodes)
    title = f"Nodes online: {online} of {len(nodes)}. Needing attention: {troubled}."
    if not connected:
        title = "The broker is out of reach. This is what it last said."
    sections = [
        (("node", "status", "version", "backlog", "running", "models", "attention"), [*_node_lines(nodes)]),
        (("node", "station", "since (UTC)", "alarm"), [*_alarm_lines(nodes)]),
        (("node", "station", "batch", "models", "now"), [*_station_lines(nodes)] if stations else []),
    ]
    sections = [section for section in sections if section[1]]
    parts: list[Table | Text] = [
        Text(title, "bold red" if troubled or not connected else "bold green"),
        Text(),
    ]
    left = height - len(parts)
    for position, (columns, lines) in enumerate(sections):
        room = max(left // (len(sections) - position) - _LINES_AROUND_ROWS, 1)
        more = f"and {len(lines) - room} more" if len(lines) > room else ""
        parts += [_table(columns, lines[:room]), Text(more, "dim")]
        left -= min(len(lines), room) + _LINES_AROUND_ROWS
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
