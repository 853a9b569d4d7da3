import msgspec
import pytest
from digi.xbee.models.mode import OperatingMode
from digi.xbee.packets.factory import build_frame
from hypothesis import given
from hypothesis import strategies as st

from fermsense.instruments.ncd import xbee
from fermsense.instruments.ncd.payload import SENSORS, parse_report
from fermsense.simulator.ncd import NcdSimulator
from tests.support.waiting import wait_until

ADDRESS, OTHER = "0013A2004261ACA3", "0013A200FFFFFFFF"
SENDER = f"90 {ADDRESS} FF FE C2"
FAULTY = bytes.fromhex(f"7E 00 19 {SENDER} 7F 00 04 03 FC E9 00 27 1E 00 00 00 00 59")
HEALTHY = bytes.fromhex(f"7E 00 19 {SENDER} 7F 00 06 03 FC EB 00 27 00 00 00 0C AD BA")
THERMOCOUPLE = bytes.fromhex(f"7E 00 19 {SENDER} 7F 01 02 03 E8 07 00 04 00 FF FF FD F3 A3")
THREE = bytes.fromhex(f"7E 00 21 {SENDER} 7F 02 06 03 E8 08 00 37 00 00000AFA 00000C36 00000D3E C7")


def report_in(frame, escaped=False):
    (content,), rest = xbee.take_frames(frame, escaped)
    assert (rest, xbee.encode(content, escaped)) == (b"", frame)
    return parse_report(content)


def test_published_frames():
    captured = report_in(FAULTY)
    assert (captured.address, captured.battery_v, captured.counter) == (ADDRESS, 3.28, 233)
    assert captured.outcomes() == {"": "sensor_fault"}
    assert captured.outcomes(heed_status=False) == {"": 0.0}
    assert report_in(HEALTHY).outcomes() == {"": 32.45}
    assert report_in(HEALTHY.replace(b"\x13", b"\x7d\x33"), escaped=True).outcomes() == {"": 32.45}
    assert report_in(THERMOCOUPLE).outcomes() == {"": -5.25}
    assert report_in(THREE).outcomes() == {"_1": 28.1, "_2": 31.26, "_3": 33.9}
    assert xbee.encode(xbee.signal_request(1)) == bytes.fromhex("7E 00 04 08 01 44 42 70")
    assert xbee.signal_dbm(bytes.fromhex("88 01 44 42 00 28"), 1) == -40


@pytest.mark.parametrize(
    "payload", [HEALTHY[15:24] + b"FLY\0", HEALTHY[15:24] + b"UPTHWRN", b"\x7a" + HEALTHY[16:28]]
)
def test_messages_are_not_readings(payload):
    assert parse_report(bytes.fromhex(SENDER) + payload) is None


@given(st.binary(max_size=100), st.booleans())
def test_digis_library_agrees(payload, escaped):
    content = bytes.fromhex(SENDER) + payload
    theirs = build_frame(bytearray(xbee.encode(content)), OperatingMode.API_MODE)
    assert bytes(theirs.output(escaped)) == xbee.encode(content, escaped)


@given(st.binary(max_size=30), st.binary(min_size=1, max_size=40), st.booleans(), st.integers(1, 9))
def test_a_frame_is_found_behind_a_false_start(noise, content, escaped, size):
    stream, found, rest = b"\x7e\x01" + noise + xbee.encode(content, escaped), [], b""
    for start in range(0, len(stream), size):
        frames, rest = xbee.take_frames(rest + stream[start : start + size], escaped)
        found += frames
    assert content in found + xbee.take_frames(rest, escaped, ended=True)[0]


@given(st.sampled_from([*SENSORS, 999]), st.integers(0, 255), st.binary(max_size=30))
def test_any_payload_gives_possible_values_or_faults(sensor_type, status, data):
    report = parse_report(HEALTHY[3:21] + sensor_type.to_bytes(2) + bytes([status]) + data)
    for quantity, outcome in zip(SENSORS.get(sensor_type, ()), report.outcomes().values(), strict=True):
        assert isinstance(outcome, str) or quantity.limits.low <= outcome <= quantity.limits.high


@pytest.mark.parametrize("escaped", [False, True])
def test_listening(port, instrument, serving, escaped, caplog):
    probes = [{"name": "deep", "address": "00:13:a2:00:42:61:ac:a3"}]
    settings = instrument(driver="ncd", probe=probes, escaped=escaped, offsets={"deep": -0.5})
    with NcdSimulator(port, escaped=escaped) as modem, serving(settings) as host:

        def heard(*report, **options):
            before = len(host.readings)
            modem.report(*report, **options)
            return wait_until(lambda: host.readings[before:])[0][1]

        wait_until(lambda: host.problems)
        first = heard(ADDRESS, [32.45], signal_dbm=-71)
        assert (first.values, first.battery_v, first.signal_dbm) == (
            {"deep": 31.95},
            {"deep": 3.28},
            {"deep": -71},
        )
        assert heard(ADDRESS, [32.45], repeat=True).repeats == ["deep"]
        modem.send(b"\x7e\x01\x00 noise")
        assert heard(ADDRESS, [32.45]).repeats == []
        assert heard(ADDRESS, [0], status=0x1E).faults == {"deep": "sensor_fault"}
        assert heard(ADDRESS, [55, 20], sensor_type=1).faults == {"deep": "wrong_type"}
        stranger = heard(OTHER, [20, 21], sensor_type=54)
        assert stranger.values == {f"{OTHER}_1": 20, f"{OTHER}_2": 21}
        assert f'address = "{OTHER}" and type = 54' in caplog.text

        modem.unplug()
        wait_until(lambda: host.problems[-1])
        modem.plug()
        wait_until(lambda: host.problems[-1] is None)
        assert heard(ADDRESS, [30]).values == {"deep": 29.5}
        host.skipped += 2000
        assert "No sensor has reported" in wait_until(lambda: host.problems[-1])


def test_a_signal_belongs_to_the_last_packet_only(port, instrument, serving):
    with NcdSimulator(port) as modem, serving(instrument(driver="ncd")) as host:
        wait_until(lambda: host.problems)
        modem.send(HEALTHY + THERMOCOUPLE)
        wait_until(lambda: len(host.readings) == 2)
    assert [bool(reading.signal_dbm) for _, reading in host.readings] == [False, True]


@pytest.mark.parametrize(
    ("probes", "why"),
    [
        ([{"name": "a", "address": "4261ACA3"}], "16 hex digits"),
        ([{"name": "a", "address": ADDRESS, "type": 2}], "is not one of"),
        ([{"name": name, "address": ADDRESS} for name in "ab"], "2 probes have the address"),
    ],
)
def test_bad_settings_say_why(instrument, probes, why):
    with pytest.raises(msgspec.ValidationError, match=why):
        instrument(driver="ncd", probe=probes)
