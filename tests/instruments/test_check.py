from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from fermsense.instruments import check
from fermsense.simulator.modbus import ModbusSimulator
from fermsense.simulator.ncd import NcdSimulator
from fermsense.simulator.nirscan import NirscanSimulator
from tests.support.waiting import wait_until

DRIVERS = [{"preset": "r4dcb08"}, {"driver": "nirscan"}, {"driver": "nirone"}]


@pytest.mark.parametrize("keys", [*DRIVERS, {"driver": "ncd"}])
def test_a_missing_port(instrument, keys):
    finding = check.examine(instrument(**keys))
    assert not finding.ok
    assert "Plug the adapter in" in finding.summary


@pytest.mark.parametrize("keys", DRIVERS)
def test_a_silent_instrument(port, instrument, keys):
    with ModbusSimulator(port, {}):
        finding = check.examine(instrument(timeout_s=0.01, **keys))
    assert not finding.ok
    assert f"on {port} at" in finding.summary


def test_each_fault_gets_advice_once(port, instrument):
    with ModbusSimulator(port, {1: lambda *_: [219, 850, *[0x8000] * 6]}):
        finding = check.examine(instrument(preset="r4dcb08"))
    assert (finding.ok, finding.summary) == (True, "1 of 8 channels have a value: t0 = 21.9")
    assert [each.split(".")[0] for each in finding.advice] == [
        "t1: sentinel",
        "t2, t3, t4, t5 and 2 more: no_sensor",
    ]


def test_a_spectrometer_is_identified(port, instrument):
    with NirscanSimulator(port, serial="6460090"):
        assert (
            check.examine(instrument(driver="nirscan")).summary
            == "NIRscan, serial number 6460090, firmware 2.1.0"
        )


def test_listening_finds_sensors_that_have_no_name(port, instrument):
    settings = instrument(driver="ncd", probe=[{"name": "deep", "address": "0013A20000000001"}])
    with NcdSimulator(port) as modem, ThreadPoolExecutor() as thread:
        listening = thread.submit(check.examine, settings, listen_s=1)
        wait_until(lambda: modem.report("0013A20000000002", [31.5]) or listening.done())
    introduction, unheard = listening.result().advice
    assert 'address = "0013A20000000002"' in introduction
    assert unheard.startswith("deep: not heard")


def test_twin_adapters_are_named_by_their_sockets(tmp_path, monkeypatch):
    class Found(SimpleNamespace):
        def __lt__(self, other):
            return self.device < other.device

    found = []
    for number, (make, serial) in enumerate([("ch340", None), ("ch340", None), ("ftdi", "A1")]):
        device = tmp_path / f"ttyUSB{number}"
        found.append(Found(device=str(device), description=make, vid=make, pid=1, serial_number=serial))
        for link in (tmp_path / "by-id" / make, tmp_path / "by-path" / f"socket{number}"):
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(device)
    monkeypatch.setattr(check, "comports", lambda: found)
    names = [port.name.removeprefix(f"{tmp_path}/") for port in check.serial_ports(tmp_path)]
    assert names == ["by-path/socket0", "by-path/socket1", "by-id/ftdi"]
