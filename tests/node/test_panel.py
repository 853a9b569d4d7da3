import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from fermsense.clock import SystemTime
from fermsense.commands import GetStatus
from fermsense.simulator.modbus import ModbusSimulator
from fermsense.simulator.nirscan import NirscanSimulator
from fermsense.simulator.time import SteppedTime
from fermsense.stations.spectrometer.commands import TakeReference
from tests.support.nodes import START, DaemonProcess, pits, receiver, running, write_config
from tests.support.waiting import wait_until

PANEL = "[panel]\nstatus_lamp = 17\nalarm_lamp = 27\nbuzzer = 22\nacknowledge_button = 5\n"


@pytest.fixture
def pins(monkeypatch):
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    return Device.pin_factory.pin


def test_an_alarm_blinks_and_sounds_until_the_button_is_pressed(tmp_path, pins):
    registers, clock = [2500] * 3, SteppedTime(START)

    def poll_until(condition):
        def polled():
            clock.advance(600)
            wait_until(lambda: daemon.node.channels.heard("receiver") == clock.monotonic())
            daemon.submit(GetStatus()).result()
            return condition()

        wait_until(polled)

    with ModbusSimulator(tmp_path / "port", {1: lambda *_: registers}) as device:
        with running(
            write_config(tmp_path, PANEL + receiver(device.path, poll_s=600) + pits("A01")), clock
        ) as daemon:
            poll_until(lambda: pins(17).state)
            assert (pins(27).state, pins(22).state) == (False, False)

            registers[0] = 3900
            poll_until(lambda: daemon.node.health.alarms)
            wait_until(lambda: len(pins(27).states) > 3 and any(each.state for each in pins(22).states))

            pins(5).drive_low()
            wait_until(lambda: daemon.node.health.alarms[0].acknowledged)
            wait_until(lambda: pins(27).state and not pins(22).state, "a steady lamp and silence")

            registers[0] = 2500
            poll_until(lambda: not pins(27).state)
            assert daemon.node.health.alarms == []
        assert pins(17).function == "input"


def test_the_scan_button_scans(tmp_path, pins):
    with NirscanSimulator(tmp_path / "port") as instrument:
        tables = f"""[panel]\nscan_button = 6
            [[instrument]]\nid = "nir"\ndriver = "nirscan"\nport = "{instrument.path}"
            [[spectrometer]]\nid = "bench"\ninstrument = "nir"\nrepeats = 1"""
        with running(write_config(tmp_path, tables), SystemTime()) as daemon:
            assert daemon.submit(TakeReference(station="bench")).result().ok
            instrument.view = lambda nm: 0.3 + nm / 5000
            pins(6).drive_low()
            assert wait_until(lambda: daemon.node.states["bench"].sample).finished


def test_without_real_pins_it_says_so_and_never_pretends(tmp_path, monkeypatch):
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    with DaemonProcess(write_config(tmp_path, PANEL)) as daemon:
        assert "lgpio" in daemon.health()["service_problems"]["panel"]
