"""A real Mosquitto on a free loopback port, and a subscriber that records what it hears."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.support.waiting import free_port, wait_until


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, f"{name} is not installed: run scripts/test.sh"
    return found


class Mosquitto:
    """`settings` are extra lines of its configuration. Sessions outlive a restart if it is `persistent`."""

    def __init__(self, folder, settings="allow_anonymous true", persistent=True):
        self.folder = folder
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = settings
        self.persistent = persistent
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.folder.mkdir(exist_ok=True)
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\nlog_dest file {self.folder}/log\nmax_queued_messages 999999\n"
            f"persistence {str(self.persistent).lower()}\npersistence_location {self.folder}/\n"
            f"set_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{self.settings}\n"
        )
        self._process = subprocess.Popen([program("mosquitto"), "-c", config])
        wait_until(self._listening, "Mosquitto to listen")

    def _listening(self):
        assert self._process.poll() is None, "Mosquitto refused its configuration"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
            self._process = None

    def passwords(self, **users):
        """Write a password file, and return the line that uses it."""
        self.folder.mkdir(exist_ok=True)
        path = self.folder / "passwords"
        path.write_text("".join(f"{user}:{password}\n" for user, password in users.items()))
        subprocess.run([program("mosquitto_passwd"), "-U", path], check=True, capture_output=True)
        return f"password_file {path}"


class Subscriber:
    """Its session is persistent, so it misses nothing while it reconnects."""

    def __init__(self, broker, topic="fermsense/#", login=None, ca_file=None):
        self.messages = []
        self.client = Client(CallbackAPIVersion.VERSION2, f"test-{os.urandom(4).hex()}", protocol=MQTTv5)
        if login:
            self.client.username_pw_set(*login)
        if ca_file:
            self.client.tls_set(str(ca_file))
        subscribed = threading.Event()
        self.client.on_connect = lambda *_: self.client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.reconnect_delay_set(1, 1)
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval = 3600
        self.client.connect("127.0.0.1", broker.port, clean_start=False, properties=session)
        self.client.loop_start()
        assert subscribed.wait(20)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def payloads(self, topic_part):
        """The raw payloads so far, on topics that contain this text."""
        return [each.payload for each in list(self.messages) if topic_part in each.topic]

    def heard(self, topic_part, **fields):
        """The JSON payloads so far that have these fields."""
        decoded = map(json.loads, filter(None, self.payloads(topic_part)))
        return [each for each in decoded if fields.items() <= each.items()]

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(10)
