"""Home Assistant discovery: a device for the node, and one for each station, fed by the retained topics."""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from paho.mqtt.client import MQTTMessage

from fermsense import __version__, topics
from fermsense.health import Health
from fermsense.mqtt.link import Link
from fermsense.mqtt.settings import MqttSettings
from fermsense.node import Node
from fermsense.stations.base import State
from fermsense.stations.pit.station import PitState
from fermsense.stations.reactor.station import ReactorState

log = logging.getLogger(__name__)

Entity = dict[str, Any]
# Names in English and Chinese. Any other name, such as a probe's, is shown as its owner wrote it.
_NAMES = {
    "top": ("Top", "上层"),
    "middle": ("Middle", "中层"),
    "bottom": ("Bottom", "下层"),
    "alarm": ("Alarm", "报警"),
    "summary": ("Summary", "概况"),
    "batch": ("Batch", "批次"),
    "day": ("Day", "发酵天数"),
    "forecast": ("Forecast", "预测"),
    "estimate": ("Estimate", "估计值"),
    "backlog": ("Messages waiting", "待发消息"),
    "disk": ("Free disk space", "剩余磁盘空间"),
    "simulated": (" (simulated)", "（模拟）"),
    "node": ("Node", "节点"),
    "pit": ("Pit", "窖池"),
    "reactor": ("Reactor", "反应器"),
    "spectrometer": ("Spectrometer", "光谱仪"),
}
_LONGEST_STATE = 255
_ALARM = {"platform": "binary_sensor", "device_class": "problem"}
_MEASUREMENT = {"state_class": "measurement"}


class _Announced(Struct):
    components: dict[str, dict[str, Any]]


def slug(name: str) -> str:
    """Home Assistant's ids allow only ASCII letters, digits, `-` and `_`. No two names give the same one."""
    return re.sub(r"[^A-Za-z0-9-]+", lambda run: f"_{run[0].encode().hex()}_", name)


def _lookup(*keys: str) -> str:
    """A Jinja expression for a nested value, which is `none` wherever a key is absent."""
    *parents, last = (json.dumps(key, ensure_ascii=False) for key in keys)
    return "value_json" + "".join(f".get({key}, {{}})" for key in parents) + f".get({last})"


def _sensor(name: str, value: str, unit: str = "", **more: Any) -> Entity:
    entity = {"platform": "sensor", "name": name, "value_template": f"{{{{ {value} }}}}", **more}
    return entity | {"unit_of_measurement": unit} if unit else entity


def _alarm() -> Entity:
    return _sensor("alarm", f"'ON' if {_lookup('alarms')} else 'OFF'", **_ALARM)


