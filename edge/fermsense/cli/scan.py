"""`fermsense scan`."""

import sys
from pathlib import Path
from typing import Any

import click

from fermsense.cli.client import F, config_option, send
from fermsense.errors import InputError

_RESULT_COLUMNS = ("target", "prediction", "status", "confidence", "low", "high", "unit", "model", "reason")
_repeats = click.option(
    "--repeats", type=click.IntRange(1, 20), help="Scans to average.  [default: the station's]"
)
_node = click.option("--node", help="The node that the pit is on.  [default: this one]")


def _station_options(command: F) -> F:
    station = click.option("--station", "-s", help="The spectrometer station.  [default: the only one]")
    return station(config_option(command))


def _station(config: Path, given: str | None) -> str:
    from fermsense.locate import read_toml

    if given:
        return given
    tables = read_toml(config).get("spectrometer")
    names = (
        [str(each.get("id")) for each in tables if isinstance(each, dict)] if isinstance(tables, list) else []
    )
    if not names:
        raise InputError(f"{config} has no [[spectrometer]] station.")
    if len(names) > 1:
        raise InputError(f"Choose a station with --station: {', '.join(names)}.")
    return names[0]


def _send(command: str, config: Path, station: str | None, **fields: Any) -> Any:
    return send(config, command, station=_station(config, station), **fields).get("data")


def _labels(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    """`kind=corn` is a class, `moisture=54.1` a lab value, and `moisture=` removes one."""
    import math

    from fermsense.files.numerals import parse_number

    labels: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.replace("＝", "=").partition("="))
        if not (name and equals):
            raise click.BadParameter(f"write {pair!r} as NAME=VALUE, such as kind=corn or moisture=54.1.")
        try:
            number = parse_number(text)
        except InputError as error:
            raise click.BadParameter(f"write {text} with a decimal point, and no thousands mark.") from error
        labels[name] = text if number is None else None if math.isnan(number) else number
    return labels


def _write_samples(samples: list[dict[str, Any]]) -> None:
    """A row per result, with the label or lab value of its target beside it."""
    from fermsense.files.output import write_csv

    rows = []
    for sample in samples:
        labels = sample.get("labels", {})
        results = {name: {"target": name} for name in labels} | {
            r["target"]: r for r in sample.get("results", ())
        }
        for target, result in results.items() or [("", {})]:
            simulated = int(sample.get("simulated", False) or bool(result.get("simulated")))
            answer = (result.get(column) for column in _RESULT_COLUMNS)
            rows.append((sample["name"], sample["time"], *answer, labels.get(target), simulated))
    write_csv(sys.stdout, ("sample", "time", *_RESULT_COLUMNS, "label", "simulated"), rows)


@click.group()
def scan() -> None:
    """Take references, scan samples and label them."""


@scan.command()
@_repeats
@click.option("--new-lamp", is_flag=True, help="The lamp or tile was changed: forget how bright it was.")
@_station_options
def white(**options: Any) -> None:
    """Take the white reference, with the white tile on the window."""
    _send("take_reference", reference="white", **options)


@scan.command()
@_repeats
@_station_options
def dark(**options: Any) -> None:
    """Take the dark reference, with the window covered. A NIRscan needs none."""
    _send("take_reference", reference="dark", **options)


@scan.command()
@click.argument("sample", required=False)
@_repeats
@click.option("--repacks", type=click.IntRange(1, 20), help="Packings to average.  [default: the station's]")
@click.option("--again", is_flag=True, help="Add a packing to a finished sample, by default the latest.")
@click.option(
    "--label",
    "-l",
    "labels",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_labels,
    help="A class or lab value.",
)
@click.option("--pit", help="Fill in the charge of this pit's running batch.")
@_node
@_station_options
def sample(**options: Any) -> None:
    """Scan a sample, and print what the models make of it."""
    scanned = _send("scan_sample", **options)
    # A script repacks between two calls; a person is asked to.
    while len(scanned["scans"]) < scanned["repacks"] and sys.stdin.isatty():
        click.pause("Press a key when it is repacked.", err=True)
        scanned = _send("scan_sample", **options | {"sample": scanned["name"]})
    _write_samples([scanned])


@scan.command()
@_repeats
@click.option("--new-standard", is_flag=True, help="Compare later checks with this scan.")
@_station_options
def check(**options: Any) -> None:
    """Scan the check sample, to see whether the instrument has drifted."""
    _send("scan_check", **options)


@scan.command()
@click.argument("sample")
@click.argument("labels", metavar="NAME=VALUE...", nargs=-1, callback=_labels)
@click.option("--discard/--keep", default=None, help="Leave the sample out of exports, or take it back.")
@_station_options
def label(**options: Any) -> None:
    """Attach a class or lab value, such as kind=corn or moisture=54.1. NAME= removes one."""
    _send("label_sample", offline=True, **options)


@scan.command()
@click.argument("pit")
@click.option("--sample", help="The sample.  [default: the latest]")
@click.option("--batch", help="The pit's batch.  [default: the running one]")
@_node
@_station_options
def charge(**options: Any) -> None:
    """Fill in a pit batch's moisture, acidity and starch from a scanned sample."""
    _send("fill_charge", offline=True, **options)


@scan.command("list")
@click.option(
    "--last", type=click.IntRange(1, 1_000_000), default=50, show_default=True, help="How many samples."
)
@_station_options
def list_samples(config: Path, station: str | None, last: int) -> None:
    """List the latest samples with their results and labels."""
    import msgspec

    from fermsense.locate import data_dir_of
    from fermsense.stations.spectrometer import history
    from fermsense.store import Store

    with Store.read(data_dir_of(config)) as store:
        found = history.samples(store, _station(config, station), last)
    _write_samples(msgspec.to_builtins([each for each in reversed(found) if not each.discarded]))


COMMANDS = [scan]
