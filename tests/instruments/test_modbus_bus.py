import random
import subprocess
from collections import deque
from contextlib import closing

import pytest

from fermsense.instruments.link import Line, Link, PortError
from fermsense.instruments.modbus import master
from fermsense.instruments.modbus.bus import Bus
from fermsense.instruments.modbus.frames import REQUEST, Read, seal
from fermsense.instruments.modbus.master import Master
from fermsense.simulator.modbus import ModbusSimulator
from tests.support.libmodbus import LibmodbusDevice
from tests.support.waiting import wait_until


def own_addresses(address, count):
    return range(address, address + count)


def block(**keys):
    return {"name": "x", "address": 0, "count": 300} | keys


def poll_until(bus, settings, good):
    return wait_until(lambda: good(*(polled := bus.poll(settings, 0))) and polled)


def test_a_libmodbus_device_is_read_and_found_again_after_unplugging(tmp_path, instrument):
    with LibmodbusDevice(tmp_path, count=300) as device:
        device.set(0, range(-100, 200))
        blocks = [block(), block(name="far", address=500, count=None)]
        settings = instrument(port=str(device.port), block=blocks, offsets={"x0": 0.5, "far": 1})
        with closing(Bus([settings])) as bus:
            reading, problem = bus.poll(settings, 0)
            assert list(reading.values.values()) == [-99.5, *range(-99, 200), None]
            assert (reading.faults, problem) == ({"far": "refused"}, None)
            device.unplug()
            lost, problem = bus.poll(settings, 0)
            assert (set(lost.faults.values()), len(lost.faults)) == ({"no_port"}, 301)
            assert "cable" in problem
            device.plug()
            assert bus.poll(settings, 0) == (reading, None)


def test_mbpoll_reads_the_simulator(port):
    with ModbusSimulator(port, {7: own_addresses}):
        options = ["-m", "rtu", "-b", "9600", "-P", "none", "-a", "7", "-0", "-r", "40", "-c", "2", "-1"]
        said = subprocess.run(["mbpoll", *options, port], capture_output=True, text=True, check=True).stdout
    assert "[40]: 40 [41]: 41" in " ".join(said.split())


@pytest.mark.parametrize(
    "trouble", [{"echo": True}, {"noise": 0.3}, {"late": 0.2}, {"echo": True, "late": 0.2}]
)
def test_trouble_on_the_wire_never_moves_a_value(port, instrument, trouble):
    settings = instrument(block=[block(count=12, max_read=4)], timeout_s=0.02, baud=115200)
    with ModbusSimulator(port, {1: own_addresses}, late_s=0.035, **trouble), closing(Bus([settings])) as bus:
        for _ in range(15):
            values = bus.poll(settings, 0)[0].values
            assert all(value in (None, int(name[1:])) for name, value in values.items())
        poll_until(bus, settings, lambda reading, _: not reading.faults)


class SlowWire:
    """A link whose units answer in order, but each reply after any number of further requests, or never."""

    line = Line(9600)

    def __init__(self, seed, refuses=lambda read: False):
        self.random, self.refuses = random.Random(seed), refuses
        self.waiting = deque()
        self.troubled = True

    def discard(self, **_):
        pass

    def write(self, request):
        read = Read(*REQUEST.unpack_from(request))
        data = read.address.to_bytes(2) * read.registers
        body = bytes([read.unit, read.function | 0x80, 2]) if self.refuses(read) else read.header + data
        if not self.troubled or self.random.random() > 0.15:
            self.waiting.append(seal(body))

    def arrivals(self, _):
        while self.waiting and (not self.troubled or self.random.random() < 0.55):
            yield self.waiting.popleft()


@pytest.mark.parametrize("registers", [1, 10])
@pytest.mark.parametrize("refuses_others", [False, True])
def test_no_order_of_late_and_lost_replies_fools_the_master(registers, refuses_others):
    for seed in range(40):
        wire = SlowWire(
            seed, lambda read: refuses_others and (read.function, read.registers) != (3, registers)
        )
        asker = Master(wire)
        for turn in range(100):
            wire.troubled = turn < 95
            reply = asker.read(Read(1 + turn % 2, 3, turn, registers), 1.0)
            assert reply == turn.to_bytes(2) * registers or (turn < 99 and isinstance(reply, str))