class Discovery:
    def __init__(self, settings: MqttSettings, link: Link, node: Node) -> None:
        self._link = link
        self._node = node.config.node.id
        self._stations = {f"station-{slug(name)}" for name in node.stations}
        self._column = int(settings.home_assistant_language == "zh")
        self._mark = self._word("simulated") if node.simulated else ""
        self._root = f"{settings.home_assistant_prefix}/device/{slug(self._node)}"
        self._status = {"topic": topics.topic(self._node, "status")}
        self._announced: dict[str, bytes] = {}
        # What the broker holds from an earlier configuration, until it can be compared with today's.
        self._earlier: dict[str, dict[str, str]] = {}
        self._announce("node", self._node, "node", "health", self._node_entities())
        link.subscribe(f"{self._root}/+/config", self._heard_config)
        link.subscribe(f"{settings.home_assistant_prefix}/status", self._heard_status)
        link.on_connect.append(self._test_permission)
        node.listeners.append(self._follow)

    def _follow(self, news: State | Health) -> None:
        # A station that has failed gives an empty state, which is no reason to remove its entities.
        if isinstance(news, State) and news.summary:
            kind, path = str(news.__struct_config__.tag), topics.path("state", news.id)
            self._announce(
                f"station-{slug(news.id)}", news.id, kind, path, self._station_entities(news, path)
            )

    def _node_entities(self) -> Iterator[tuple[str, Entity]]:
        details = {"entity_category": "diagnostic", **_MEASUREMENT}
        yield "alarm", _alarm()
        yield "backlog", _sensor("backlog", _lookup("broker", "backlog"), **details)
        yield "disk", _sensor("disk", _lookup("disk", "free_mb"), "MiB", device_class="data_size", **details)

    def _station_entities(self, state: State, path: str) -> Iterator[tuple[str, Entity]]:
        yield "alarm", _alarm()
        yield "summary", _sensor("summary", f"({_lookup('summary')} or '')[:{_LONGEST_STATE}]")
        if isinstance(state, PitState | ReactorState):
            yield "batch", _sensor("batch", f"{_lookup('batch', 'name')} if {_lookup('running')} else none")
        prediction = _lookup("result", "prediction")
        if isinstance(state, PitState):
            yield "day", _sensor("day", f"{_lookup('day')} if {_lookup('running')} else none", "d")
            yield (
                "forecast",
                _sensor("forecast", f"{prediction} | round(2) if {prediction} is number else {prediction}"),
            )
            for name in state.probes:
                probe = self._reading(name, _lookup("probes", name, "temperature"), "°C", path)
                yield f"probe-{slug(name)}", probe | {"device_class": "temperature"}
        elif isinstance(state, ReactorState):
            yield "estimate", self._reading("estimate", prediction, state.unit, path)
            for name, each in state.inputs.items():
                yield (
                    f"input-{slug(name)}",
                    self._reading(name, _lookup("inputs", name, "value"), each.unit, path),
                )

    def _reading(self, name: str, value: str, unit: str, path: str) -> Entity:
        """Unavailable while the node is offline, and while this one value is missing."""
        template = f"{{{{ 'offline' if {value} is none else 'online' }}}}"
        own = {"topic": topics.topic(self._node, path), "value_template": template}
        return _sensor(name, value, unit, availability=[self._status, own], **_MEASUREMENT)

    def _word(self, name: str) -> str:
        return _NAMES[name][self._column] if name in _NAMES else name

    def _announce(
        self, object_id: str, name: str, kind: str, path: str, entities: Iterator[tuple[str, Entity]]
    ) -> None:
        identity = f"fermsense.{slug(self._node)}"
        device = {
            "identifiers": [f"{identity}.{object_id}"],
            "name": name + self._mark,
            "model": self._word(kind),
        }
        config = {
            "device": device | ({} if kind == "node" else {"via_device": f"{identity}.node"}),
            "origin": {"name": "fermsense", "sw_version": __version__},
            "state_topic": topics.topic(self._node, path),
            "availability": [self._status],
            "availability_mode": "all",
            "components": {
                key: entity
                | {"name": self._word(entity["name"]), "unique_id": f"{identity}.{object_id}.{key}"}
                for key, entity in entities
            },
        }
        payload = msgspec.json.encode(config)
        if payload != self._announced.get(object_id):
            self._announced[object_id] = payload
            self._link.retain(self._topic(object_id), payload)
            self._remove_entities(object_id)

    def _topic(self, object_id: str) -> str:
        return f"{self._root}/{object_id}/config"

    def _heard_config(self, message: MQTTMessage) -> None:
        """The broker remembers what was announced before the configuration changed."""
        object_id = message.topic.split("/")[-2]
        if not message.retain:
            return
        if object_id not in {"node", *self._stations}:
            self._link.publish(message.topic, b"", retain=True)
            return
        try:
            components = msgspec.json.decode(message.payload, type=_Announced).components
        except (ValueError, RecursionError):
            return
        self._earlier[object_id] = {key: str(entity.get("platform")) for key, entity in components.items()}
        self._remove_entities(object_id)

    def _remove_entities(self, object_id: str) -> None:
        """An entity goes once it has been sent with nothing but its platform."""
        if object_id in self._earlier and object_id in self._announced:
            config = msgspec.json.decode(self._announced[object_id])
            earlier = self._earlier.pop(object_id)
            if stale := earlier.keys() - config["components"].keys():
                config["components"] |= {key: {"platform": earlier[key]} for key in stale}
                self._link.publish(self._topic(object_id), msgspec.json.encode(config))
                self._link.retain(self._topic(object_id), self._announced[object_id])

    def _heard_status(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            self._link.republish()

    def _test_permission(self) -> None:
        self._link.publish(self._topic("node"), self._announced["node"], self._explain, retain=True)

    def _explain(self, refusal: str | None) -> None:
        if refusal:
            remedy = f"Give this node `topic readwrite {self._root}/#` in the broker's ACL."
            log.error("The broker refuses Home Assistant's discovery (%s). %s", refusal, remedy)
