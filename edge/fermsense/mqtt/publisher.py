"""Connects a node to its broker: the backlog, retained state, and the broker's part of `health`."""

import contextlib
import logging
import time
from collections.abc import Callable

import msgspec
from msgspec import Struct
from paho.mqtt.client import MQTTMessage

from fermsense import topics
from fermsense.errors import StorageError
from fermsense.health import BrokerHealth, Health
from fermsense.mqtt.link import Link
from fermsense.mqtt.outbox import Outbox
from fermsense.mqtt.settings import MqttSettings
from fermsense.node import Node
from fermsense.stations.base import State

log = logging.getLogger(__name__)

_SAVE_EVERY_S = 10.0
_SAVE_EVERY_MESSAGES = 500
_DUPLICATE_MEMORY_S = 120.0


class _Identity(Struct):
    stream: str
    seq: int


class Publisher:
    def __init__(
        self, settings: MqttSettings, node: Node, post: Callable[[Callable[[], object]], None]
    ) -> None:
        self._node = node
        self._name = name = node.config.node.id
        self._saved_at = time.monotonic()
        self._streams = {node.health.stream}
        self._duplicate_until = 0.0
        # With the stream in the client id, a cloned node is noticed instead of knocking this one off.
        self.link = Link(settings, name, f"fermsense-{topics.level(name)}-{node.health.stream}", post)
        self.outbox = Outbox(self.link, name, lambda: node.store.journal)
        self.link.on_connect.append(node.refresh_health)
        self.link.subscribe(topics.topic(name, "health"), self._heard_health)
        self.link.subscribe(topics.topic(name, "status"), self._heard_status)
        node.broker_health = self._health
        node.listeners.append(self._retain)
        with contextlib.suppress(StorageError):
            node.recorder.write(self._clear_retired)

    def _clear_retired(self) -> None:
        """A station that is no longer configured must not live on in the broker's memory."""
        meta, stations = self._node.store.meta, set(self._node.stations)
        ever = meta.get("stations_ever", set[str]) or set()
        for name in ever - stations:
            self.link.retain(topics.topic(self._name, topics.path("state", name)), b"")
        if stations - ever:
            meta.set("stations_ever", ever | stations)

    def pump(self) -> None:
        """Send what there is room for. Current state goes first, so no backlog delays an alarm."""
        self.link.pump()
        with contextlib.suppress(StorageError):
            self._node.recorder.read(self.outbox.pump)
        unsaved = self.outbox.unsaved
        if unsaved >= _SAVE_EVERY_MESSAGES or time.monotonic() - self._saved_at >= _SAVE_EVERY_S:
            self.save()

    def save(self) -> None:
        self._saved_at = time.monotonic()
        if self.outbox.unsaved:
            with contextlib.suppress(StorageError):
                self._node.recorder.write(self.outbox.save)()

    def _retain(self, news: State | Health) -> None:
        if isinstance(news, Health):
            self._streams.add(news.stream)
        path = "health" if isinstance(news, Health) else topics.path("state", news.id)
        self.link.retain(topics.topic(self._name, path), msgspec.json.encode(news))

    def _health(self) -> BrokerHealth:
        journal = self._node.store.journal
        sent = max(self.outbox.sent_through, journal.sent_through())
        oldest = journal.between(sent + 1, 2**62, 1)
        refused, refusal = self.outbox.refusals()
        return BrokerHealth(
            connected=self.link.connected,
            problem=self.link.problem,
            backlog=max(journal.last_id() - sent, 0),
            backlog_age_s=round(self._node.clock.now() - oldest[0].time) if oldest else 0,
            refused=refused,
            refusal=refusal,
            duplicate_node=self._node.clock.monotonic() < self._duplicate_until,
        )

    def _heard_health(self, message: MQTTMessage) -> None:
        with contextlib.suppress(ValueError):
            heard = msgspec.json.decode(message.payload, type=_Identity)
            if not message.retain and heard.stream not in self._streams:
                self._duplicate_until = self._node.clock.monotonic() + _DUPLICATE_MEMORY_S
            elif message.retain and not self.link.briefed:
                self._renumber_if_behind(heard)

    def _renumber_if_behind(self, last_run: _Identity) -> None:
        """An old image written back to the card would use numbers that receivers have already seen."""
        recorder = self._node.recorder
        base, stream = next(iter(recorder.store.journal.streams()), (0, ""))
        if last_run.stream == stream and base + last_run.seq > recorder.last_id_at_start:
            log.warning("The database is older than what this node last published. Starting a new stream.")
            recorder.write(lambda: recorder.store.journal.begin_stream(recorder.last_id_at_start))
            self._node.refresh_health()

    def _heard_status(self, message: MQTTMessage) -> None:
        """The will of an earlier connection can land after this one has said that it is online."""
        if message.payload == b"offline" and not message.retain:
            self.link.announce()
