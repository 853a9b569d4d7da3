"""`fermsense run` as systemd and an installer meet it."""

import json
import os
import socket
import threading

from fermsense.clock import SystemTime
from fermsense.simulator.modbus import ModbusSimulator
from tests.support.nodes import DaemonProcess, pits, receiver, running, write_config
from tests.support.waiting import wait_until


def test_status_ack_and_batch_reach_the_running_daemon(tmp_path, cli):
    deep = tmp_path / ("窖" * 40)
    with ModbusSimulator(tmp_path / "port", {1: lambda *_: [2190, 0x8000, 2500]}) as device:
        config = write_config(deep, receiver(device.path) + pits("1号窖", extra='model = "absent.npz"'))
        with running(config, SystemTime()) as daemon:
            wait_until(lambda: daemon.node.channels.heard("receiver"))
            cli("batch", "start", "1号窖", "--name", "007", "-c", config)
            status = cli("status", "-c", config)
            assert "007" in status.stdout
            assert "top 21.9 °C, middle no_" in status.stdout
            assert "Model refused" in status.stderr
            assert "absent.npz" in status.stderr
            assert "No open alarm" in cli("ack", "nonesuch", "-c", config, expect=2).stderr
            cli("ack", "-c", config)
            (alarm,) = json.loads(cli("status", "--json", "-c", config).stdout)["stations"][0]["alarms"]
            assert alarm["acknowledged"]


def test_reload_takes_a_good_edit_and_refuses_a_broken_one(tmp_path):
    config = write_config(tmp_path, receiver(count=6) + pits("A01"))
    with DaemonProcess(config, "--last-good", tmp_path / "last-good.toml") as daemon:
        stream = daemon.health()["stream"]
        daemon.reload()
        wait_until(lambda: "unchanged" in daemon.log.read_text())

        good = write_config(tmp_path, receiver(count=6) + pits("A01", "A02")).read_text()
        daemon.reload()
        wait_until(lambda: daemon.log.read_text().count("is running") == 2)
        assert (list(daemon.health()["stations"]), daemon.health()["stream"]) == (["A01", "A02"], stream)

        config.write_text(good.replace('"data"', '"daemon.log/data"'))
        daemon.reload()
        wait_until(lambda: daemon.log.read_text().count("is running") == 3)
        assert "daemon.log/data" in daemon.health()["config_problem"]

        config.write_text(good.replace("poll_s", "pol_s"))
        daemon.reload()
        wait_until(lambda: "pol_s" in daemon.health()["config_problem"])
        daemon.kill()
        daemon.start()
        assert list(daemon.health()["stations"]) == ["A01", "A02"]
        assert "config_refused" in [alarm["cause"] for alarm in daemon.health()["alarms"]]


def test_systemd_hears_ready_and_watchdog_with_no_broker_and_no_port(tmp_path):
    config = write_config(tmp_path, '[mqtt]\nurl = "mqtt://127.0.0.1:1"\n' + receiver())
    name = f"fermsense-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(30)
        with DaemonProcess(config, env=os.environ | {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "300000"}):
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]


def test_the_watchdog_starves_while_a_port_is_stuck(tmp_path, monkeypatch):
    fed, stuck = [], threading.Event()
    monkeypatch.setattr("fermsense.ports._STUCK_S", 0.0)
    monkeypatch.setattr("fermsense.instruments.drivers.serve", lambda *_: stuck.wait(30))
    monkeypatch.setattr("fermsense.notify.Watchdog.feed", lambda _: fed.append(True))
    with running(write_config(tmp_path, receiver()), SystemTime()) as daemon:
        for _ in range(3):
            assert daemon.answer(b'{"command": "get_status"}').ok
        stuck.set()
    assert not fed