def test_a_whole_block_is_never_trimmed_and_is_asked_again_in_the_end(monkeypatch):
    asked, wire = [], SlowWire(0)
    wire.write, asker, read = asked.append, Master(wire), Read(1, 3, 2089, 10)
    for _ in range(3):
        assert asker.read(read, 1.0, whole=True) == "no_reply"
    later = master.time.monotonic() + 31
    monkeypatch.setattr(master.time, "monotonic", lambda: later)
    asker.read(read, 1.0, whole=True)
    assert asked == [each.request() for each in (read, read._replace(function=4), read)]


def test_a_reply_owed_to_an_earlier_run_is_not_taken(port, instrument):
    settings = instrument(block=[block(count=8, max_read=4)], timeout_s=5)
    with ModbusSimulator(port, {1: own_addresses}, late=1, late_s=0.1) as device:
        with closing(Link(str(port), Line(9600))) as earlier:
            earlier.write(Read(1, 3, 4, 4).request())
        with closing(Bus([settings])) as bus:
            assert list(bus.poll(settings, 0)[0].values.values()) == list(range(8))
    assert len(device.requests) == 4


def test_an_echo_that_looks_like_a_reply_is_not_one():
    read, wire = Read(1, 3, 1024, 2), SlowWire(0)
    wire.arrivals = lambda _: iter(
        [read.request()[:5], read.request()[5:] + b"\0", seal(read.header + b"real")]
    )
    assert Master(wire).read(read, 1.0) == b"real"


def test_dead_units_do_not_starve_the_rest_and_come_back(port, instrument):
    blocks = [block(name=f"u{unit}_", unit=unit) for unit in (1, 2, 3, 4)]
    settings = instrument(block=blocks, timeout_s=0.05, baud=115200)
    with ModbusSimulator(port, {4: own_addresses}) as device, closing(Bus([settings])) as bus:
        reading, problem = poll_until(bus, settings, lambda reading, _: len(reading.faults) == 900)
        assert (reading.values["u4_299"], reading.faults["u1_0"], problem) == (299, "no_reply", None)
        for _ in range(3):
            device.requests.clear()
            bus.poll(settings, 0)
            assert device.requests[0].unit == 4
            assert sum(read.unit != 4 for read in device.requests) <= 6
        device.units |= dict.fromkeys((1, 2, 3), own_addresses)
        poll_until(bus, settings, lambda reading, _: not reading.faults)


def test_a_read_that_is_met_with_silence_does_not_hide_the_units_others(port, instrument):
    settings = instrument(block=[block(count=2), block(name="y", address=9, count=None)], timeout_s=0.03)
    units = {1: lambda address, count: own_addresses(address, count) if address >= 9 else None}
    with ModbusSimulator(port, units), closing(Bus([settings])) as bus:
        reading, _ = poll_until(bus, settings, lambda reading, _: reading.values["y"])
    assert reading.values == {"x0": None, "x1": None, "y": 9}


def test_instruments_share_a_port_each_at_its_own_pace(port, instrument, serving):
    quick = instrument(id="quick", preset="renke-light", unit=2, poll_s=10)
    slow = instrument(id="slow", preset="xy-md02", poll_s=30, stop_bits=2)
    with ModbusSimulator(port, {1: own_addresses, 2: own_addresses}), serving(quick, slow) as host:
        wait_until(lambda: len(host.readings) >= 8)
    assert [name for name, _ in host.readings[:8]] == ["quick", "slow", "quick", "quick"] * 2
    assert host.readings[1][1].values == {"temperature": 0.1, "humidity": 0.2}
    assert set(host.problems) == {None}


def test_a_poll_that_nobody_answers_is_delivered_as_one_problem(port, instrument, serving):
    with ModbusSimulator(port, {}), serving(instrument(block=[block()], timeout_s=0.01, baud=115200)) as host:
        wait_until(lambda: len(host.problems) >= 2)
    assert list(host.readings[0][1].faults.values()) == ["no_reply"] * 300
    (problem,) = set(host.problems)
    assert "unit 1" in problem
    assert "wires A and B" in problem


def test_ports_that_cannot_be_used_say_why(port, tmp_path):
    (tmp_path / "plain").touch()
    with ModbusSimulator(port, {}), closing(Link(str(port), Line(9600))) as holder:
        holder.read(0)
        for name, why in (("port", "in use"), ("absent", "does not exist"), ("plain", "not a serial port")):
            with pytest.raises(PortError, match=why):
                Link(str(tmp_path / name), Line(9600)).read(0)
