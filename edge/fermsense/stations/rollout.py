"""Deploying a model to a node's stations, and rolling it back: all of them, or none."""

from collections.abc import Sequence
from typing import Any

from fermsense import model_files
from fermsense.commands import DeployModel, Reply, RollBackModel
from fermsense.errors import InputError
from fermsense.stations.base import Station


def deploy(stations: Sequence[Station[Any]], command: DeployModel) -> Reply:
    model = model_files.any_from_bytes(command.model)
    chosen = [each for each in stations if command.stations or isinstance(model, each.lineup.kind)]
    if not chosen:
        raise InputError(f"This node has no station for a {model.station} model.")
    for station in chosen:
        station.lineup.deploy(command.model, command.shadow)
    role = "runs in shadow" if command.shadow else "is active"
    return _reply(f"Model {model.card.id} {role}", chosen)


def roll_back(stations: Sequence[Station[Any]], command: RollBackModel) -> Reply:
    """Without named stations, it undoes the node's latest deployment and leaves the earlier ones."""
    latest = {each.id: each.lineup.latest_change(command.target, command.shadow) for each in stations}
    changes = [change for change in latest.values() if change]
    if not changes:
        raise InputError(f"There is no {'shadow' if command.shadow else 'deployed'} model to roll back.")
    newest = max(changes, key=lambda change: change.time).current(command.shadow)
    chosen = []
    for station in stations:
        change = latest[station.id]
        if change and (command.stations or change.current(command.shadow) == newest):
            station.lineup.roll_back(change, command.shadow)
            chosen.append(station)
    return _reply("Rolled back", chosen)


def _reply(what: str, stations: Sequence[Station[Any]]) -> Reply:
    where = stations[0].id if len(stations) == 1 else f"{len(stations)} stations"
    return Reply(True, f"{what} on {where}.", {each.id: each.lineup.info for each in stations})
