"""Sending commands to many nodes: which nodes get what, and gathering the replies."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, get_args

import msgspec

from fermsense import topics
from fermsense.commands import Command, DeployModel, Reply, RollBackModel
from fermsense.config_errors import explain, suggest
from fermsense.errors import FermsenseError, InputError
from fermsense.mqtt.sender import Sender
from fermsense.mqtt.settings import MqttSettings
from fermsense.stations.kinds import AnyCommand
from fermsense_lab.fleet import survey
from fermsense_lab.fleet.connection import Connection
from fermsense_lab.fleet.survey import NodeView, Survey
from fermsense_lab.progress import warn

COMMAND_TYPES: dict[str, type[Command]] = {each.__struct_config__.tag: each for each in get_args(AnyCommand)}
# A model travels whole to each node, so only a few are on their way at a time.
_AT_ONCE = 8


class Dispatcher:
    def __init__(self, settings: MqttSettings) -> None:
        if settings.site_key is None:
            raise InputError("Commands are signed, so they need the nodes' site_key under [mqtt].")
        self._connection = Connection(settings, survey.SUBSCRIPTIONS | {f"{topics.ROOT}/+/replies": 1})
        self._sender = Sender(settings.site_key, self._connection.publish)

    def __enter__(self) -> "Dispatcher":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.__exit__()

    def nodes(self, names: Sequence[str]) -> list[NodeView]:
        """The named nodes, or all that the broker knows."""
        known = Survey.take(self._connection).nodes
        for name in names:
            if name not in known:
                raise InputError(f"The broker knows no node {name!r}{suggest(name, known)}")
        return [known[name] for name in dict.fromkeys(names or known)]

    def send(
        self,
        nodes: Sequence[NodeView],
        commands: Mapping[str, Command],
        patience_s: float,
        label: str | None = None,
    ) -> Iterator[tuple[str, Reply]]:
        """Give each node its command, if it has one, and yield the replies as they come."""
        wanted = [node for node in nodes if node.name in commands]
        offline = Reply(False, "The node is offline. Nothing was sent.", transient=True)
        yield from ((node.name, offline) for node in wanted if not node.online)
        waiting = [node.name for node in reversed(wanted) if node.online]
        sent: dict[str, Future[Reply]] = {}
        while waiting or sent:
            while waiting and len(sent) < _AT_ONCE:
                name = waiting.pop()
                sent[name] = self._sender.send(name, commands[name], patience_s, label)
            for message in self._connection.receive(0.1):
                if message.topic.endswith("/replies"):
                    self._sender.hear(message.topic, message.payload)
            self._sender.pump()
            for name in [name for name, reply in sent.items() if reply.done()]:
                yield name, sent.pop(name).result()
            for topic, reason in self._connection.refusals.items():
                raise FermsenseError(f"The broker refuses messages on {topic}: {reason}. Check its ACL.")


def _stations(nodes: Sequence[NodeView], named: Sequence[str]) -> dict[str, dict[str, str]]:
    """Each node's stations and their kinds; only the named ones, if there are any."""
    everywhere = {node.name: node.health.stations for node in nodes if node.health}
    known = {station for stations in everywhere.values() for station in stations}
    for station in named:
        if station not in known:
            raise InputError(f"None of these nodes has a station {station!r}{suggest(station, known)}")
    return {
        node: {station: kind for station, kind in stations.items() if station in named or not named}
        for node, stations in everywhere.items()
    }


def deployments(
    nodes: Sequence[NodeView], command: DeployModel, model_kind: str, every_node: bool
) -> dict[str, Command]:
    """With `every_node`, those that have no use for the model are passed over. Otherwise they will say so."""
    station_kind = {"spectra": "spectrometer"}.get(model_kind, model_kind)
    stations, plan = _stations(nodes, command.stations), {}
    for node in nodes:
        own = stations.get(node.name, {})
        if command.stations and own:
            plan[node.name] = msgspec.structs.replace(command, stations=list(own))
        elif not every_node or station_kind in own.values():
            plan[node.name] = command
    if not plan:
        raise InputError(f"No node has a {station_kind} for this model.")
    return dict(plan)


def rollbacks(
    nodes: Sequence[NodeView], named: Sequence[str], model: str | None, shadow: bool
) -> dict[str, Command]:
    """One model goes, wherever it is at work. A node that never got it keeps the one that it has."""
    role, stations = "shadow" if shadow else "deployed", _stations(nodes, named)
    places: dict[tuple[str, str], dict[str, list[str]]] = {}
    for node in nodes:
        if node.lacks_states or node.health is None:
            warn(f"The broker lacks the state of some of {node.name}'s stations. Those are left as they are.")
        for station, state in node.stations.items():
            for each in state.models:
                if each.role == role and station in stations[node.name] and each.id.startswith(model or ""):
                    places.setdefault((each.id, each.target), {}).setdefault(node.name, []).append(station)
    if not places:
        raise InputError(f"These stations have no {role} model{f' {model}' if model else ''} to roll back.")
    if len(places) > 1:
        choices = "; ".join(f"{name} ({target}) on {', '.join(at)}" for (name, target), at in places.items())
        raise InputError(f"Several models are at work. Name the one to roll back: {choices}.")
    (((_, target), at),) = places.items()
    return {node: RollBackModel(stations=own, target=target, shadow=shadow) for node, own in at.items()}


def parse_command(name: str, assignments: Sequence[str]) -> Command:
    """From a name and its fields, such as `charge.moisture=55`."""
    kind = COMMAND_TYPES.get(name.replace("-", "_"))
    if kind is None:
        raise InputError(f"There is no command {name!r}{suggest(name, COMMAND_TYPES)}")
    types = {field.name: field.type for field in msgspec.structs.fields(kind)}
    fields: dict[str, Any] = {}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        key, dot, entry = path.partition(".")
        if not equals:
            raise InputError(
                f"Write each field as NAME=VALUE, not {assignment!r}. {name} takes {', '.join(types)}."
            )
        if dot and isinstance(fields.setdefault(key, {}), dict):
            fields[key][entry] = _value(text)
        else:
            fields[key] = _value(text, types.get(key))
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {explain(str(error), fields, kind)}") from error


def _value(text: str, field_type: Any = None) -> Any:
    """Text for a field that takes text, such as a batch called 12. Otherwise JSON, if it is that."""
    with contextlib.suppress(ValueError):
        return msgspec.convert(text, field_type)
    with contextlib.suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    return text
