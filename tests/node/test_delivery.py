"""The daemon against a real Mosquitto and a libmodbus device."""

import csv
import io
import json
import subprocess
import time

import pytest

from fermsense.clock import HOUR, SystemTime
from fermsense.commands import GetStatus, StartBatch
from fermsense.mqtt import outbox
from fermsense.simulator.modbus import ModbusSimulator
from fermsense.simulator.time import SteppedTime
from tests.support.libmodbus import LibmodbusDevice
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.nodes import (
    START,
    DaemonProcess,
    SteppedNode,
    pits,
    reading,
    receiver,
    running,
    stored,
    write_config,
)
from tests.support.waiting import wait_until


def broker_health(daemon):
    return daemon.submit(GetStatus()).result().data.health.broker


def with_backlog(config, polls):
    with SteppedNode(config) as cellar:
        for number in range(polls):
            cellar.poll([20 + number % 100 / 10] * 3, then=1)
        return cellar.time


def test_the_heaps_features_arrive_as_describe_gives_them(tmp_path, shared, broker, cli):
    served = {}
    for row in csv.DictReader((shared / "data/temperature/litter_heap.csv").read_text().splitlines()):
        if row["temperature"]:
            served.setdefault(row["batch"], {})[round(float(row["time_h"]))] = round(
                100 * float(row["temperature"])
            )
    hours = max(max(curve) for curve in served.values()) + 1
    table = tmp_path / "served.csv"
    rows = (
        f"{name},{hour},{value / 100}\n" for name, curve in served.items() for hour, value in curve.items()
    )
    table.write_text("batch,time_h,temperature\n" + "".join(rows))

    def serve(hour):
        device.set(0, [curve.get(hour, 0x8000) & 0xFFFF for curve in served.values()])

    heaps = "".join(
        f'[[pit]]\nid = "{name}"\nprobes = {{ p = "receiver.t{n}" }}\n' for n, name in enumerate(served)
    )
    clock = SteppedTime(START)
    with LibmodbusDevice(tmp_path) as device, Subscriber(broker, "fermsense/+/events/#") as subscriber:
        serve(0)
        config = write_config(tmp_path, receiver(device.port, count=len(served)) + heaps, broker)
        with running(config, clock) as daemon:
            for hour in range(hours):
                wait_until(lambda: daemon.node.channels.heard("receiver") == clock.monotonic(), pause=0.001)
                serve(hour + 1)
                if hour == hours - 24:
                    for name in served:
                        assert daemon.submit(StartBatch(station=name, start="2027-01-01T00:00Z")).result().ok
                clock.advance(HOUR)
            wait_until(
                lambda: len(subscriber.heard("", age_h=hours)) == len(served), "the last hour's features"
            )

    for described in csv.DictReader(io.StringIO(cli("describe", table).stdout)):
        (event,) = subscriber.heard(f"events/{described.pop('batch')}", age_h=hours)
        expected = {name: float(value) for name, value in described.items() if value}
        published = {name: value for name, value in event["features"]["p"].items() if value is not None}
        assert published == pytest.approx(expected, rel=1e-9, abs=1e-11)


def test_two_kills_in_an_outage_and_an_unplugged_port_lose_nothing(tmp_path, broker):
    def polls():
        return stored(daemon.data_dir, "readings")

    def log_more(good=True):
        before = len(polls())
        wait_until(lambda: sum((each["values"]["t0"] == 21.9) == good for each in polls()[before:]) >= 3)

    with LibmodbusDevice(tmp_path) as device, Subscriber(broker) as subscriber:
        device.set(0, [2190, 0x8000, 2500])
        config = write_config(tmp_path, receiver(device.port, poll_s=0.1) + pits("A01"), broker)
        with DaemonProcess(config) as daemon:
            wait_until(lambda: subscriber.heard("readings/receiver"), "a first reading")
            broker.stop()
            for _ in range(2):
                log_more()
                committed = polls()
                daemon.kill()
                daemon.start()
                assert [each["seq"] for each in polls()[: len(committed)]] == [
                    each["seq"] for each in committed
                ]
            device.unplug()
            wait_until(lambda: not daemon.health()["instruments"]["receiver"]["ok"], "the loss to be noticed")
            device.plug()
            device.set(0, [2190, 0x8000, 2500])
            log_more()
            broker.start()
            wait_until(lambda: daemon.health()["broker"]["connected"], "the reconnection", timeout=10)
            log_more()
            wait_until(lambda: daemon.health()["broker"]["backlog"] < 3, "the backlog to drain")
        committed = stored(daemon.data_dir)
        assert [each["seq"] for each in committed] == list(range(1, len(committed) + 1))

        def arrived():
            return {
                each["seq"]: each for each in subscriber.heard("/readings/") + subscriber.heard("/events/")
            }

        wait_until(lambda: len(arrived()) == len(committed), "every committed message")
        assert [arrived()[each["seq"]] for each in committed] == committed
        assert polls()[0]["values"] == {"t0": 21.9, "t1": None, "t2": 25.0}
        wait_until(lambda: subscriber.payloads("/status")[-1] == b"offline")


