"""Options that every command which reads users' tables shares."""

import functools
import io
import sys
from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path
from typing import Any

import click


class _DataPath(click.Path):
    """A table, a folder of them, or - for a pipe. The readers say what is wrong with a path."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert("/dev/stdin" if value == "-" else value, param, ctx)


DATA_PATH = _DataPath(path_type=Path, readable=False)


def _columns(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> Any:
    split = [pair.partition("=") for pair in pairs]
    if not all(ours.strip() and theirs.strip() for ours, _, theirs in split):
        raise click.BadParameter("write OURS=THEIRS, such as temperature=品温")
    return tuple((ours.strip(), theirs.strip()) for ours, _, theirs in split)


def _timezone(_context: click.Context, _option: click.Parameter, name: str | None) -> tzinfo | None:
    if name is None:
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a time zone such as Asia/Shanghai or UTC") from None


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding such as utf-8 or gbk") from None
    return name


_OPTIONS = (
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="OURS=THEIRS",
        callback=_columns,
        help="Say which of your columns is one of ours. May be repeated.",
    ),
    click.option(
        "--sheet", "sheets", multiple=True, metavar="NAME", help="Read only this sheet of a workbook."
    ),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 01/02/2027."),
    click.option(
        "--timezone",
        metavar="ZONE",
        callback=_timezone,
        help="The zone of times that state none, if not this computer's.",
    ),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="How to read 1,234 and 1.234."),
    click.option(
        "--encoding", metavar="NAME", callback=_encoding, help="The text's encoding, if it is misjudged."
    ),
)


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options for reading tables, and passes them to `command` as one `options: TableOptions`."""

    @functools.wraps(command)
    def with_options(*arguments: Any, **given: Any) -> None:
        from fermsense.files.options import TableOptions

        # Whatever the locale, any name that was read can be written.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        options = TableOptions(
            decimal={"point": ".", "comma": ",", None: None}[given.pop("decimal")],
            **{name: given.pop(name) for name in ("columns", "sheets", "date_order", "timezone", "encoding")},
        )
        try:
            command(*arguments, options=options, **given)
        finally:
            for ours, theirs in options.columns:
                if theirs not in options.matched:
                    options.warn(f"--column {ours}={theirs}: no table that was read has a column {theirs!r}")

    for option in reversed(_OPTIONS):
        with_options = option(with_options)
    return with_options


def _hours(_context: click.Context, _option: click.Parameter, hours: float | None) -> float | None:
    if hours is not None and not 0 <= hours < 1e6:
        raise click.BadParameter("give a number of hours, 0 or more")
    return hours


def model_and_data(command: Callable[..., None]) -> Callable[..., None]:
    """Adds MODEL, DATA and their options, and passes them on as `model: Model` and `sources: Sources`."""

    @click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
    @click.argument("data", nargs=-1, required=True, type=DATA_PATH)
    @click.option("--batches", type=DATA_PATH, help="Pits: the table of charges, dates and outcomes.")
    @click.option("--lab", type=DATA_PATH, help="Reactors: the lab sheet, if it is a table of its own.")
    @click.option(
        "--lab-delay",
        type=float,
        metavar="HOURS",
        callback=_hours,
        help="Reactors: lab values correct the estimates from this long after sampling.",
    )
    @table_options
    @functools.wraps(command)
    def with_sources(model_path: Path, **given: Any) -> None:
        from fermsense.files.model_data import Sources
        from fermsense.model_files import load_any

        sources = Sources(*(given.pop(name) for name in ("data", "batches", "lab", "lab_delay", "options")))
        model = load_any(model_path)
        sources.check(model.station)
        if model.card.simulated:
            sources.options.warn(
                f"{model_path} was trained on simulated data: its answers are not for real use"
            )
        command(model=model, sources=sources, **given)

    return with_sources
