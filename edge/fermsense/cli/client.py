"""What the commands that work with a node share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from fermsense.errors import FermsenseError, InputError

F = TypeVar("F", bound=Callable[..., Any])


def _found(_context: click.Context, _parameter: click.Parameter, given: Path | None) -> Path:
    from fermsense.locate import find_config

    return find_config(given)


def config_option(command: F) -> F:
    return click.option(
        "--config",
        "-c",
        type=click.Path(dir_okay=False, path_type=Path),
        envvar="FERMSENSE_CONFIG",
        callback=_found,
        help="The node's configuration.  [default: $FERMSENSE_CONFIG, ./fermsense.toml, /etc/fermsense/...]",
    )(command)


def send(config: Path, command: str, offline: bool = False, **fields: object) -> dict[str, Any]:
    """Give the daemon a command, and raise if it refuses. With `offline`, a stopped daemon is no obstacle."""
    from fermsense import control
    from fermsense.locate import data_dir_of

    request = {"command": command} | {name: value for name, value in fields.items() if value is not None}
    reply = control.ask(data_dir_of(config), request)
    if reply is None and offline:
        from fermsense.offline import execute

        reply = execute(config, request)
    if reply is None:
        raise FermsenseError(f"The daemon is not running. Start it with `fermsense run {config}`.")
    if not reply["ok"]:
        raise (FermsenseError if reply.get("transient") else InputError)(reply["message"])
    if reply.get("message"):
        click.echo(reply["message"], err=True)
    return reply


def as_utc(text: str | None) -> str | None:
    """A typed time, read in the shell's own time zone."""
    from fermsense.times import iso, parse_time

    return text and iso(parse_time(text))
