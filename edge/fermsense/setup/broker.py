"""Tries the broker with a node's own login, and without disturbing that node."""

import os
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from fermsense import topics
from fermsense.mqtt.client import KEEPALIVE_S, make_client
from fermsense.mqtt.settings import MqttSettings
from fermsense.setup.verdict import Verdict

_PATIENCE_S = 8.0
_SCHEME = "Check the port, and whether the broker wants mqtts:// (usually 8883) or mqtt:// (1883)."
# The first kind that fits a failure to connect gives the advice.
_ADVICE = {
    ssl.SSLCertVerificationError: "Set ca_file to the certificate of the authority that signed the broker's. "
    "The url must use a name in the broker's certificate, and this computer's date must be right.",
    ssl.SSLError: f"{_SCHEME} Certificate files must be in PEM form.",
    ConnectionResetError: _SCHEME,
    FileNotFoundError: "Check ca_file, cert_file and key_file: one of them does not exist.",
    PermissionError: "Let this user read ca_file, cert_file and key_file.",
    socket.gaierror: "Check the host's name in url, and this computer's network.",
    ConnectionRefusedError: "Start the broker, and check its listener: by default Mosquitto serves only "
    "its own computer.",
    Exception: "Check url, the cable or Wi-Fi, and any firewall.",
}


def check_broker(settings: MqttSettings, node: str, patience_s: float = _PATIENCE_S) -> Verdict:
    """The client has an id of its own and no will, and its one message is not retained."""
    subject = f"broker {settings.url}"
    try:
        client = make_client(settings, f"fermsense-check-{os.urandom(3).hex()}")
        client.connect(*settings.address, keepalive=KEEPALIVE_S)
    except (OSError, ValueError) as error:
        advice = next(advice for kind, advice in _ADVICE.items() if isinstance(error, kind))
        return Verdict(False, subject, f"cannot connect: {error}", [advice])
    try:
        return _round_trip(client, subject, node, patience_s)
    finally:
        client.disconnect()


def _round_trip(client: Client, subject: str, node: str, patience_s: float) -> Verdict:
    logins: list[ReasonCode] = []
    receipts: list[ReasonCode] = []
    echoes: list[Any] = []
    client.on_connect = lambda _c, _u, _flags, code, _p: logins.append(code)
    client.on_publish = lambda _c, _u, _mid, code, _p: receipts.append(code)
    client.on_message = lambda _c, _u, message: echoes.append(message)

    def wait_for(condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + patience_s
        while not condition() and time.monotonic() < deadline:
            if client.loop(0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                return

    wait_for(lambda: logins)
    if not logins:
        return Verdict(False, subject, "the port is open, but no broker answers", [_SCHEME])
    if logins[0].is_failure:
        old = "protocol" in str(logins[0]).lower()
        advice = 'Set protocol = "3.1.1".' if old else "Check username and password under [mqtt]."
        return Verdict(False, subject, f"it refuses the login: {logins[0]}", [advice])

    topic = topics.topic(node, "check")
    client.subscribe(topic, qos=1)
    client.publish(topic, b"{}", qos=1)
    # Under MQTT 3.1.1 a broker acknowledges even what it drops, so only the echo is proof.
    wait_for(lambda: echoes or any(code.is_failure for code in receipts))
    if echoes:
        return Verdict(True, subject, f"a test message on {topic} came back")
    outcome = next((f"was refused: {code}" for code in receipts if code.is_failure), "did not come back")
    advice = f"In the broker's ACL, let this user read and write {topics.topic(node, '#')}."
    return Verdict(False, subject, f"a test message on {topic} {outcome}", [advice])
