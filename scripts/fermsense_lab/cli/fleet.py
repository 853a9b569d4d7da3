"""`fermsense-lab monitor`, `collect`, `deploy`, `rollback` and `send`: many nodes, through their broker."""

import functools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from fermsense_lab.cli.options import Destination

if TYPE_CHECKING:
    from fermsense.commands import Reply
    from fermsense.mqtt.settings import MqttSettings

Broker = Callable[[], "MqttSettings"]


def broker_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes a function that reads the broker's address and credentials."""

    @click.option(
        "--config",
        "-c",
        type=click.Path(dir_okay=False, path_type=Path),
        envvar="FERMSENSE_CONFIG",
        help="A TOML file with an [mqtt] table.  [default: $FERMSENSE_CONFIG, ./fermsense.toml, ...]",
    )
    @click.option(
        "--broker", metavar="URL", help="Such as mqtt://127.0.0.1:1883, in place of the file's url."
    )
    @functools.wraps(command)
    def with_settings(config: Path | None, broker: str | None, **options: Any) -> None:
        from fermsense.locate import find_config
        from fermsense_lab.fleet.connection import load_settings

        command(lambda: load_settings(config if broker else find_config(config), broker), **options)

    return with_settings


_timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for a node's reply.",
)


class Targets(NamedTuple):
    """With no `nodes`, all of them."""

    nodes: tuple[str, ...]
    stations: tuple[str, ...]


def _target_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes `targets`."""

    @click.option("--node", "nodes", multiple=True, metavar="ID", help="A node. Repeat it for more.")
    @click.option("--all", "every_node", is_flag=True, help="Every node that it applies to.")
    @click.option("--station", "stations", multiple=True, metavar="ID", help="Only this station. Repeatable.")
    @functools.wraps(command)
    def with_targets(
        nodes: tuple[str, ...], every_node: bool, stations: tuple[str, ...], **rest: Any
    ) -> None:
        if bool(nodes) == every_node:
            raise click.UsageError("Choose the nodes: either --node, once or more, or --all.")
        command(targets=Targets(nodes, stations), **rest)

    return with_targets


def _show(replies: Iterable[tuple[str, "Reply"]]) -> None:
    """A row for each node as it answers. Exits with 1 unless all went well."""
    from fermsense.files.output import write_csv

    outcomes = []

    def row(node: str, reply: "Reply") -> tuple[str, str, str]:
        outcomes.append("done" if reply.ok else "failed" if reply.transient else "refused")
        return node, outcomes[-1], reply.message

    write_csv(sys.stdout, ("node", "outcome", "message"), (row(*each) for each in replies))
    sys.exit(int(set(outcomes) != {"done"}))


@click.command()
@click.option("--once", is_flag=True, help="Print CSV and stop. Exits with 1 if anything needs attention.")
@click.option(
    "--node", "nodes", multiple=True, metavar="ID", help="Only this node, which must exist. Repeatable."
)
@click.option("--stations", is_flag=True, help="A row for each station.")
@broker_options
def monitor(broker: Broker, once: bool, nodes: tuple[str, ...], stations: bool) -> None:
    """Watch every node: status, backlog, versions, models, batches and alarms."""
    import contextlib

    from fermsense.files.output import write_csv
    from fermsense_lab.fleet import monitor as views
    from fermsense_lab.fleet.connection import Connection
    from fermsense_lab.fleet.survey import SUBSCRIPTIONS, Survey
    from fermsense_lab.progress import warn

    with Connection(broker(), SUBSCRIPTIONS) as connection:
        survey = Survey.take(connection)
        if not once and sys.stdout.isatty():
            with contextlib.suppress(KeyboardInterrupt):
                views.watch(connection, survey, nodes, stations)
            return
    chosen = views.chosen_nodes(survey, nodes)
    if stations:
        write_csv(sys.stdout, views.STATION_COLUMNS, (row for n in chosen for row in views.station_rows(n)))
    else:
        write_csv(sys.stdout, views.NODE_COLUMNS, map(views.node_row, chosen))
    concerns = list(views.concerns(chosen))
    for concern in concerns:
        warn(concern)
    sys.exit(int(bool(concerns)))


@click.command()
@click.option(
    "--database",
    default="site.db",
    envvar="FERMSENSE_DATABASE",
    metavar="FILE|URL",
    help="An SQLite file, or postgresql://...  [default: $FERMSENSE_DATABASE, site.db]",
)
@click.option("--name", help="Tells apart collectors that share a database.  [default: the host's name]")
@click.option("--no-resend", is_flag=True, help="Only note gaps, without asking nodes to fill them.")
@click.option("--duration", type=click.FloatRange(min=0), metavar="SECONDS", help="Stop after this long.")
@click.option(
    "--export",
    "table",
    metavar="TABLE",
    help="Only write a table of the whole site: curves, batches, reactor, spectra, shadow or gaps.",
)
@click.option("--node", "nodes", multiple=True, metavar="ID", help="Export only this node. Repeatable.")
@click.option("--station", metavar="ID", help="Export only this station.")
@click.option("--output", "-o", type=Destination(".csv"), help="Export to a file that Excel opens properly.")
@broker_options
def collect(
    broker: Broker,
    database: str,
    table: str | None,
    nodes: tuple[str, ...],
    station: str | None,
    output: Path | None,
    **options: Any,
) -> None:
    """Store every node's readings and events, once each, or export what is stored."""
    if table:
        _export(database, table, nodes, station, output)
    elif nodes or station or output:
        raise click.UsageError("--node, --station and --output go with --export.")
    else:
        _collect(broker(), database, **options)


