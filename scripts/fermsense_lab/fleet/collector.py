"""Takes every node's durable messages from the broker, and acknowledges them once they are committed."""

import threading
import time

import msgspec
from paho.mqtt.client import MQTTMessage

from fermsense import topics
from fermsense.errors import StorageError
from fermsense.mqtt.settings import MqttSettings
from fermsense_lab.fleet.archive import Archive, Tally
from fermsense_lab.fleet.chaser import Chaser
from fermsense_lab.fleet.connection import Connection
from fermsense_lab.fleet.database import Database
from fermsense_lab.progress import say, warn

_TURN_S = 0.1
_RETRY_S = 1.0
_REPORT_EVERY_S = 600.0
_MOST_WARNINGS = 1000


class Collector:
    """Collectors with one database and different names share the load."""

    def __init__(self, settings: MqttSettings, database: Database, name: str, resend: bool = True) -> None:
        self.total = Tally()
        self._rejected = 0
        self._archive = Archive(database)
        self._chaser = Chaser() if resend else None
        self._online: set[str] = set()
        self._warned: set[str] = set()
        group = f"fermsense-{database.identity}"
        share = f"$share/{group}/" if settings.protocol == "5" else ""
        subscriptions = {f"{share}{topics.ROOT}/+/{path}": 1 for path in ("readings/+", "events/+", "gone")}
        subscriptions |= {f"{topics.ROOT}/+/{path}": 0 for path in ("status", "health")}
        self._connection = Connection(settings, subscriptions, session=f"{group}-{name}")

    def run(self, stop: threading.Event) -> None:
        chase_at, report_at = 0.0, time.monotonic() + _REPORT_EVERY_S
        with self._connection:
            while not stop.is_set():
                self._take(self._connection.receive(_TURN_S), stop)
                if time.monotonic() >= chase_at:
                    self._chase()
                    chase_at = time.monotonic() + _TURN_S
                if time.monotonic() >= report_at:
                    say(self.summary())
                    report_at += _REPORT_EVERY_S

    def summary(self) -> str:
        counts = {"repeats dropped": self.total.repeats, "rejected": self._rejected, "gone": self.total.gone}
        try:
            counts["still missing"] = sum(each.count_missing for each in self._archive.incomplete().values())
        except StorageError as error:
            self._warn_once(str(error))
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        return f"{self.total.stored:,} messages stored{others}."

    def _take(self, messages: list[MQTTMessage], stop: threading.Event) -> None:
        worth_storing = []
        for message in messages:
            node, kind, _ = topics.split(message.topic)
            if kind == "status":
                self._note_status(node, message.payload == b"online")
            elif message.payload or kind != "health":
                worth_storing.append((message.topic, bytes(message.payload)))
        while worth_storing and not self._commit(worth_storing):
            if stop.wait(_RETRY_S):
                return
        self._connection.acknowledge(messages)

    def _commit(self, messages: list[tuple[str, bytes]]) -> bool:
        try:
            tally = self._archive.store(messages)
        except StorageError as error:
            self._warn_once(f"{error}. Trying again; messages wait on the broker and the nodes.")
            return False
        self.total.stored += tally.stored
        self.total.repeats += tally.repeats
        self.total.gone += tally.gone
        self._rejected += len(tally.rejected)
        for topic, reason in tally.rejected:
            self._warn_once(f"A message on {topic!r} went to the table `rejects`: {reason}.")
        return True

    def _note_status(self, node: str, online: bool) -> None:
        (self._online.add if online else self._online.discard)(node)
        if self._chaser:
            self._chaser.wake(node)

    def _chase(self) -> None:
        if self._chaser is None or not self._connection.connected:
            return
        try:
            ledgers = self._archive.incomplete()
        except StorageError:
            return
        for node, request in self._chaser.requests(ledgers, self._online, time.monotonic()):
            self._connection.publish(topics.topic(node, "resend"), msgspec.json.encode(request))
        for topic, reason in self._connection.refusals.items():
            self._warn_once(f"Gaps cannot be filled: the broker refuses messages on {topic!r} ({reason}).")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(message)
            warn(message)
