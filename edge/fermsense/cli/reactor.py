"""`fermsense lab`."""

import math
from pathlib import Path

import click

from fermsense.cli.client import as_utc, config_option, send


@click.group()
def lab() -> None:
    """Enter a reactor's lab values, which correct its estimates and train its next model."""


def _finite(_context: click.Context, _parameter: click.Parameter, value: float) -> float:
    if not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a measurement.")
    return value


@lab.command()
@click.argument("station")
@click.argument("value", type=float, callback=_finite)
@click.option(
    "--at", "--sampled", "sampled", metavar="TIME", help="When the sample was taken.  [default: now]"
)
@config_option
def add(config: Path, station: str, value: float, sampled: str | None) -> None:
    """Enter a lab value, however late."""
    send(config, "add_lab_value", offline=True, station=station, value=value, sampled=as_utc(sampled))


@lab.command()
@click.argument("station")
@click.argument("value_id", metavar="ID")
@config_option
def remove(config: Path, station: str, value_id: str) -> None:
    """Take back a mistaken lab value."""
    send(config, "remove_lab_value", offline=True, station=station, id=value_id)


@lab.command("list")
@click.argument("station", required=False)
@click.option("--batch", metavar="NAME", help="Only this batch's.")
@config_option
def list_values(config: Path, station: str | None, batch: str | None) -> None:
    """List lab values with their ids."""
    import sys

    from fermsense import exports
    from fermsense.files.output import write_csv
    from fermsense.locate import data_dir_of
    from fermsense.store import Store

    with Store.read(data_dir_of(config)) as store:
        write_csv(sys.stdout, *exports.table(store, "lab", exports.selection(station, batch)))


COMMANDS = [lab]
