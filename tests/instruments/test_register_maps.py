import struct

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.errors import InputError
from fermsense.instruments import drivers
from fermsense.instruments.channels import blank_reading
from fermsense.instruments.modbus.decoder import BlockDecoder
from fermsense.instruments.modbus.frames import Read
from fermsense.instruments.modbus.settings import Block, Register, presets


class Device:
    """Decodes polls of registers given by address, with no port."""

    def __init__(self, settings):
        self.decoders = [BlockDecoder(unit, block) for unit, block in settings.blocks()]
        self.reads = [read for decoder in self.decoders for read in decoder.reads]

    def poll(self, runs, now=0.0):
        memory = {start + n: word & 0xFFFF for start, words in runs.items() for n, word in enumerate(words)}
        reading = blank_reading()
        for decoder in self.decoders:
            wanted = (range(read.address, read.address + read.registers) for read in decoder.reads)
            replies = [b"".join(memory.get(address, 0).to_bytes(2) for address in each) for each in wanted]
            decoder.decode(replies, now, reading)
        return reading


def outcomes(reading):
    assert all(reading.values[name] is None for name in reading.faults)
    return list((reading.values | reading.faults).values())


def test_three_hundred_channels_take_three_legal_reads(instrument):
    block = {"name": "t", "unit": 1, "function": 3, "address": 0, "count": 300, "type": "int16", "scale": 0.1}
    settings = instrument(baud=9600, poll_s=60, block=[block | {"missing": [0x8000]}])
    device = Device(settings)
    assert settings.channels() == [f"t{n}" for n in range(300)]
    assert device.reads == [Read(1, 3, 0, 125), Read(1, 3, 125, 125), Read(1, 3, 250, 50)]
    assert outcomes(device.poll({0: range(300)})) == [n / 10 for n in range(300)]


def test_a_dead_probe_is_never_a_temperature(instrument):
    device = Device(instrument(block=[{"name": "t", "address": 0, "count": 7, "scale": 0.1}]))
    found = outcomes(device.poll({0: [-112, 0x8000, 0x7FFF, 850, -1270, 9990, 1279]}))
    assert found == [-11.2, "no_sensor", "no_sensor", "sentinel", "out_of_range", "out_of_range", "sentinel"]


@pytest.mark.parametrize(
    ("keys", "words", "expected"),
    [
        ({"name": "light"}, [850], 850),
        ({"name": "jacket", "quantity": "temperature"}, [85], "sentinel"),
        ({"name": "t", "reject": []}, [85], 85),
        ({"type": "uint16"}, [40000], 40000),
        ({"type": "sign_magnitude", "scale": 0.1}, [0x8070], -11.2),
        ({"type": "int32", "scale": 0.01}, [0xFFFF, 0xFDF3], -5.25),
        ({"type": "uint32", "word_order": "low_first"}, [0x0D40, 3], 200000),
        ({"type": "float32"}, [0x41AF, 0x3333], 21.9),
        ({"type": "float32"}, [0x7F80, 0], "out_of_range"),
        ({"type": "float32"}, [0x7FC0, 0], "out_of_range"),
        ({"type": "float32", "missing": [-999]}, [0xC479, 0xC000], "no_sensor"),
        ({"scale": 0.1, "offset": -40, "missing": [-1]}, [0xFFFF], "no_sensor"),
        ({"scale": 0.1, "offset": -40}, [619], 21.9),
        ({"zero_is_missing": True}, [0], "no_data"),
        ({"status": {"address": 1, "ignore": 1}}, [5, 1], 5),
        ({"status": {"address": 1, "ignore": 1}}, [5, 3], "sensor_fault"),
    ],
)
def test_types_and_checks(instrument, keys, words, expected):
    device = Device(instrument(block=[{"name": "x", "address": 0} | keys]))
    assert outcomes(device.poll({0: words})) == [expected]


def test_monnit_records_zeros_ages_and_repeats(instrument):
    settings = instrument(preset="monnit", count=18)
    device = Device(settings)
    assert (str(settings.line()), device.reads) == ("19200 baud 8N1", [(95, 3, 1000, 119), (95, 3, 1119, 7)])

    def poll(age, now):
        return device.poll({1000: [age, 271, 0, 0, 0, 301, -71], 1014: [9, 0, 0, 0, 0, 301, -71]}, now)

    first = poll(42, now=0)
    assert outcomes(first)[:3] == [27.1, "no_data", 0.0]
    assert (first.age_s["t0"], first.battery_v["t0"], first.signal_dbm["t0"]) == (42, 3.01, -71)
    assert first.repeats == []
    assert poll(101, now=60).repeats == ["t0"]
    assert poll(101, now=660).repeats == [], "the same temperature, heard anew"
    assert poll(2000, now=2560).faults["t0"] == "stale"


def test_the_other_monnit_edition_ages_by_its_stamp(instrument):
    device = Device(instrument(preset="monnit-100", count=1))

    def poll(stamp, now):
        return device.poll({1000: [1, stamp, 271, 0, 0, 0, 301, -71]}, now)

    assert poll(5, now=0).values == {"t0": 27.1}
    assert poll(5, now=900).repeats == ["t0"]
    assert poll(5, now=1900).faults == {"t0": "stale"}
    assert poll(6, now=1960).age_s == {"t0": 0}


