"""The connection to the broker. paho's callbacks only enqueue: all else happens on the daemon's loop."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from fermsense import topics
from fermsense.mqtt.client import KEEPALIVE_S, make_client
from fermsense.mqtt.settings import MqttSettings

log = logging.getLogger(__name__)

# Hears the broker's reason for refusing a message, or None once it is accepted.
Done: TypeAlias = Callable[[str | None], None]
Handler: TypeAlias = Callable[[MQTTMessage], None]

WINDOW = 20
_RETRY_S = 2.0
_PACKET_OVERHEAD = 16
# Incoming bytes that may wait for the loop. More than this is a flood, and is dropped.
_MOST_WAITING = 32 << 20
_MESSAGE_COST = 4096


class Link:
    def __init__(
        self, settings: MqttSettings, node: str, client_id: str, post: Callable[[Callable[[], object]], None]
    ) -> None:
        self.problem = "connecting"
        # The broker has answered a first publish, so it has also sent what it retains for our subscriptions.
        self.briefed = False
        self.on_connect: list[Callable[[], None]] = []
        self._settings = settings
        self._client_id = client_id
        self._status_topic = topics.topic(node, "status")
        self._post = post
        self._client: Client | None = None
        self._window = WINDOW
        self._largest_packet = 2**28
        self._in_flight: dict[int, Done | None] = {}
        self._handlers: dict[str, Handler] = {}
        self._as_published: set[str] = set()
        self._retained: dict[str, bytes] = {}
        self._unsent: dict[str, None] = {}
        self._received = self._handled = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)

    @property
    def connected(self) -> bool:
        return self._client is not None

    @property
    def room(self) -> int:
        """How many more messages may be sent before an acknowledgement comes."""
        return self._window - len(self._in_flight) if self._client else 0

    @property
    def idle(self) -> bool:
        return not (self._client and (self._in_flight or self._unsent))

    def start(self) -> None:
        self._thread.start()

    def subscribe(self, topic: str, handler: Handler, as_published: bool = False) -> None:
        """Now and on every later connection."""
        self._handlers[topic] = handler
        if as_published:
            self._as_published.add(topic)
        if self._client:
            self._subscribe(self._client, topic)

    def _subscribe(self, client: Client, topic: str) -> None:
        """Under MQTT 5 a message keeps its retain flag even when it arrives live, if `as_published`."""
        if topic in self._as_published and self._settings.protocol == "5":
            client.subscribe(topic, options=SubscribeOptions(qos=1, retainAsPublished=True))
        else:
            client.subscribe(topic, qos=1)

    def publish(self, topic: str, payload: bytes, done: Done | None = None, retain: bool = False) -> None:
        """At QoS 1. If the connection is or goes down first, `done` is never called."""
        if self._client is None:
            return
        if len(payload) + len(topic.encode()) + _PACKET_OVERHEAD <= self._largest_packet:
            self._in_flight[self._client.publish(topic, payload, qos=1, retain=retain).mid] = done
        elif done:
            done(f"larger than the broker's limit of {self._largest_packet} bytes")

    def retain(self, topic: str, payload: bytes) -> None:
        """Keep only the latest payload, and publish it again on every connection."""
        self._retained[topic] = payload
        self._unsent[topic] = None

    def republish(self) -> None:
        self._unsent = dict.fromkeys(self._retained)

    def announce(self) -> None:
        self.publish(self._status_topic, b"online", lambda _: setattr(self, "briefed", True), retain=True)

    def pump(self) -> None:
        """Send waiting retained messages. Half the window stays free for the backlog."""
        while self._unsent and self.room > self._window // 2:
            topic = next(iter(self._unsent))
            del self._unsent[topic]
            self.publish(topic, self._retained[topic], retain=True)

    def close(self) -> None:
        self._stop.set()
        if client := self._client:
            self._client = None
            client.publish(self._status_topic, b"offline", qos=1, retain=True)
            client.disconnect()
            self._thread.join(2.0)

    def _keep_connected(self) -> None:
        while not self._stop.is_set():
            try:
                self._hold_one_connection()
            except Exception as error:
                self._post(partial(self._went_down, str(error) or type(error).__name__))
            self._stop.wait(_RETRY_S)

    def _hold_one_connection(self) -> None:
        client = make_client(self._settings, self._client_id)
        # Our own window does the limiting. This leaves room for a reply, or for "offline", when it is full.
        client.max_inflight_messages = WINDOW + 4
        client.will_set(self._status_topic, b"offline", qos=1, retain=True)
        ended = threading.Event()
        why = ["the connection was lost"]

        def connected(_c: Client, _u: object, _f: object, code: ReasonCode, terms: Properties | None) -> None:
            if code.is_failure:
                why.append(f"the broker refuses to connect: {code}")
            elif self._stop.is_set():
                client.disconnect()
            else:
                self._post(partial(self._came_up, client, terms))

        client.on_connect = connected
        client.on_disconnect = lambda *_: ended.set()
        client.on_publish = lambda _c, _u, mid, code, _p: self._post(partial(self._acked, client, mid, code))
        client.on_message = lambda _c, _u, message: self._arrived(message)
        wishes = None
        if self._settings.protocol == "5":
            wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            wishes.MaximumPacketSize = _MOST_WAITING
        client.connect(*self._settings.address, keepalive=KEEPALIVE_S, properties=wishes)
        client.loop_start()
        while not ended.wait(KEEPALIVE_S) and client.is_connected():
            pass
        client.disconnect()
        client.loop_stop()
        self._post(partial(self._went_down, why[-1]))

    def _arrived(self, message: MQTTMessage) -> None:
        size = len(message.payload) + _MESSAGE_COST
        if self._received - self._handled + size <= _MOST_WAITING:
            self._received += size
            self._post(partial(self._deliver, message, size))

    def _deliver(self, message: MQTTMessage, size: int) -> None:
        self._handled += size
        for topic, handler in list(self._handlers.items()):
            if topic_matches_sub(topic, message.topic):
                handler(message)

    def _came_up(self, client: Client, terms: Properties | None) -> None:
        log.info("Connected to %s", self._settings.url)
        self._client, self.problem, self._in_flight = client, "", {}
        self._window = min(WINDOW, getattr(terms, "ReceiveMaximum", WINDOW))
        self._largest_packet = getattr(terms, "MaximumPacketSize", 2**28)
        for topic in self._handlers:
            self._subscribe(client, topic)
        self.announce()
        self.republish()
        for listener in self.on_connect:
            listener()

    def _went_down(self, problem: str) -> None:
        if problem != self.problem and not self._stop.is_set():
            log.warning("No broker at %s: %s. Messages wait on disk.", self._settings.url, problem)
        self._client, self.problem = None, problem

    def _acked(self, client: Client, mid: int, code: ReasonCode) -> None:
        if client is self._client and (done := self._in_flight.pop(mid, None)):
            done(str(code) if code.is_failure else None)
