"""The toolkit's connection to the broker. It has no thread: whoever needs messages calls `receive`."""

import contextlib
import os
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from fermsense.config_errors import explain
from fermsense.errors import FermsenseError, InputError
from fermsense.locate import read_toml
from fermsense.mqtt.client import KEEPALIVE_S, make_client
from fermsense.mqtt.settings import MqttSettings
from fermsense_lab.progress import say, warn

_RETRY_S = 1.0
_HANDSHAKE_S = 10.0
_SESSION_S = 3600
_MOST_AT_ONCE = 500


class _Site(Struct):
    """A node's whole configuration will do, or a file with only this table."""

    mqtt: MqttSettings


def load_settings(config: Path | None, url: str | None) -> MqttSettings:
    """The `[mqtt]` table of `config`. `url` replaces its address, or stands alone."""
    tables = read_toml(config) if config else {}
    if url and isinstance(tables.setdefault("mqtt", {}), dict):
        tables["mqtt"]["url"] = url
    folder = config.resolve().parent if config else Path()
    try:
        return msgspec.convert(tables, _Site, dec_hook=lambda _, path: folder / Path(path).expanduser()).mqtt
    except msgspec.ValidationError as error:
        raise InputError(f"{config or '--broker'}: {explain(str(error), tables, _Site)}") from error


class Connection:
    """The first connection must succeed; later ones are retried for ever. `subscriptions` gives each QoS.

    With a `session` name the broker keeps messages during an absence, and until they are acknowledged.
    """

    def __init__(
        self, settings: MqttSettings, subscriptions: Mapping[str, int], session: str | None = None
    ) -> None:
        self.settings = settings
        # The broker's reason for each topic on which it has refused a message.
        self.refusals: dict[str, str] = {}
        self._subscriptions = subscriptions
        self._session = session
        self._arrived: list[MQTTMessage] = []
        self._published: dict[int, str] = {}
        self._retry_at = 0.0
        self._client: Client | None = self._connect()

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.disconnect()

    @property
    def connected(self) -> bool:
        return self._client is not None

    def publish(self, topic: str, payload: bytes) -> None:
        """Without a connection it is dropped: every caller asks again."""
        if self._client:
            self._published[self._client.publish(topic, payload, qos=1).mid] = topic

    def fetch_retained(self, topic: str) -> None:
        """Have the broker send these retained messages again. `topic` must not be a standing subscription."""
        if self._client:
            self._client.subscribe(topic)
            self._client.unsubscribe(topic)

    def receive(self, patience_s: float) -> list[MQTTMessage]:
        """Wait for messages, and take all that are ready."""
        if self._client is None:
            self._reconnect(patience_s)
        while self._client and len(self._arrived) < _MOST_AT_ONCE:
            before = len(self._arrived)
            if self._client.loop(0.0 if before else patience_s) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                warn(f"Lost the broker at {self.settings.url}. Trying again.")
                self._client, self._retry_at = None, time.monotonic() + _RETRY_S
            if len(self._arrived) == before:
                break
        arrived, self._arrived = self._arrived, []
        return arrived

    def acknowledge(self, messages: list[MQTTMessage]) -> None:
        """For what the latest `receive` gave."""
        for message in messages if self._client else ():
            assert self._client is not None
            self._client.ack(message.mid, message.qos)

    def _reconnect(self, patience_s: float) -> None:
        if time.monotonic() < self._retry_at:
            time.sleep(patience_s)
            return
        with contextlib.suppress(FermsenseError):
            self._client = self._connect()
            say("The broker is back.")
        self._retry_at = time.monotonic() + _RETRY_S

    def _connect(self) -> Client:
        verdicts: list[list[ReasonCode]] = []
        self._arrived, self._published = [], {}
        try:
            name = self._session or f"fermsense-lab-{os.urandom(6).hex()}"
            client = make_client(self.settings, name, manual_ack=self._session is not None)
            client.on_connect = lambda _c, _u, _flags, code, _p: verdicts.append([code])
            client.on_subscribe = lambda _c, _u, _mid, codes, _p: verdicts.append(codes)
            client.on_message = lambda _c, _u, message: self._arrived.append(message)
            client.on_publish = lambda _c, _u, mid, code, _p: self._answered(mid, code)
            self._open(client)
            self._await(client, verdicts, "the connection")
            client.subscribe(list(self._subscriptions.items()))
            self._await(client, verdicts, "a subscription")
            client.on_subscribe = None
        except OSError as error:
            raise FermsenseError(f"Cannot reach the broker at {self.settings.url}: {error}.") from error
        return client

    def _open(self, client: Client) -> None:
        host, port = self.settings.address
        if self._session and self.settings.protocol == "5":
            terms = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            terms.SessionExpiryInterval, terms.ReceiveMaximum = _SESSION_S, _MOST_AT_ONCE
            client.connect(host, port, KEEPALIVE_S, clean_start=False, properties=terms)
        else:
            client.connect(host, port, KEEPALIVE_S)

    def _await(self, client: Client, verdicts: list[list[ReasonCode]], what: str) -> None:
        deadline = time.monotonic() + _HANDSHAKE_S
        while not verdicts:
            lost = client.loop(0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS
            if not verdicts and (lost or time.monotonic() > deadline):
                raise ConnectionError("it does not answer in MQTT; check the port, and mqtt:// or mqtts://")
        for code in verdicts.pop():
            if code.is_failure:
                raise FermsenseError(
                    f"The broker at {self.settings.url} refuses {what}: {code}. Check the [mqtt] table."
                )

    def _answered(self, mid: int, code: ReasonCode) -> None:
        topic = self._published.pop(mid, "")
        if code.is_failure:
            self.refusals[topic] = str(code)
