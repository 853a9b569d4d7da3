"""What the retained topics say of every node."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct
from paho.mqtt.client import MQTTMessage

from fermsense import topics
from fermsense.health import Health
from fermsense.stations.alarms import AlarmInfo
from fermsense.stations.batches import BatchInfo
from fermsense.stations.lineup import ModelInfo
from fermsense_lab.fleet.connection import Connection
from fermsense_lab.fleet.history import seconds

SUBSCRIPTIONS = {f"{topics.ROOT}/+/{path}": 0 for path in ("status", "health", "state/+")}
# A node publishes its health every 15 s.
_SILENT_S = 180.0
_LONG_BACKLOG_S = 300.0
_QUIET_S = 0.3
_LONGEST_QUIET_S = 2.0
_LONGEST_SURVEY_S = 30.0


class StationView(Struct):
    """What every kind of station's state has, whichever version sent it."""

    kind: str
    summary: str = ""
    batch: BatchInfo | None = None
    running: bool = False
    models: list[ModelInfo] = []


@dataclass
class NodeView:
    name: str
    online: bool = False
    health: Health | None = None
    unreadable: str = ""
    # When its health was current, on this computer's clock.
    heard: float = 0.0
    states: dict[str, StationView] = field(default_factory=dict)

    @property
    def stations(self) -> dict[str, StationView]:
        """The broker also keeps the state of stations that are no longer configured."""
        names = self.health.stations if self.health else ()
        return {name: self.states[name] for name in names if name in self.states}

    @property
    def lacks_states(self) -> bool:
        return self.health is not None and len(self.stations) < len(self.health.stations)

    @property
    def alarms(self) -> list[AlarmInfo]:
        return self.health.alarms if self.health else []

    @property
    def status(self) -> str:
        """A node that died while the broker was down left no will, and still stands as online."""
        if not self.online:
            return "offline"
        return "silent" if self.health and time.time() - self.heard > _SILENT_S else "online"

    def concerns(self) -> Iterator[str]:
        """Why someone should look at this node."""
        if self.status != "online":
            yield self.status
        if self.unreadable or self.health is None:
            yield self.unreadable or "no health report"
        if self.health is None:
            return
        if waiting := sum(alarm.acknowledged is None for alarm in self.alarms):
            yield f"{waiting} unacknowledged alarm{'s' * (waiting > 1)}"
        yield from (f"{name} lost" for name, each in self.health.instruments.items() if not each.ok)
        broker, disk = self.health.broker, self.health.disk
        faults = {
            "clock not set": self.health.clock == "untrusted",
            "disk": disk.low or disk.problem,
            "backlog": broker and broker.backlog_age_s > _LONG_BACKLOG_S,
            "messages refused": broker and broker.refused,
        }
        yield from (words for words, present in faults.items() if present)


class Survey:
    def __init__(self) -> None:
        self._nodes: dict[str, NodeView] = {}

    @classmethod
    def take(cls, connection: Connection) -> "Survey":
        """Listen until the retained messages are in. MQTT does not say when that is, so wait for a lull."""
        survey = cls()
        survey._listen(connection, survey._lull_s)
        # A large site's states overflow a small queue at the broker. One node's at a time do not.
        deadline = time.monotonic() + _LONGEST_SURVEY_S
        for node in survey.nodes.values():
            if node.lacks_states and time.monotonic() < deadline:
                survey._complete(node, connection)
        return survey

    def _lull_s(self) -> float:
        nodes = self.nodes.values()
        return _QUIET_S if nodes and all(node.health for node in nodes) else _LONGEST_QUIET_S

    def _complete(self, node: NodeView, connection: Connection) -> None:
        connection.fetch_retained(topics.topic(node.name, "state/+"))
        self._listen(connection, lambda: _LONGEST_QUIET_S if node.lacks_states else 0.0)

    def _listen(self, connection: Connection, lull_s: Callable[[], float]) -> None:
        last = time.monotonic()
        while time.monotonic() - last < lull_s():
            for message in connection.receive(0.05):
                self.hear(message)
                last = time.monotonic() if message.retain else last

    @property
    def nodes(self) -> dict[str, NodeView]:
        """By name. Clearing a node's retained `status` and `health` retires it."""
        return {name: n for name, n in sorted(self._nodes.items()) if n.online or n.health or n.unreadable}

    def hear(self, message: MQTTMessage) -> None:
        name, kind, station = topics.split(message.topic)
        node = self._nodes.setdefault(name, NodeView(name))
        if kind == "status":
            node.online = message.payload == b"online"
        elif kind == "health":
            _note_health(node, message)
        elif kind == "state":
            try:
                node.states[station] = msgspec.json.decode(message.payload, type=StationView)
            except (ValueError, RecursionError):
                node.states.pop(station, None)


def _note_health(node: NodeView, message: MQTTMessage) -> None:
    node.health, node.unreadable = None, ""
    try:
        if message.payload:
            health = msgspec.json.decode(message.payload, type=Health)
            dated = message.retain and health.clock != "untrusted" and not health.simulated
            node.health, node.heard = health, seconds(health.time) if dated else time.time()
    except (ValueError, RecursionError) as error:
        node.unreadable = f"unreadable health: {error}"
