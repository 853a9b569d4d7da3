"""`fermsense batch`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fermsense.cli.client import F, as_utc, config_option, send

_CHARGE = {
    "moisture": "Per cent.",
    "acidity": "mmol/10 g.",
    "starch": "Per cent.",
    "charge_temperature": "°C.",
    "ground_temperature": "°C.",
}
_named = click.option("--batch", "--name", "name", metavar="NAME", help="The batch's name.")


def _charge_options(command: F) -> F:
    for name, unit in reversed(_CHARGE.items()):
        command = click.option(f"--{name.replace('_', '-')}", type=float, help=unit)(command)
    return command


def _outcome_options(command: F) -> F:
    command = click.option("--grade", help="The yield as a grade, such as high.")(command)
    return click.option("--yield", "yield_", type=float, help="Per cent of grain, at 65 % vol.")(command)


def _time_option(*names: str, help: str) -> Callable[[F], F]:
    return click.option(*names, metavar="TIME", callback=lambda _c, _p, text: as_utc(text), help=help)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _send(config: Path, command: str, options: dict[str, Any], clear: tuple[str, ...] = ()) -> None:
    charge = _given({name: options.pop(name, None) for name in _CHARGE})
    outcomes = _given({"yield": options.pop("yield_", None), "grade": options.pop("grade", None)})
    for name in clear:
        (charge if name in _CHARGE else outcomes)[name] = None
    fields = {"batch": options.pop("name", None), "charge": charge or None, "outcomes": outcomes or None}
    send(config, command, offline=True, **fields, **options)


@click.group()
def batch() -> None:
    """Start, correct and end batches, and record their yield."""


@batch.command()
@click.argument("station")
@_named
@_time_option("--at", "--start", "start", help="When it was sealed.  [default: now]")
@_time_option("--end", help="When it ended, for a batch entered after the fact.")
@_charge_options
@_outcome_options
@config_option
def start(config: Path, **options: Any) -> None:
    """Start a batch in a pit or reactor."""
    _send(config, "start_batch", options)


@batch.command()
@click.argument("station")
@_named
@_time_option("--start", help="A new start.")
@_time_option("--end", help="A new end.")
@_charge_options
@_outcome_options
@click.option(
    "--clear", multiple=True, type=click.Choice([*_CHARGE, "yield", "grade"]), help="Remove a value."
)
@click.option("--reopen", is_flag=True, help="Undo a mistaken end.")
@click.option("--discard", is_flag=True, help="Forget a mistaken batch. Its temperatures stay.")
@config_option
def correct(config: Path, clear: tuple[str, ...], **options: Any) -> None:
    """Change the running batch, or a named one."""
    _send(config, "correct_batch", options, clear)


@batch.command()
@click.argument("station")
@_time_option("--at", "--end", "end", help="When it was opened.  [default: now]")
@_outcome_options
@config_option
def end(config: Path, **options: Any) -> None:
    """End the running batch."""
    _send(config, "end_batch", options)


@batch.command("yield")
@click.argument("station")
@click.argument("yield_", metavar="[PERCENT]", type=float, required=False)
@click.option("--grade", help="The yield as a grade, such as high.")
@_named
@config_option
def record_yield(config: Path, **options: Any) -> None:
    """Record the yield of the batch that ended last, or of a named one."""
    if options["yield_"] is None and options["grade"] is None:
        raise click.UsageError("Give the yield in per cent, or a --grade.")
    _send(config, "record_yield", options)


@batch.command()
@click.argument("station")
@click.argument("text")
@config_option
def note(config: Path, station: str, text: str) -> None:
    """Add a note to a station."""
    send(config, "add_note", offline=True, station=station, text=text)


@batch.command("list")
@click.argument("station", required=False)
@config_option
def list_batches(config: Path, station: str | None) -> None:
    """List the batches of one station, or of all."""
    import sys

    from fermsense.files.output import write_csv
    from fermsense.locate import data_dir_of
    from fermsense.stations.base import Selection
    from fermsense.stations.batches import selected
    from fermsense.store import Store

    with Store.read(data_dir_of(config)) as store:
        found = [(each.station, each.info()) for each in selected(store, Selection(station))]
    rows = [(b.name, at, b.start, b.end, b.outcomes.get("yield"), b.outcomes.get("grade")) for at, b in found]
    write_csv(sys.stdout, ("batch", "station", "start", "end", "yield", "grade"), rows)


COMMANDS = [batch]
