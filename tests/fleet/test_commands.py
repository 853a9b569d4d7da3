"""`monitor`, `send`, `deploy` and `rollback`, against daemons on a real broker."""

import io
import itertools
import json
import time

import pytest
from msgspec.structs import replace
from rich.console import Console

from fermsense import model_files
from fermsense.clock import HOUR, SystemTime
from fermsense.commands import AddNote, CorrectBatch, StartBatch
from fermsense.errors import InputError
from fermsense.mqtt.sender import Sender
from fermsense.mqtt.settings import MqttSettings
from fermsense.simulator.modbus import ModbusSimulator
from fermsense.simulator.time import SteppedTime
from fermsense_lab.fleet import monitor
from fermsense_lab.fleet.connection import Connection
from fermsense_lab.fleet.dispatch import parse_command
from fermsense_lab.fleet.survey import SUBSCRIPTIONS, Survey
from tests.fleet.helpers import KEY, mqtt_table, on_loop, online, rows, settle, site_file
from tests.support.benches import save_starch_model
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.nodes import DEMO_MODELS, pits, receiver, stored
from tests.support.waiting import wait_until

CELLAR = receiver(count=6) + pits("A01", "1号窖")


@pytest.fixture
def site(lab, broker, tmp_path):
    """Runs the toolkit with the site's settings."""
    config = site_file(tmp_path, broker)
    return lambda *arguments, expect=0: lab(*arguments, "-c", config, expect=expect)


def test_fields_keep_their_types():
    fields = [
        "station=01",
        "batch=12",
        "charge.moisture=55",
        "outcomes.grade=优",
        "reopen=true",
        "source=a=b",
    ]
    assert parse_command("correct-batch", fields) == CorrectBatch(
        station="01", batch="12", charge={"moisture": 55}, outcomes={"grade": "优"}, reopen=True, source="a=b"
    )
    with pytest.raises(InputError, match="Did you mean 'station'"):
        parse_command("start_batch", ["staton=A01"])
    with pytest.raises(InputError, match="Did you mean 'start_batch'"):
        parse_command("startbatch", [])
    with pytest.raises(InputError, match="NAME=VALUE"):
        parse_command("start_batch", ["A01"])


def test_send_gives_replies_and_refusals(site, lab, broker, tmp_path):
    with (
        online(tmp_path, "窖房/1", mqtt_table(broker) + CELLAR),
        online(tmp_path, "keyless", mqtt_table(broker, key=None) + CELLAR),
    ):
        start = "send", "窖房/1", "start_batch", "station=1号窖", "charge.moisture=55"
        first = site(*start, "--id", "once").stdout
        assert json.loads(first)["charge"] == {"moisture": 55}
        assert site(*start, "--id", "once").stdout == first
        assert "one batch at a time" in site(*start, expect=2).stderr
        assert "Commands are off" in site("send", "keyless", "get_status", expect=2).stderr
        assert "Did you mean 'keyless'" in site("send", "keyles", "get_status", expect=2).stderr
        assert "site_key" in lab("send", "keyless", "get_status", "--broker", broker.url, expect=2).stderr
    assert "offline" in site("send", "keyless", "get_status", expect=1).stderr


def test_a_command_published_as_retained_is_refused_live(broker, tmp_path):
    with online(tmp_path, "cellar", mqtt_table(broker) + CELLAR), Subscriber(broker, "+/+/replies") as peer:
        sender = Sender(
            KEY, lambda topic, payload: peer.publish(topic, payload, retain=b"add_note" in payload)
        )
        sender.send("cellar", AddNote(station="A01", text="x"), 30)
        sender.hear("fermsense/cellar/replies", wait_until(lambda: peer.payloads("replies"))[0])
        wait_until(lambda: b"retained" in peer.payloads("replies")[-1])
    assert "note_added" not in str(stored(tmp_path / "cellar" / "data"))


def test_a_node_reaches_another_that_starts_late(broker, tmp_path):
    with online(tmp_path, "lab", mqtt_table(broker)) as lab:
        sent = on_loop(lab, lambda: [lab.node.send("cellar", StartBatch(station="A01", batch="B1"))])
        with online(tmp_path, "cellar", mqtt_table(broker) + CELLAR):
            assert sent[0].result(30).data["name"] == "B1"