def _collect(
    settings: "MqttSettings", address: str, name: str | None, no_resend: bool, duration: float | None
) -> None:
    import platform
    import signal
    import threading

    from fermsense_lab.fleet.collector import Collector
    from fermsense_lab.fleet.database import Database
    from fermsense_lab.progress import say

    stop = threading.Event()
    with Database(address) as database:
        collector = Collector(settings, database, name or platform.node(), resend=not no_resend)
        for number in (signal.SIGTERM, signal.SIGINT):
            before = signal.signal(number, lambda *_: stop.set())
            click.get_current_context().call_on_close(functools.partial(signal.signal, number, before))
        say(f"Collecting from {settings.url} into {database.name}.")
        if duration is not None:
            timer = threading.Timer(duration, stop.set)
            timer.daemon = True
            timer.start()
        collector.run(stop)
        say(collector.summary())


def _export(
    address: str, name: str, nodes: tuple[str, ...], station: str | None, output: Path | None
) -> None:
    from fermsense.files.output import write_csv
    from fermsense_lab.fleet import tables
    from fermsense_lab.fleet.database import Database

    with Database(address, create=False) as database:
        rows = tables.table(database, name, nodes, station)
        header = next(rows)
        if output is None:
            write_csv(sys.stdout, header, rows)
        else:
            with output.open("w", encoding="utf-8", newline="") as file:
                write_csv(file, header, rows, bom=True)


@click.command()
@click.argument("model", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--shadow", is_flag=True, help="Run it beside the active model, without acting on its results.")
@_target_options
@_timeout_option
@broker_options
def deploy(broker: Broker, model: Path, shadow: bool, targets: Targets, timeout: float) -> None:
    """Put a model to work on some or all nodes, with no restart."""
    from fermsense import model_files
    from fermsense.commands import DeployModel
    from fermsense_lab.fleet.dispatch import Dispatcher, deployments

    data = model_files.read(model)
    kind = model_files.any_from_bytes(data, str(model)).station
    command = DeployModel(model=data, stations=list(targets.stations), shadow=shadow)
    with Dispatcher(broker()) as dispatcher:
        chosen = dispatcher.nodes(targets.nodes)
        _show(
            dispatcher.send(chosen, deployments(chosen, command, kind, every_node=not targets.nodes), timeout)
        )


@click.command()
@click.argument("model_id", required=False)
@click.option("--shadow", is_flag=True, help="Stop the shadow model instead.")
@_target_options
@_timeout_option
@broker_options
def rollback(broker: Broker, model_id: str | None, shadow: bool, targets: Targets, timeout: float) -> None:
    """Take back a deployed model, so that the one before it is active again.

    MODEL_ID, or its first few characters, is needed only where several models are at work.
    """
    from fermsense_lab.fleet.dispatch import Dispatcher, rollbacks

    with Dispatcher(broker()) as dispatcher:
        chosen = dispatcher.nodes(targets.nodes)
        _show(dispatcher.send(chosen, rollbacks(chosen, targets.stations, model_id, shadow), timeout))


@click.command()
@click.argument("node")
@click.argument("command")
@click.argument("fields", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--id", "label", help="With the same id, the same command runs at most once.")
@_timeout_option
@broker_options
def send(
    broker: Broker, node: str, command: str, fields: tuple[str, ...], label: str | None, timeout: float
) -> None:
    """Send any command to a node, and print what it returns as JSON.

    \b
    fermsense-lab send cellar-1 start_batch station=A01 charge.moisture=55
    fermsense-lab send cellar-1 acknowledge
    """
    import json
    import os

    from fermsense.errors import FermsenseError, InputError
    from fermsense.mqtt.sender import MAY_HAVE_RUN
    from fermsense_lab.fleet.dispatch import Dispatcher, parse_command
    from fermsense_lab.progress import say

    order, label = parse_command(command, fields), label or os.urandom(4).hex()
    with Dispatcher(broker()) as dispatcher:
        ((_, reply),) = dispatcher.send(dispatcher.nodes([node]), {node: order}, timeout, label)
    if reply.message.endswith(MAY_HAVE_RUN):
        raise FermsenseError(f"{reply.message} To repeat it with no risk of a second run, add --id {label}")
    if not reply.ok:
        raise (FermsenseError if reply.transient else InputError)(reply.message)
    if reply.message:
        say(reply.message)
    if reply.data is not None:
        click.echo(json.dumps(reply.data, ensure_ascii=False, indent=2))


COMMANDS = [monitor, collect, deploy, rollback, send]
