"""Discovery on the shipped broker, with its templates rendered as Home Assistant renders them."""

import json
import re

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.commands import StartBatch
from fermsense.mqtt.home_assistant import slug
from fermsense.simulator.modbus import ModbusSimulator
from tests.fleet.helpers import ShippedBroker, online, settle
from tests.support.mosquitto import Subscriber
from tests.support.nodes import pits, receiver
from tests.support.waiting import wait_until

ODD = "东'角\"}} {{ 7*7"
STATIONS = f"""
[[pit]]
id = "1号窖"
probes = {{ top = "receiver.t0", {json.dumps(ODD)} = "receiver.t1" }}
[[reactor]]
id = "R1"
inputs = {{ "温度" = "receiver.t2" }}
units = {{ "温度" = "°C" }}
"""
ON = "home_assistant = true"


class HomeAssistant(Subscriber):
    def latest(self, topic):
        return next((each.payload.decode() for each in reversed(self.messages) if each.topic == topic), "")

    def devices(self):
        configs = [
            self.latest(topic) for topic in {m.topic for m in self.messages if m.topic.endswith("/config")}
        ]
        return {each["device"]["name"]: each for each in map(json.loads, filter(None, configs))}

    def render(self, topic, template):
        payload = self.latest(topic)
        if not (template and payload):
            return payload
        return jinja2.Template(template, undefined=jinja2.StrictUndefined).render(
            value_json=json.loads(payload)
        )

    def shown(self, name):
        """Each entity's name and state."""
        device, shown = self.devices().get(name, {"components": {}}), {}
        for entity in (device | each for each in device["components"].values() if "name" in each):
            heard = {
                self.render(each["topic"], each.get("value_template")) for each in entity["availability"]
            }
            value = self.render(entity["state_topic"], entity["value_template"])
            shown[entity["name"]] = value if heard == {"online"} else "unavailable"
        return shown


@pytest.fixture
def broker(tmp_path):
    with ShippedBroker(tmp_path / "broker", "cellar", "二号") as started:
        yield started


@pytest.fixture
def home(broker):
    with HomeAssistant(broker, "#", ("homeassistant", "secret"), broker.ca_file) as subscriber:
        yield subscriber


def test_each_probe_is_available_by_itself(broker, home, tmp_path):
    with (
        ModbusSimulator(
            tmp_path / "port", {1: lambda at, count: [0x8000, 2150, 3000][at : at + count]}
        ) as device,
        online(tmp_path, "cellar", broker.table("cellar", ON) + receiver(device.path) + STATIONS) as cellar,
    ):
        cellar.submit(StartBatch(station="1号窖", batch="B1")).result(30)
        wait_until(lambda: home.shown("1号窖").get(ODD) == "21.5" and home.shown("R1").get("温度") == "30.0")
        wait_until(lambda: home.shown("1号窖")["批次"] == "B1")
        pit = home.shown("1号窖")
        assert [pit[name] for name in ("上层", "发酵天数", "预测", "报警")] == [
            "unavailable",
            "0.0",
            "None",
            "OFF",
        ]
        assert home.shown("cellar")["待发消息"].isdigit()
        announcements = len(home.payloads("/config"))
        home.publish("homeassistant/status", "online")
        wait_until(lambda: len(home.payloads("/config")) >= announcements + 3)
    wait_until(lambda: set(home.shown("1号窖").values()) == {"unavailable"})

    ids = [
        entity["unique_id"] for device in home.devices().values() for entity in device["components"].values()
    ]
    assert len(ids) == len(set(ids))
    for message in home.messages:
        assert re.fullmatch(
            r"homeassistant/(status|device/cellar/[\w-]+/config)|fermsense/.*", message.topic, re.A
        )


def test_what_is_no_longer_configured_is_removed(broker, home, tmp_path):
    table = broker.table("cellar", f'{ON}\nhome_assistant_language = "en"') + receiver()
    with online(tmp_path, "cellar", table + STATIONS):
        wait_until(lambda: len(home.devices()) == 3)
    with online(tmp_path, "cellar", table + pits("1号窖")):
        removal = f'"probe-{slug(ODD)}":{{"platform":"sensor"}}'.encode()
        wait_until(lambda: any(removal in each for each in home.payloads("/config")))
        wait_until(
            lambda: set(home.devices()) == {"cellar", "1号窖"} and slug(ODD) not in str(home.devices())
        )
    assert {"Top", "Middle", "Bottom"} < home.shown("1号窖").keys()


def test_it_is_off_by_default_and_a_refusal_names_the_missing_line(broker, home, tmp_path, caplog):
    with (
        online(tmp_path, "cellar", broker.table("cellar")),
        online(tmp_path, "二号", broker.table("二号", ON)) as node,
    ):
        settle(node)
    assert f"topic readwrite homeassistant/device/{slug('二号')}/#" in caplog.text
    assert home.payloads("/config") == []


@given(st.text("a_5f窖-", max_size=6), st.text("a_5f窖-", max_size=6))
def test_slugs_are_legal_and_distinct(one, other):
    assert re.fullmatch(r"[A-Za-z0-9_-]*", slug(one))
    assert (slug(one) == slug(other)) == (one == other)