def hamilton(unit, value, status=0, low=0, high=14):
    return struct.unpack("<10H", struct.pack("<IfIff", unit, value, status, low, high))


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (hamilton(0x1000, 7.02), 7.02),
        (hamilton(0x1000, 7.02, status=0x0C), 7.02),
        (hamilton(0x1000, 7.02, status=0x10), "sensor_fault"),
        (hamilton(0x1000, 7.02, status=0x01), "sensor_fault"),
        (hamilton(0x1000, -999), "out_of_range"),
        (hamilton(0x200000, 7.02), "wrong_unit"),
    ],
)
def test_hamilton(instrument, block, expected):
    settings = instrument(preset="hamilton-ph")
    device = Device(settings)
    documented = struct.unpack(">10H", bytes.fromhex("0004 0000 DDE1 41C2 0000 0000 0000 C1A0 0000 4302"))
    reading = device.poll({2089: block, 2409: documented})
    assert str(settings.line()) == "19200 baud 8N2"
    assert [read.request().hex() for read in device.reads] == ["01030829000a1665", "01030969000a164d"]
    assert outcomes(reading) == [expected, pytest.approx(24.35834, abs=1e-4)]
    assert reading.warnings == ({"ph": "status 0x0C"} if block[4] == 0x0C else {})


@pytest.mark.parametrize(
    ("preset", "runs", "expected"),
    [
        ("r4dcb08", {0: [219, -112, 0x8000, 850]}, [21.9, -11.2, "no_sensor", "sentinel", *["no_data"] * 4]),
        ("xy-md02", {1: [0xFF33, 0x222]}, [-20.5, 54.6]),
        ("renke-light-air", {0: [0x292, 0xFF9B], 6: [850]}, [850, 65.8, -10.1]),
        ("renke-light-200k", {2: [2, 0]}, [131072]),
        ("hamilton-oxygen", {2089: hamilton(0x20, 85, high=300), 2409: hamilton(4, 85, high=130)}, [85, 85]),
    ],
)
def test_presets(instrument, preset, runs, expected):
    assert outcomes(Device(instrument(preset=preset)).poll(runs)) == expected


def test_a_failed_read_faults_only_its_own_channels():
    decoder = BlockDecoder(1, Block(name="x", address=0, count=4, max_read=2, battery=Register(address=90)))
    reading = blank_reading()
    decoder.decode([b"\0\1\0\2", b"\0\3\0\4", "no_reply", b"\0\3\0\3"], 0, reading)
    assert outcomes(reading) == ["no_reply", "no_reply", 3, 4]


@given(
    count=st.integers(1, 70),
    stride=st.integers(2, 9),
    battery_at=st.integers(0, 300),
    battery_stride=st.integers(1, 9),
    max_read=st.integers(2, 125),
    read_gaps=st.booleans(),
)
def test_every_channel_gets_its_own_registers(count, stride, battery_at, battery_stride, max_read, read_gaps):
    battery = Register(address=battery_at, stride=battery_stride)
    keys = {"count": count, "stride": stride, "max_read": max_read, "read_gaps": read_gaps}
    block = Block(name="x", address=100, type="uint32", battery=battery, **keys)
    decoder, reading = BlockDecoder(1, block), blank_reading()
    asked = [range(read.address, read.address + read.registers) for read in decoder.reads]
    decoder.decode([b"".join(address.to_bytes(2) for address in each) for each in asked], 0, reading)
    starts = range(100, 100 + count * stride, stride)
    assert outcomes(reading) == [start << 16 | start + 1 for start in starts]
    assert list(reading.battery_v.values()) == list(block.addresses(battery))
    assert max(map(len, asked)) <= max_read
    needed = {*starts, *(start + 1 for start in starts), *block.addresses(battery)}
    assert read_gaps or {address for each in asked for address in each} == needed


@given(st.sampled_from(sorted(presets())), st.randoms(use_true_random=False))
def test_any_registers_give_finite_values_or_faults(preset, random):
    for block in presets()[preset].block:
        decoder, reading = BlockDecoder(1, block), blank_reading()
        decoder.decode([random.randbytes(2 * read.registers) for read in decoder.reads], 0, reading)
        assert list(reading.values) == block.channels()
        assert msgspec.json.encode(reading).count(b"null") == len(reading.faults)


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({}, "describe the registers"),
        ({"preset": "monit"}, "choose from monnit"),
        ({"preset": "r4dcb08", "count": 9}, "has 8 channels"),
        ({"preset": "r4dcb08", "offsets": {"t8": 1}}, "not a channel. Did you mean"),
        ({"preset": "r4dcb08", "block": [{"name": "t1", "address": 9}]}, "two channels are named 't1'"),
        ({"block": [{"name": "t", "address": 65535, "count": 2}]}, "beyond address 65535"),
        ({"block": [{"name": "t", "address": 0, "scale": 0}]}, "scale cannot be 0"),
        ({"block": [{"name": "t", "address": 0, "type": "int32", "stride": 1}]}, "at least 2"),
        ({"block": [{"name": "t", "address": 0, "missing": [80000]}]}, "does not fit int16"),
        ({"block": [{"name": "t", "address": 0, "low": 300}]}, "must be below high"),
        ({"block": [{"name": "t", "address": 0, "function": 6}]}, "function"),
    ],
)
def test_bad_settings_say_why(instrument, keys, why):
    with pytest.raises(msgspec.ValidationError, match=why):
        instrument(**keys)


def test_only_modbus_devices_share_a_port_under_any_name(instrument, port):
    alias = port.with_name("alias")
    alias.symlink_to(port)
    first, second = instrument(preset="r4dcb08"), instrument(preset="xy-md02", port=str(alias))
    assert drivers.probe_ports([first, second, instrument(driver="nirone", port="other")]) == [
        [first, second]
    ]
    with pytest.raises(InputError, match="only Modbus devices can share"):
        drivers.by_port([first, instrument(driver="ncd")])
