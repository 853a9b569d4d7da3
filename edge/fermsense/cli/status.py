"""`fermsense status`, `ack` and `clock`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from fermsense.cli.client import as_utc, config_option, send

_COLUMNS = ("station", "kind", "batch", "summary", "alarms")


def _node_lines(health: dict[str, Any]) -> Iterator[str]:
    simulated = ", simulated" if health["simulated"] else ""
    yield f"Node {health['node']}{simulated}: {health['time']}, clock {health['clock']}"
    if broker := health["broker"]:
        link = "connected" if broker["connected"] else broker["problem"]
        yield f"Broker: {link}; {broker['backlog']} messages waiting, {broker['refused']} refused"
    yield f"Disk: {health['disk']['problem'] or 'ok'}, {health['disk']['free_mb']:,.0f} MB free"
    for name, instrument in health["instruments"].items():
        age = f", read {instrument['age_s']:g} s ago" if "age_s" in instrument else ""
        yield f"Instrument {name}: {instrument.get('problem', 'ok')}{age}"
    for alarm in health["alarms"]:
        seen = ", acknowledged" if "acknowledged" in alarm else ""
        yield f"ALARM {alarm['id']} at {alarm['station']}{seen}: {alarm['message']}"


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Everything, as the API gives it.")
@config_option
def status(config: Path, as_json: bool) -> None:
    """Show the node's health, and a row for each station."""
    import json
    import sys

    from fermsense.files.output import write_csv

    data = send(config, "get_status")["data"]
    if as_json:
        click.echo(json.dumps(data, ensure_ascii=False, indent=2))
        return
    click.echo("\n".join(_node_lines(data["health"])), err=True)
    rows = [
        (s["id"], s["kind"], s.get("batch", {}).get("name"), s.get("summary"), len(s.get("alarms", ())))
        for s in data["stations"]
    ]
    write_csv(sys.stdout, _COLUMNS, rows)


@click.command()
@click.argument("alarm", required=False)
@config_option
def ack(config: Path, alarm: str | None) -> None:
    """Acknowledge an alarm by its id, or all open alarms."""
    send(config, "acknowledge", alarm=alarm)


@click.command()
@click.argument("time")
@click.option("--force", is_flag=True, help="Accept a time that disagrees with what is stored.")
@config_option
def clock(config: Path, time: str, force: bool) -> None:
    """Tell a node with no network what time it is.

    TIME is a date and time, or `system` to trust this computer's own clock as it stands.
    """
    from time import time as system_time

    from fermsense.times import iso

    send(
        config,
        "set_clock",
        offline=True,
        time=iso(system_time()) if time == "system" else as_utc(time),
        force=force,
    )


COMMANDS = [status, ack, clock]
