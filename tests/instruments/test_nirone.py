from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.errors import InstrumentError
from fermsense.instruments.nirone import COMMANDS, decode_spectrum, number_of
from fermsense.simulator.nirone import NironeSimulator


@pytest.fixture
def simulator(port):
    with NironeSimulator(port) as simulator:
        yield simulator


@pytest.fixture
def measure(instrument, simulator):
    def measure(dark=False, **keys):
        with closing(instrument(driver="nirone", **{"settle_s": 0, "points": 50} | keys).open()) as device:
            return device.measure(1, dark=dark)

    return measure


def test_replies():
    assert list(decode_spectrum(bytes.fromhex("00007A44 00E64046 00000A41"), 3)) == [1000, 12345.5, 8.625]
    assert [number_of(line) for line in ("h3 label: 1550.0", "x:1.95e+03 nm", "-4")] == [1550, 1950, -4]


@given(st.text(max_size=20), st.binary(min_size=7, max_size=9))
def test_any_reply_gives_finite_numbers_or_an_error(line, data):
    with suppress(InstrumentError):
        assert np.isfinite(number_of(line))
    with suppress(InstrumentError):
        assert np.isfinite(decode_spectrum(data, 2)).all()


def test_no_command_changes_what_the_sensor_has_saved():
    assert not any(COMMANDS.fullmatch(command) for command in ("P1", "PS", "LM0", "XM\rP1"))


def test_dark_and_light(simulator, measure):
    dark, light = measure(dark=True), measure(points=512, lamp_percent=50)
    assert dark.counts == pytest.approx(900, abs=10)
    assert light.wavelengths[[0, 511]].tolist() == [1550, 1950]
    assert light.counts.max() == pytest.approx(15_900, rel=0.01)
    assert (light.saturated, light.temperature_c, simulator.lamp_percent) == (False, 31.5, 0)
    assert measure(saturation=20_000).saturated


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda data: data + b"\n", "201 bytes"),
        (lambda data: data[:-1], "199 bytes"),
        (lambda data: b"\xff" * len(data), "not numbers"),
        (lambda data: np.random.default_rng().bytes(len(data)), "differently each time"),
    ],
)
def test_a_spoilt_spectrum_is_refused_and_the_lamp_goes_off(simulator, measure, spoil, why):
    send = simulator.send
    simulator.send = lambda data: send(spoil(data) if len(data) == 200 else data)
    with pytest.raises(InstrumentError, match=why):
        measure(timeout_s=0.3)
    assert simulator.lamp_percent == 0


def test_one_flipped_bit_is_outvoted(simulator, measure):
    clean, send, damage = measure(), simulator.send, iter([1])
    simulator.send = lambda data: send(
        b"\0\0\0\0" + data[4:] if len(data) == 200 and next(damage, 0) else data
    )
    assert measure().counts == pytest.approx(clean.counts, rel=2e-3)


def test_a_lamp_left_on_goes_off_at_the_next_contact(simulator, instrument):
    simulator.lamp_percent = 100
    with closing(instrument(driver="nirone").open()) as device:
        assert device.identify().serial == "SIM0001"
    assert simulator.lamp_percent == 0