def test_deploy_shadow_promote_and_roll_back(site, broker, tmp_path):
    model = model_files.load_any(DEMO_MODELS / "pit-demo.npz")
    old, new = (
        model_files.save(
            tmp_path / f"{name}.npz", replace(model, card=replace(model.card, method=name))
        ).card.id
        for name in ("old", "new")
    )

    def outcomes(*arguments, expect=0):
        return {row["node"]: row["outcome"] for row in rows(site(*arguments, expect=expect).stdout)}

    def lineup(daemon, station="A01"):
        settle(daemon)
        return {each.role: each.id for each in daemon.node.states[station].models}

    with online(tmp_path, "lab", mqtt_table(broker)), online(tmp_path, "a", mqtt_table(broker) + CELLAR) as a:
        with online(tmp_path, "b", mqtt_table(broker) + CELLAR) as b:
            assert outcomes("deploy", tmp_path / "old.npz", "--all") == {"a": "done", "b": "done"}
            assert outcomes("deploy", tmp_path / "new.npz", "--node", "a", "--shadow") == {"a": "done"}
            assert lineup(a) == {"deployed": old, "shadow": new}
            site("deploy", tmp_path / "new.npz", "--node", "a", "--station", "A01")
            assert (lineup(a), lineup(a, "1号窖")) == ({"deployed": new}, {"deployed": old, "shadow": new})
            assert new in site("rollback", "--all", expect=2).stderr
            assert (
                outcomes("rollback", new[:6], "--all")
                == outcomes("rollback", "--all", "--shadow")
                == {"a": "done"}
            )
            assert lineup(a) == lineup(a, "1号窖") == lineup(b) == {"deployed": old}
        assert outcomes("rollback", "--all", expect=1) == {"a": "done", "b": "failed"}
        assert lineup(a) == {}
        misfit = save_starch_model(tmp_path / "starch.npz")
        assert outcomes("deploy", misfit, "--node", "a", expect=1) == {"a": "refused"}
        assert "No node has a spectrometer" in site("deploy", misfit, "--all", expect=2).stderr
    assert "--all" in site("deploy", misfit, expect=2).stderr
    assert "site.toml" in site("deploy", tmp_path / "site.toml", "--all", expect=2).stderr


def test_monitor_says_what_needs_attention(site, broker, tmp_path):
    def attention(*options):
        return {
            row["node"]: row["attention"]
            for row in rows(site("monitor", "--once", *options, expect=1).stdout)
        }

    with online(tmp_path, "well", mqtt_table(broker)):
        (row,) = rows(site("monitor", "--once").stdout)
        assert (row["status"], row["backlog"], row["attention"]) == ("online", "0", "")
        clock = SteppedTime(time.time())
        with (
            online(tmp_path, "[red]\x1b窖", mqtt_table(broker) + CELLAR, clock) as cellar,
            online(tmp_path, "hung", mqtt_table(broker), SteppedTime(time.time() - HOUR)),
        ):
            cellar.submit(StartBatch(station="1号窖", batch="B7")).result(30)
            wait_until(lambda: clock.advance(100) or settle(cellar) or cellar.node.health.alarms)
            troubled = "1 unacknowledged alarm; receiver lost"
            assert attention() == {"well": "", "hung": "silent", "[red]\x1b窖": troubled}
            assert "B7" in site("monitor", "--once", "--stations", expect=1).stdout
            with Connection(MqttSettings(url=broker.url), SUBSCRIPTIONS) as connection:
                nodes = monitor.chosen_nodes(Survey.take(connection), ())
        assert attention("--node", "hung", "--node", "absent") == {
            "hung": "offline",
            "absent": "offline; no health report",
        }
    screen = io.StringIO()
    Console(file=screen, width=200).print(monitor.view(nodes, stations=True, height=40))
    for expected in ("Needing attention: 2", "[red] 窖", "Instrument lost", "1号窖", "B7"):
        assert expected in screen.getvalue()
    assert "\x1b" not in screen.getvalue()


def test_a_site_larger_than_the_brokers_queue_is_seen_whole(lab, tmp_path):
    settings = "allow_anonymous true\nmax_queued_messages 150"
    state = json.dumps({"kind": "pit", "summary": "x" * 4000})
    with Mosquitto(tmp_path / "broker", settings) as broker, Subscriber(broker, "+/+/health") as peer:
        with online(tmp_path, "model", mqtt_table(broker)):
            health = wait_until(lambda: peer.heard("health"))[0] | {
                "stations": dict.fromkeys(range(100), "pit")
            }
        for node in range(40):
            for pit in range(100):
                peer.client.publish(f"fermsense/{node}/state/{pit}", state, retain=True)
            peer.publish(f"fermsense/{node}/health", json.dumps(health), retain=True)
        assert len(rows(lab("monitor", "--stations", "--broker", broker.url, expect=1).stdout)) == 4000


def test_every_poll_is_stored_through_a_swap(site, broker, tmp_path):
    numbers = itertools.count(1)

    def registers(_address, count):
        return [next(numbers) if count == 3 else 0] * count

    with ModbusSimulator(tmp_path / "port", {1: registers}) as device:
        tables = mqtt_table(broker) + receiver(device.path, poll_s=0.1) + pits("A01")
        with online(tmp_path, "cellar", tables, SystemTime()) as cellar:
            site("deploy", DEMO_MODELS / "pit-demo.npz", "--all")
            site("rollback", "--all")
            wait_until(lambda: "values" in stored(cellar.config.node.data_dir)[-1])
    polls = [each["values"]["t0"] for each in stored(cellar.config.node.data_dir, "readings/")]
    assert polls == pytest.approx([n / 100 for n in range(1, max(len(polls), 2) + 1)])
