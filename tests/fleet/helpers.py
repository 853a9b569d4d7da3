import contextlib
import csv
import io
import json
import subprocess
import time
from pathlib import Path

from fermsense import topics
from fermsense.mqtt.outbox import payload
from fermsense.simulator.time import SteppedTime
from fermsense.store import Store
from tests.support.mosquitto import Mosquitto
from tests.support.nodes import running, write_config
from tests.support.waiting import wait_until

KEY = "a key for the tests, and nothing else"
REPOSITORY = Path(__file__).resolve().parents[2]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def mqtt_table(broker, key=KEY, extra=""):
    return f'[mqtt]\nurl = "{broker.url}"\n' + (f'site_key = "{key}"\n' if key else "") + f"{extra}\n"


def site_file(folder, broker, key=KEY):
    path = folder / "site.toml"
    path.write_text(mqtt_table(broker, key))
    return path


@contextlib.contextmanager
def online(folder, name, tables, clock=None):
    """A daemon that has reached its broker. `tables` starts with its [mqtt]."""
    node = "allow_simulated_models = true"
    config = write_config(folder / topics.level(name), tables, node=node, node_id=json.dumps(name)[1:-1])
    with running(config, clock or SteppedTime(time.time())) as daemon:
        settle(daemon)
        yield daemon


def on_loop(daemon, work):
    return daemon.node.later(work).result(30)


def settle(daemon):
    """Wait until it has done what is due, and the broker has all that it has to say."""

    def quiet():
        busy, link = daemon.node.step(), daemon.publisher.link
        daemon.publisher.pump()
        return not busy and link.connected and link.idle

    wait_until(lambda: on_loop(daemon, quiet), "the node to fall quiet")


def messages_of(node):
    """Every durable message of a `Node`, as it would be published now."""
    with Store.read(node.config.node.data_dir) as store:
        stored = store.journal.between(0, 2**62, 10**9)
        return [(topics.topic(node.config.node.id, m.topic), payload(store.journal, m)) for m in stored]


class ShippedBroker(Mosquitto):
    """Mosquitto on the files in mosquitto/, with only their paths and the listener's address changed."""

    def __init__(self, folder, *nodes):
        super().__init__(folder)
        shipped = REPOSITORY / "mosquitto"
        subprocess.run(
            [shipped / "make-certificates.sh", folder / "certs", "127.0.0.1", "broker.example"],
            check=True,
            capture_output=True,
        )
        users = ("engineer", "collector", "homeassistant", *nodes)
        self.passwords(**dict.fromkeys(users, "secret"))
        (folder / "passwords").rename(folder / "fermsense.passwords")
        (folder / "fermsense.acl").write_text((shipped / "fermsense.acl").read_text())
        settings = (shipped / "fermsense.conf").read_text()
        self.settings = settings.replace("listener 8883\n", "").replace("/etc/mosquitto", str(folder))
        assert "\nlistener" not in self.settings
        self.url, self.ca_file = self.url.replace("mqtt:", "mqtts:"), folder / "certs" / "ca.crt"

    def table(self, user, extra="", password="secret"):
        login = f'username = "{user}"\npassword = "{password}"\nca_file = "{self.ca_file}"\n'
        return mqtt_table(self, extra=login + extra)

    def file(self, user, **options):
        path = self.folder / f"{user}.toml"
        path.write_text(self.table(user, **options))
        return path
