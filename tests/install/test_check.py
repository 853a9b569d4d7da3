import socket
import threading

import pytest

from fermsense.clock import SystemTime
from fermsense.config import load_config
from fermsense.mqtt.settings import MqttSettings
from fermsense.setup import computer
from fermsense.setup.broker import check_broker
from fermsense.setup.search import search
from fermsense.simulator.modbus import ModbusSimulator
from fermsense.simulator.ncd import NcdSimulator
from fermsense.simulator.time import SteppedTime
from fermsense.store.store import FILE_NAME
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.nodes import DEMO_MODELS, START, pits, receiver, running, write_config
from tests.support.waiting import free_port, wait_until

MODEL = f'model = "{DEMO_MODELS}/pit-demo.npz"'
NODE = "rtc = true\nallow_simulated_models = true"


@pytest.fixture
def probes(tmp_path):
    """Three registers that a test may change."""
    registers = [2150, 2200, 2250]
    with ModbusSimulator(tmp_path / "port", {1: lambda address, count: registers[address : address + count]}):
        yield registers


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as started:
        yield started


def cellar(folder, extra="", **options):
    return write_config(
        folder, receiver(folder / "port") + pits("A01", extra=extra), **{"node": NODE} | options
    )


def failures(result):
    return [line.removeprefix("FAIL  ") for line in result.stdout.splitlines() if line.startswith("FAIL")]


@pytest.mark.usefixtures("probes")
def test_a_sound_node_passes_and_nothing_is_left_behind(cli, tmp_path, broker):
    said = cli("check", cellar(tmp_path, f"{MODEL}\noffsets = {{ top = -0.5 }}", broker=broker)).stdout
    assert "pit A01: top 21 °C, middle 22 °C, bottom 22.5 °C" in said
    assert "gives yield, trained on simulated data" in said
    assert "came back" in said
    assert said.endswith("All is well.\n")
    assert not (tmp_path / "data").exists()


def test_a_bad_probe_is_named_with_its_pit_and_its_remedy(cli, tmp_path, probes):
    probes[1:] = 0x8000, 0
    result = cli("check", cellar(tmp_path), expect=1)
    assert failures(result) == ["pit A01: top 21.5 °C, middle no_sensor, bottom implausible"]
    assert "middle is receiver.t1. The device has no probe on this channel." in result.stdout


def test_every_fault_is_told_at_once(cli, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / FILE_NAME).write_bytes(b"not a database" * 100)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        web = f'listen = "127.0.0.1:{taken.getsockname()[1]}"'
        path = cellar(tmp_path, MODEL, node="rtc = true", web=web)
        found = failures(cli("check", path, expect=1))
    assert [each.partition(":")[0] for each in found] == [
        "instrument receiver",
        "stations",
        "disk",
        "page",
        "model",
    ]


def test_a_broken_configuration_is_bad_input(cli, tmp_path):
    assert "Did you mean 'rtc'" in cli("check", cellar(tmp_path, node="rct = true"), expect=2).stderr


@pytest.mark.usefixtures("probes")
def test_a_running_daemon_is_asked_and_not_disturbed(cli, tmp_path, broker):
    path = cellar(tmp_path, broker=broker)
    with Subscriber(broker) as listener, running(path, SystemTime()):
        wait_until(lambda: any("21.5" in str(each) for each in listener.heard("state/A01")), "a reading")
        said = cli("check", path).stdout
        assert "the readings are its own" in said
        assert "pit A01: top 21.5 °C" in said
        wait_until(lambda: listener.payloads("/check"))
        assert set(listener.payloads("/status")) == {b"online"}

        path.write_text(path.read_text().replace("A01", "B01"))
        assert failures(cli("check", path, expect=1)) == ["daemon: it runs an earlier configuration"]
    with Subscriber(broker) as latecomer:
        wait_until(lambda: latecomer.payloads("/health") and latecomer.payloads("/status"))
        assert not latecomer.payloads("/check")


def test_a_clock_that_nothing_confirms_fails(tmp_path):
    node = load_config(cellar(tmp_path, node="")).node
    source = SteppedTime(START)
    for synchronised in (False, True):
        source.synchronised = lambda answer=synchronised: answer
        _, clock = computer.inspect_stopped(node, source)
        assert computer.judge_clock(clock.trust, "").ok == synchronised


@pytest.mark.parametrize(
    ("keys", "node", "found", "advice"),
    [
        ({}, "cellar", "came back", ""),
        ({"protocol": "3.1.1"}, "cellar", "came back", ""),
        ({"password": "wrong"}, "cellar", "refuses the login", "username and password"),
        ({}, "other", "was refused: Not authorized", "fermsense/other/#"),
        ({"protocol": "3.1.1"}, "other", "did not come back", "fermsense/other/#"),
    ],
)
def test_the_broker_must_really_take_a_message(tmp_path, keys, node, found, advice):
    broker = Mosquitto(tmp_path / "broker")
    broker.settings = f"{broker.passwords(cellar='right')}\nacl_file {tmp_path}/acl"
    (tmp_path / "acl").write_text("pattern readwrite fermsense/%u/#\n")
    settings = MqttSettings(url=broker.url, **{"username": "cellar", "password": "right"} | keys)
    with broker:
        verdict = check_broker(settings, node, patience_s=3 if found == "did not come back" else 30)
    assert verdict.ok == (not advice)
    assert found in verdict.found
    assert advice in "".join(verdict.advice)


def test_no_broker_and_the_wrong_scheme(broker):
    assert (
        "Start the broker" in check_broker(MqttSettings(url=f"mqtt://127.0.0.1:{free_port()}"), "n").advice[0]
    )
    assert (
        "wants mqtts://" in check_broker(MqttSettings(url=f"mqtts://127.0.0.1:{broker.port}"), "n").advice[0]
    )


def test_with_no_configuration_it_finds_a_receiver(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("fermsense.locate.USUAL_PLACES", [tmp_path / "fermsense.toml"])
    with ModbusSimulator(
        tmp_path / "port", {1: lambda address, count: ([215] * 8)[address : address + count]}
    ):
        result = cli("check", "--port", tmp_path / "port", expect=1)
    assert 'With preset = "r4dcb08", 8 of 8 channels have a value: t0 = 21.5' in result.stdout
    assert failures(result) == ["configuration: there is none yet"]


def test_it_hears_a_wireless_sensor_that_has_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr("fermsense.setup.search.presets", dict)
    done = threading.Event()
    with NcdSimulator(tmp_path / "port") as modem:

        def report():
            while not done.wait(0.2):
                modem.report("0013A2004261ACA3", [23.5])

        sensor = threading.Thread(target=report)
        sensor.start()
        try:
            verdict = search(str(modem.path), listen_s=3)
        finally:
            done.set()
            sensor.join()
    assert verdict.ok
    assert 'address = "0013A2004261ACA3"' in verdict.advice[-1]
