"""Every kind of station, and the unions that follow from the list."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

from fermsense import commands
from fermsense.stations.base import Station, StationSettings
from fermsense.stations.context import Context
from fermsense.stations.pit.settings import PitSettings
from fermsense.stations.pit.station import PitStation
from fermsense.stations.reactor.settings import ReactorSettings
from fermsense.stations.reactor.station import ReactorStation
from fermsense.stations.spectrometer.settings import SpectrometerSettings
from fermsense.stations.spectrometer.station import SpectrometerStation

KINDS: dict[type[StationSettings], type[Station[Any]]] = {
    PitSettings: PitStation,
    ReactorSettings: ReactorStation,
    SpectrometerSettings: SpectrometerStation,
}
_NODE_COMMANDS = (
    commands.GetStatus,
    commands.SetClock,
    commands.Acknowledge,
    commands.AddNote,
    commands.DeployModel,
    commands.RollBackModel,
)


def union(types: Iterable[type]) -> Any:
    return functools.reduce(operator.or_, types)


AnyCommand = union([*_NODE_COMMANDS, *(command for kind in KINDS.values() for command in kind.commands)])
AnyState = union(kind.state_type for kind in KINDS.values())
TABLES = {name: table for kind in KINDS.values() for name, table in kind.tables.items()}


def make_station(settings: StationSettings, context: Context) -> Station[Any]:
    return KINDS[type(settings)](settings, context)