def test_a_denied_publish_is_kept_reported_and_sent_once_allowed(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "RETRY_REFUSED_S", 0.2)
    acl, broker = tmp_path / "acl", Mosquitto(tmp_path / "broker")
    rules = "user admin\ntopic #\nuser cellar\ntopic fermsense/cellar/#\n"
    acl.write_text(rules + "topic deny fermsense/cellar/readings/#\n")
    broker.settings = f"{broker.passwords(admin='a', cellar='c')}\nacl_file {acl}"
    login = 'username = "cellar"\npassword = "c"\n'
    config = write_config(tmp_path, login + receiver(), broker, node="retention_days = 0.1")
    clock = with_backlog(config, 50)
    with broker, Subscriber(broker, login=("admin", "a")) as subscriber, running(config, clock) as daemon:
        wait_until(lambda: broker_health(daemon).refused >= 50, "the refusals")
        (alarm, *_) = wait_until(lambda: subscriber.heard("events/node", event="alarm_changed"))
        assert (alarm["alarm"]["cause"], alarm["alarm"]["detail"]) == ("publish_refused", "Not authorized")
        daemon.post(daemon.publisher.save)
        broker_health(daemon)
        clock.advance(10 * HOUR)
        assert not subscriber.heard("readings")

        acl.write_text(rules)
        broker.stop()
        broker.start()
        wait_until(lambda: {each["seq"] for each in subscriber.heard("readings")} >= set(range(1, 51)))
        wait_until(lambda: broker_health(daemon).refused == 0, "the list of refusals to empty")


