import struct
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.errors import InputError, InstrumentError
from fermsense.instruments.nirscan.frames import Frame, Operation, take_frame
from fermsense.instruments.nirscan.scan_file import PLAIN, decode_scan
from fermsense.simulator.nirscan import NirscanSimulator

# The first 342 bytes of a scan, captured from an instrument's UART.
CAPTURED = bytes.fromhex("""
74 70 6C 00 A0 00 00 00 53 28 75 63 23 63 63 63 63 63 63 63 6A 6A 76 76 75 24 28 66 23 66 23 29
63 23 76 63 63 63 29 00 14 00 00 00 03 00 00 00 03 00 00 00 08 00 00 00 01 00 00 00 4C 65 61 66
5F 77 61 74 65 72 00 00 00 00 00 00 00 00 00 00 0F 03 1F 02 07 04 2F 00 0C 6F 0B 51 1D E9 0E 03
00 60 00 80 8A 85 17 4D E9 02 C0 56 91 57 CB FE C3 97 3F 56 37 2D 77 DD 2E 0D BF 12 B6 64 E9 22
1B 9C 40 1E EC 6F D8 33 8F ED BF C6 FF E4 8D B5 0C 2F BF 36 34 36 30 30 39 30 00 ED 00 18 19 40
74 70 6C 00 52 00 00 00 53 28 63 76 63 23 63 23 76 63 29 00 08 00 00 00 28 00 00 00 02 25 00 36
34 36 30 30 39 30 00 4C 65 61 66 5F 77 61 74 65 72 00 01 00 00 00 00 00 80 00 00 07 37 EA 01 00
00 00 00 00 00 00 00 C0 A4 88 07 00 00 00 00 06 00 01 74 70 6C 00 49 00 00 00 53 28 63 63 76 76
76 76 29 23 00 05 00 00 00 00 06 84 03 A4 06 E4 00 00 00 00 00 36 34 36 30 30 39 30 00 48 61 64
61 6D 61 72 64 20 31 00 40 03 20 40 41 03 20 1F 00 00 00 11 5F 02 00 78 43 03 20 74 70 6C 00 8F
0D 00 00 69 23 00 60 03 00 00 CF 05 00 00 85 06 00 00 3D 06 00 00
""")
SCAN = CAPTURED.ljust(3822, b"\0")


def framed(middle):
    return bytes.fromhex(f"41424344 {middle} 44434241")


def patched(data, changes):
    data = bytearray(data)
    for start, part in changes.items():
        data[start : start + len(part)] = part
    return bytes(data)


@pytest.mark.parametrize(
    ("operation", "data", "middle"),
    [
        (Operation.VERSIONS, b"", "DA000000 C0 00 0200 16 02"),
        (Operation.SERIAL_NUMBER, b"", "F7000000 C0 00 0200 33 02"),
        (Operation.ALLOW_HIBERNATION, b"\0", "54000000 40 00 0300 0E 03 00"),
        (Operation.SET_CONFIGURATION, b"\0", "69000000 40 00 0300 24 02 00"),
        (Operation.SET_REPEATS, b"\6\0", "7A000000 40 00 0400 2E 02 0600"),
        (Operation.SET_GAIN, b"\1\x10", "65000000 40 00 0400 0C 04 0110"),
        (Operation.SCAN_TIME, b"", "FB000000 C0 00 0200 37 02"),
        (Operation.START_SCAN, b"\0", "5D000000 40 00 0300 18 02 00"),
        (Operation.STATUS, b"", "C9000000 C0 00 0200 03 04"),
        (Operation.OPEN_FILE, b"\0", "F0000000 C0 00 0300 2D 00 00"),
        (Operation.NEXT_PART, b"", "F0000000 C0 00 0200 2E 00"),
    ],
)
def test_requests(operation, data, middle):
    assert operation.request(data) == framed(middle)


def test_captured_replies():
    time, _ = take_frame(framed("B8010000 C0 00 0600 37 02 B1080000"))
    assert (time.failed, time.code, time.data) == (False, Operation.SCAN_TIME.code, struct.pack("<I", 2225))
    assert take_frame(framed("D0000000 D0 00 0000"))[0].failed
    assert take_frame(framed("10000000 10 00 0000"))[0].failed
    assert take_frame(framed("B9010000 C0 00 0600 37 02 B1080000"))[0] is None


def test_no_command_can_touch_the_factory_calibration():
    dangerous = {(2, command) for command in (0x21, 0x27, 0x29, 0x30, 0x32, 0x36)} | {
        (0, 0x2F),
        (4, 10),
        (4, 11),
    }
    assert dangerous.isdisjoint((each.code[1], each.code[0]) for each in Operation)


