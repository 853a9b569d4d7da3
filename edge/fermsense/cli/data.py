"""`fermsense export`, `backup` and `restore`."""

import sys
from pathlib import Path

import click

from fermsense.cli.client import config_option

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("table")
@click.option("--station", help="Only this station or, for readings, this instrument.")
@click.option("--batch", help="Only this batch.")
@click.option("--since", metavar="TIME", help="Only rows, or batches that started, from this time on.")
@click.option("--until", metavar="TIME", help="Only rows, or batches that started, before this time.")
@click.option("--output", "-o", type=FILE, help="Write a file that Excel opens properly, Chinese too.")
@config_option
def export(config: Path, table: str, output: Path | None, **choice: str | None) -> None:
    """Write a stored table as CSV.

    TABLE is curves, batches, forecasts, reactor, spectra, readings, alarms or notes.
    """
    from fermsense import exports
    from fermsense.files.output import write_csv
    from fermsense.locate import data_dir_of
    from fermsense.store import Store

    with Store.read(data_dir_of(config)) as store:
        header, rows = exports.table(store, table, exports.selection(**choice))
        if output is None:
            write_csv(sys.stdout, header, rows)
        else:
            with output.open("w", encoding="utf-8-sig", newline="") as file:
                write_csv(file, header, rows)


@click.command()
@click.argument("target", type=FILE)
@config_option
def backup(config: Path, target: Path) -> None:
    """Copy the database, with its deployed models, while the daemon runs."""
    from fermsense.locate import data_dir_of
    from fermsense.store import rescue

    rescue.back_up(data_dir_of(config), target)
    click.echo(f"Saved {target}. Keep a copy of {config} and its model files with it.", err=True)


@click.command()
@click.argument("source", metavar="BACKUP", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@config_option
def restore(config: Path, source: Path) -> None:
    """Put a backup in the database's place. Stop the daemon first."""
    from fermsense.locate import data_dir_of
    from fermsense.store import keeper, rescue

    data_dir = data_dir_of(config)
    with keeper.locked(data_dir):
        previous = rescue.restore(source, data_dir)
    click.echo(
        f"Restored {source}." + (f" The previous database is in {previous}." if previous else ""), err=True
    )


COMMANDS = [export, backup, restore]
