"""The limits that the files in mosquitto/ set. The whole loop runs on them too."""

import pytest

from fermsense.commands import DeployModel
from fermsense.errors import FermsenseError
from fermsense.mqtt.settings import MqttSettings
from fermsense_lab.fleet.connection import Connection, load_settings
from fermsense_lab.fleet.dispatch import Dispatcher
from tests.fleet.helpers import ShippedBroker, online
from tests.support.waiting import wait_until

EVERYTHING = {"fermsense/#": 1}


@pytest.fixture
def broker(tmp_path):
    with ShippedBroker(tmp_path / "broker", "一号", "二号") as started:
        yield started


def test_it_needs_tls_and_a_password(broker):
    attempts = {
        "Not authorized": load_settings(broker.file("一号", password="wrong"), None),
        "refuses the connection": MqttSettings(url=broker.url, ca_file=broker.ca_file),
        "certificate verify failed": MqttSettings(url=broker.url),
        "mqtt:// or mqtts://": MqttSettings(url=broker.url.replace("mqtts", "mqtt")),
    }
    for complaint, settings in attempts.items():
        with pytest.raises(FermsenseError, match=complaint):
            Connection(settings, EVERYTHING)


def test_a_node_keeps_to_its_own_topics(broker, tmp_path, lab):
    theirs = {f"fermsense/二号/{path}" for path in ("status", "commands", "resend", "readings/x")}
    with online(tmp_path, "二号", broker.table("二号")):
        with Connection(load_settings(broker.file("一号"), None), EVERYTHING) as one:
            for topic in [*theirs, "fermsense/一号/readings/x"]:
                one.publish(topic, b"{}")
            heard = []
            wait_until(lambda: heard.extend(one.receive(0.05)) or (heard and one.refusals.keys() == theirs))
        assert [each.topic for each in heard] == ["fermsense/一号/readings/x"]
        assert (
            "Check its ACL"
            in lab("send", "二号", "get_status", "-c", broker.file("collector"), expect=1).stderr
        )


def test_the_largest_command_gets_through_and_state_outlives_a_restart(broker, tmp_path):
    settings = load_settings(broker.file("engineer"), None)
    with online(tmp_path, "一号", broker.table("一号")), Dispatcher(settings) as dispatcher:
        command = DeployModel(model=bytes((12 << 20) - 1024))
        ((_, reply),) = dispatcher.send(dispatcher.nodes([]), {"一号": command}, 60)
        assert (reply.ok, reply.transient, "model" in reply.message) == (False, False, True)
    broker.stop()
    broker.start()
    with Dispatcher(settings) as dispatcher:
        assert [(node.name, node.status) for node in dispatcher.nodes([])] == [("一号", "offline")]