@given(st.binary(max_size=30), st.lists(st.sampled_from([b"ABCD", b"DCBA", b"\0"])), st.integers(1, 40))
def test_a_frame_with_markers_inside_is_found_however_it_is_cut_up(noise, data, size):
    frame = Frame(0xC0, b"\x2e\0", b"".join(data)[:510])
    stream, found, rest = noise + frame.encode(), None, b""
    for start in range(0, len(stream), size):
        found, rest = take_frame(rest + stream[start : start + size])
    assert (found, rest) == (frame, b"")


def test_the_captured_header():
    scan = decode_scan(SCAN)
    assert (scan.name, scan.serial, scan.gain) == ("Leaf_water", "6460090", 64)
    assert (scan.temperature_c, scan.detector_c, scan.humidity) == (30.72, 29.27, 75.05)
    assert scan.wavelengths[[0, 1, 227]] == pytest.approx([901.017559, 904.931509, 1700.640333], abs=1e-6)
    assert list(scan.intensities[:3]) == [1487, 1669, 1597]


def test_a_real_scan_gives_what_tis_library_does(shared):
    scan = decode_scan((shared / "formats/nirscan/column_scan.bin").read_bytes())
    expected = [901.629019, 905.541187, 909.449148, 1701.387509]
    assert scan.wavelengths[[0, 1, 2, 227]] == pytest.approx(expected, abs=1e-6)
    assert (list(scan.intensities[:3]), scan.saturated) == ([18693, 20787, 22799], False)


def test_the_plain_layout_and_several_sections():
    parts = {0: b"tpl\0", 8: PLAIN.signature, 81: SCAN[56:160], 245: SCAN[330:342]}
    plain = decode_scan(patched(bytes(3701), parts | {236: struct.pack("<HHBH", 900, 1700, 6, 228)}))
    assert np.array_equal(plain.wavelengths, decode_scan(SCAN).wavelengths)
    assert np.array_equal(plain.intensities, decode_scan(SCAN).intensities)
    sections = struct.pack("<BBHHHHBBHHHH", 0, 6, 1400, 1700, 128, 0, 0, 7, 900, 1300, 100, 0)
    scan = decode_scan(patched(SCAN, {241: b"\2", 265: sections}))
    assert (np.diff(scan.wavelengths) > 0).all()
    assert (scan.wavelengths[100], scan.intensities[100]) == (pytest.approx(1400, abs=2), 1487)


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (patched(SCAN, {265: b"\1"}), "Hadamard scan"),
        (SCAN[:2000], "2000 bytes"),
        (patched(SCAN, {155: b"\xec"}), "do not make 228 points"),
        (patched(SCAN, {159: b"\0"}), "gain"),
        (b"sample,900\n", "not a NIRscan scan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_scans_say_why(data, why):
    with pytest.raises(InputError, match=why):
        decode_scan(data)


@given(st.dictionaries(st.integers(120, 160) | st.integers(238, 280), st.binary(min_size=1, max_size=8)))
def test_any_damage_gives_an_error_or_a_sound_spectrum(changes):
    with suppress(InputError):
        scan = decode_scan(patched(SCAN, changes))
        assert (np.diff(scan.wavelengths) > 0).all()
        assert np.isfinite([scan.wavelengths, scan.intensities]).all()


@pytest.fixture
def simulator(port):
    with NirscanSimulator(port) as simulator:
        yield simulator


@pytest.fixture
def measure(instrument, simulator):
    def measure(repeats=1, **keys):
        with closing(instrument(driver="nirscan", **keys).open()) as device:
            return device.measure(repeats)

    return measure


def test_counts_are_at_unit_gain(measure):
    assert measure(gain=4).counts == pytest.approx(measure().counts, rel=2e-3)


def test_a_column_configuration_is_chosen_once_and_sleep_is_forbidden(simulator, measure):
    simulator.configuration = 1
    with pytest.raises(InstrumentError, match="Choose a Column"):
        measure(configuration=1)
    with pytest.raises(InstrumentError, match="0 to 1, but not 5"):
        measure(configuration=5)
    assert measure(2).counts.shape == measure(2).counts.shape == (2, 228)
    assert (simulator.eeprom_writes, simulator.hibernates) == (1, False)


def test_a_damaged_part_restarts_the_file(simulator, measure):
    clean, send, damage = measure(), simulator.send, iter([0, 0, 1])
    simulator.send = lambda data: send(
        data[:99] + data[100:] if len(data) > 500 and next(damage, 0) else data
    )
    assert measure(timeout_s=0.3).counts == pytest.approx(clean.counts, rel=2e-3)


def test_the_instruments_errors_refuse_the_scan(simulator, measure):
    simulator.errors = struct.pack("<IB", 1 << 4, 0)
    measure()
    simulator.errors = struct.pack("<IB", 1, 4)
    with pytest.raises(InstrumentError, match="lamp driver"):
        measure()


def test_the_previous_scan_is_not_taken_for_a_new_one(simulator, measure):
    simulator._scan = lambda: SCAN
    with pytest.raises(InstrumentError, match="previous scan"):
        measure(2)
