"""`fermsense init` and `fermsense check`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fermsense.errors import InputError

if TYPE_CHECKING:
    from fermsense.setup.verdict import Verdict

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("kinds", nargs=-1, type=click.Choice(["pit", "reactor", "spectrometer"]))
@click.option("--id", "node_id", help="The node's id.  [default: this computer's name]")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Where to write; - prints it.  [default: the installed service's file, or ./fermsense.toml]",
)
def init(kinds: tuple[str, ...], node_id: str | None, output: Path | None) -> None:
    """Write a commented configuration for these kinds of station, by default pits."""
    import socket
    import tomllib

    from fermsense.atomic import write_atomically
    from fermsense.config import parse_config
    from fermsense.instruments.check import serial_ports
    from fermsense.setup.search import is_adapter
    from fermsense.setup.starter import SERVICE_CONFIG, starter_config

    kinds = tuple(dict.fromkeys(kinds)) or ("pit",)
    output = output or (SERVICE_CONFIG if SERVICE_CONFIG.parent.is_dir() else Path(SERVICE_CONFIG.name))
    node_id = socket.gethostname() if node_id is None else node_id
    if not node_id.isprintable():
        raise InputError(f"The id {node_id!r} has a character that cannot be printed.")
    adapters = [port.name for port in serial_ports() if is_adapter(port)]
    text = starter_config(kinds, node_id, output, adapters[0] if len(adapters) == len(kinds) == 1 else None)
    parse_config(tomllib.loads(text), output)
    if output == Path("-"):
        click.echo(text, nl=False)
    elif output.exists():
        raise InputError(f"{output} already exists. Choose another --output, or print with `-o -`.")
    else:
        write_atomically(output, text.encode(), mode=0o640)
        click.echo(
            f"Wrote {output}. Edit it to match your wiring, then run: fermsense check {output}", err=True
        )


@click.command()
@click.argument("config", type=FILE, required=False, envvar="FERMSENSE_CONFIG")
@click.option("--port", "ports", multiple=True, metavar="PORT", help="Find out what is on this serial port.")
@click.option(
    "--listen",
    type=click.IntRange(0, 86_400),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How long to listen for wireless sensors.",
)
def check(config: Path | None, ports: tuple[str, ...], listen: int) -> None:
    """Test the configuration, ports, instruments, probes, clock, disk, models and broker.

    It says how to mend what it finds, and exits with 0 only if all is well. The daemon may be running.
    With no configuration yet, it searches the USB adapters for known devices.
    """
    from fermsense.config import load_config
    from fermsense.locate import USUAL_PLACES
    from fermsense.setup.checkup import check_node, check_ports
    from fermsense.setup.verdict import Verdict

    path = config or next(filter(Path.exists, USUAL_PLACES), None)
    if path is None:
        _show(check_ports(None, ports, listen))
        _show([Verdict(False, "configuration", "there is none yet", ["Write one with `fermsense init`."])])
        sys.exit(1)
    loaded = load_config(path)
    counts = f"stations: {len(loaded.stations)}, instruments: {len(loaded.instrument)}"
    _show([Verdict(True, "configuration", f"{path} is node {loaded.node.id} ({counts})")])
    failures = _show(check_ports(loaded, ports, listen)) + _show(check_node(loaded, path, listen))
    click.echo(f"\nTo mend: {failures}." if failures else "\nAll is well.")
    sys.exit(1 if failures else 0)


def _show(verdicts: Iterable["Verdict"]) -> int:
    """Print each as it comes, and count the failures."""
    failures = 0
    for verdict in verdicts:
        click.echo("\n".join(verdict.lines()))
        failures += not verdict.ok
    return failures


COMMANDS = [init, check]
