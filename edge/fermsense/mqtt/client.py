"""A paho client, set up the same way for the daemon, `check` and the toolkit."""

import socket
import ssl
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from fermsense.mqtt.settings import MqttSettings

# Short, so that a dead connection is noticed soon.
KEEPALIVE_S = 10


def make_client(settings: MqttSettings, client_id: str, manual_ack: bool = False) -> Client:
    """It never reconnects by itself: paho would resend everything pending, out of our sight."""
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        protocol=MQTTv5 if settings.protocol == "5" else MQTTv311,
        reconnect_on_failure=False,
        manual_ack=manual_ack,
    )
    client.on_socket_open = _send_at_once
    if settings.username is not None:
        client.username_pw_set(settings.username, settings.password)
    if settings.tls:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
        client.tls_set_context(context)
    return client


def _send_at_once(_client: Client, _userdata: object, connection: Any) -> None:
    """Acknowledgements are tiny, and each one that waits for company holds up the next message."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