def test_tls_with_a_password_and_a_checked_certificate(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    broker = Mosquitto(tmp_path / "broker")
    broker.settings = f"certfile {certificate}\nkeyfile {key}\n{broker.passwords(cellar='秘密')}"
    broker.url = broker.url.replace("mqtt:", "mqtts:")
    attempts = {
        'password = "秘密"\nca_file = "certificate.pem"': "",
        'password = "guess"\nca_file = "certificate.pem"': "Not authorized",
        'password = "秘密"': "CERTIFICATE_VERIFY_FAILED",
    }
    with broker:
        for keys, problem in attempts.items():
            with running(
                write_config(tmp_path, f'username = "cellar"\n{keys}', broker), SystemTime()
            ) as daemon:
                wait_until(lambda: broker_health(daemon).problem != "connecting")
                assert problem in broker_health(daemon).problem
                assert broker_health(daemon).connected == (not problem)


def test_a_backlog_drains_in_order_behind_the_current_state(tmp_path, broker):
    config = write_config(tmp_path, receiver() + pits("<b>=1+1/#"), broker)
    clock = with_backlog(config, 1500)
    with Subscriber(broker) as subscriber, running(config, clock):
        wait_until(lambda: len(subscriber.payloads("readings")) >= 1500, "the backlog")
    assert [each["seq"] for each in subscriber.heard("readings")][:1500] == list(range(1, 1501))
    first = [each.topic for each in subscriber.messages[:100]]
    assert {"fermsense/cellar/health", "fermsense/cellar/state/<b>=1%2B1%2F%23"} <= set(first)


def test_retained_topics_return_after_the_broker_forgets_them(tmp_path):
    with Mosquitto(tmp_path / "broker", persistent=False) as broker:
        config = write_config(tmp_path, receiver() + pits("A01"), broker)
        with running(config, SteppedTime(START)) as daemon:
            wait_until(lambda: broker_health(daemon).connected)
            broker.stop()
            broker.start()
            with Subscriber(broker) as subscriber:
                wait_until(lambda: subscriber.heard("state/A01") and subscriber.heard("health"))
                assert subscriber.payloads("status") == [b"online"]


def test_a_message_too_large_for_the_broker_blocks_nothing(tmp_path):
    with Mosquitto(tmp_path / "broker", "allow_anonymous true\nmax_packet_size 3000") as broker:
        config = write_config(tmp_path, receiver(count=600), broker)
        with SteppedNode(config) as cellar:
            cellar.poll([20.25] * 600)
            cellar.poll([20.25])
        with Subscriber(broker) as subscriber, running(config, cellar.time) as daemon:
            wait_until(lambda: subscriber.heard("readings", seq=2))
            assert "larger than the broker's limit" in broker_health(daemon).refusal


def test_resend_repeats_what_is_stored_and_names_what_is_gone(tmp_path, broker):
    config = write_config(tmp_path, receiver(), broker)
    clock = with_backlog(config, 30)
    with Subscriber(broker) as subscriber, running(config, clock) as daemon:
        wait_until(lambda: broker_health(daemon).connected and broker_health(daemon).backlog == 0)
        daemon.post(lambda: daemon.node.store.connection.execute("DELETE FROM messages WHERE id < 6"))
        for junk in (b"", b"[" * 400, b'{"stream": 1}', b"\xff"):
            subscriber.publish("fermsense/cellar/resend", junk)
        request = {"stream": daemon.node.health.stream, "first_seq": 3, "last_seq": 25}
        subscriber.publish("fermsense/cellar/resend", json.dumps(request))
        wait_until(lambda: len(subscriber.heard("readings", seq=25)) == 2)
        assert [len(subscriber.heard("readings", seq=seq)) for seq in (5, 6, 26)] == [1, 2, 1]
        assert subscriber.heard("gone", first_seq=3, last_seq=5)


def test_a_cloned_node_gets_its_own_stream_and_both_raise_an_alarm(tmp_path, broker):
    config = write_config(tmp_path / "first", receiver(), broker)
    clock = with_backlog(config, 3)
    subprocess.run(["cp", "-a", tmp_path / "first", tmp_path / "clone"], check=True)
    with running(config, clock) as first, running(tmp_path / "clone" / config.name, clock) as clone:
        assert first.node.health.stream != clone.node.health.stream
        wait_until(
            lambda: time.sleep(0.1) or sum(broker_health(each).duplicate_node for each in (first, clone)) == 2
        )
        assert broker_health(first).connected
        assert "duplicate_node" in [alarm.cause for alarm in first.node.health.alarms]


def test_a_failing_handler_does_not_end_the_connection(tmp_path, broker):
    with (
        Subscriber(broker) as subscriber,
        running(write_config(tmp_path, "", broker), SystemTime()) as daemon,
    ):
        calls = []
        daemon.post(
            lambda: daemon.publisher.link.subscribe("trap", lambda message: calls.append(message) + 1)
        )
        wait_until(lambda: subscriber.publish("trap", b"x") or len(calls) > 1, "a second call")
        assert broker_health(daemon).connected


def test_a_removed_stations_state_leaves_the_broker(tmp_path, broker):
    with Subscriber(broker) as subscriber:
        for name in ("old", "new"):
            with running(write_config(tmp_path, receiver() + pits(name), broker), SystemTime()):
                wait_until(lambda name=name: subscriber.heard(f"state/{name}"))
        assert subscriber.payloads("state/old")[-1] == b""


def test_adapters_that_swap_device_numbers_keep_their_probes(tmp_path):
    def values(name):
        return [each["values"]["t0"] for each in stored(tmp_path / "data", f"readings/{name}")]

    east, west = (
        ModbusSimulator(tmp_path / n, {1: lambda *_, v=v: [v]}) for n, v in (("east", 2100), ("west", 3100))
    )
    tables = "".join(
        receiver(each.path, 1, 0.05).replace('"receiver"', f'"{each.path.name}"') for each in (east, west)
    )
    with east, west, running(write_config(tmp_path, tables), SystemTime()):
        wait_until(lambda: 21.0 in values("east") and 31.0 in values("west"))
        east.unplug()
        west.unplug()
        wait_until(lambda: values("east")[-1] is None and values("west")[-1] is None)
        west.plug()
        east.plug()
        wait_until(lambda: values("east")[-1] and values("west")[-1])
    assert (set(values("east")), set(values("west"))) == ({21.0, None}, {31.0, None})


def test_an_old_image_of_the_card_reuses_no_number(tmp_path, broker):
    config, database = write_config(tmp_path, receiver(), broker), tmp_path / "data/fermsense.db"
    clock, image = with_backlog(config, 5), database.read_bytes()

    def publish(value):
        with running(config, clock) as daemon:
            daemon.post(lambda: daemon.node.take("receiver", reading([value]), clock.monotonic()))
            (message,) = wait_until(lambda: subscriber.heard("readings", values={"t0": value}))
            broker_health(daemon)
            return message["stream"], message["seq"]

    with Subscriber(broker) as subscriber:
        (first, _), (second, _) = publish(1.0), publish(2.0)
        database.write_bytes(image)
        third, seq = publish(3.0)
    assert first == second != third
    assert seq <= 2
