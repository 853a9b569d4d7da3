"""What arrives on a serial line. Most inputs are damaged first and get their checksum afterwards."""

import itertools
import math
import random
import struct
from contextlib import contextmanager

import numpy as np

from fermsense.instruments import nirone
from fermsense.instruments.channels import blank_reading
from fermsense.instruments.link import Line
from fermsense.instruments.modbus.decoder import BlockDecoder
from fermsense.instruments.modbus.frames import seal
from fermsense.instruments.modbus.master import Master
from fermsense.instruments.modbus.settings import ModbusSettings, presets
from fermsense.instruments.ncd import payload, xbee
from fermsense.instruments.ncd.listener import Listener
from fermsense.instruments.ncd.settings import NcdSettings, Probe
from fermsense.instruments.nirscan.device import NirscanSettings
from fermsense.instruments.nirscan.frames import MAX_DATA, Frame, Operation, take_frame
from fermsense.instruments.nirscan.scan_file import SECTIONED, decode_scan
from fermsense.simulator.nirone import NironeSimulator
from fermsense.simulator.nirscan import NirscanSimulator
from tests.fuzz.files import FORMATS
from tests.fuzz.mutation import NUMERALS, damaged

_ADDRESS = "0013A2004261ACA3"


class Wire:
    """Stands in for a `Link`, since a real port would spend its time waiting."""

    path, line = "wire", Line(115_200)

    def __init__(self, pieces=(), write=len):
        self.pieces, self.write = list(pieces), write

    def read(self, _timeout_s):
        return self.pieces.pop(0) if self.pieces else b""

    def arrivals(self, _timeout_s):
        while self.pieces:
            yield self.pieces.pop(0)

    def discard(self, *_, **__):
        return 0


def _in_pieces(frame, rng):
    """As a line delivers it: sometimes damaged or after noise, and cut anywhere."""
    data = damaged(frame, rng) if rng.random() < 0.25 else frame
    data = damaged(frame[:8], rng) + data if rng.random() < 0.25 else data
    cut = rng.randrange(len(data) + 1)
    return [piece for piece in (data[:cut], data[cut:]) if piece]


def _assert_finite(reading):
    parts = (reading.values, reading.battery_v, reading.signal_dbm, reading.age_s)
    assert all(value is None or math.isfinite(value) for part in parts for value in part.values()), reading
    assert all(name in reading.faults for name, value in reading.values.items() if value is None), reading


@contextmanager
def modbus(_folder):
    decoders = []
    for name, preset in presets().items():
        count = 2 if any(block.count for block in preset.block) else None
        settings = ModbusSettings(id="bus", port="wire", preset=name, count=count)
        decoders += [BlockDecoder(unit, block) for unit, block in settings.blocks()]

    def reply(read, rng):
        body = read.header + rng.choice((rng.randbytes, lambda size: b"\0\xd7" * (size // 2)))(read.header[2])
        if rng.random() < 0.05:
            body = bytes([read.unit, read.function | 0x80, rng.randrange(13)])
        echo = read.request() * (rng.random() < 0.1)
        return _in_pieces(echo + seal(damaged(body, rng)), rng)

    def make(rng):
        index = rng.randrange(len(decoders))
        return index, rng.uniform(0, 1e4), [reply(read, rng) for read in decoders[index].reads]

    def parse(given):
        index, now, arrivals = given
        decoder, reading = decoders[index], blank_reading()
        replies = [
            Master(Wire(each)).read(read, 1) for read, each in zip(decoder.reads, arrivals, strict=True)
        ]
        decoder.decode(replies, now, reading)
        _assert_finite(reading)
        return any(isinstance(each, bytes) for each in replies)

    yield make, parse


@contextmanager
def ncd(_folder):
    probes = [Probe(name="top", address=_ADDRESS)]
    listeners = [
        Listener(NcdSettings(id="modem", port="wire", probe=probes, escaped=escaped), repr)
        for escaped in (False, True)
    ]
    contents = [bytes([xbee.AT_RESPONSE, 1]) + b"DB\0\x3c"]
    for kind, quantities in payload.SENSORS.items():
        header = payload.HEADER.pack(
            xbee.RECEIVED, bytes.fromhex(_ADDRESS), payload.READING, 0, 6, 999, 1, kind, 0
        )
        contents.append(header + struct.pack(payload.layout(kind), *[700] * len(quantities)))

    def make(rng):
        escaped = rng.random() < 0.5
        return escaped, _in_pieces(xbee.encode(damaged(rng.choice(contents), rng), escaped), rng)

    def parse(given):
        escaped, pieces = given
        listener = listeners[escaped]
        listener._link = Wire(pieces)
        readings = [reading for _ in range(len(pieces) + 1) for reading in listener.listen()]
        readings += listener.release()
        for reading in readings:
            _assert_finite(reading)
        assert not listener._received
        return readings

    yield make, parse


@contextmanager
def nirscan_frames(_folder):
    def make(rng):
        content = damaged(
            rng.choice(codes) + rng.choice((b"", b"\1\0\0\0", b"ABCD\0DCBA", bytes(MAX_DATA))), rng
        )
        return _in_pieces(Frame(rng.randrange(256), content[:2], content[2:]).encode(), rng)

    def parse(pieces):
        received, frames = b"", []
        for piece in pieces:
            frame, received = take_frame(received + piece)
            frames += [frame] if frame else []
        assert all(frame.encode()[10:] in b"".join(pieces) for frame in frames)
        return frames

    codes = [operation.code for operation in Operation]
    yield make, parse


@contextmanager
def nirscan_scans(_folder):
    seed = (FORMATS / "nirscan" / "column_scan.bin").read_bytes()

    def parse(data):
        scan = decode_scan(data)
        assert np.isfinite(scan.intensities).all()
        assert (np.diff(scan.wavelengths) > 0).all()
        return True

    yield lambda rng: damaged(seed, rng, SECTIONED.samples + 20), parse


@contextmanager
def nirone_lines(_folder):
    def make(rng):
        if rng.random() < 0.3:
            return damaged(struct.pack("<4f", 900, 1e4, 3e4, 65_535), rng)
        line = f"{rng.choice(('Temperature: ', 'Points:', ''))}{rng.choice(('31.5', '1.95e+03', *NUMERALS))}"
        return damaged(line.encode(), rng).decode("ascii", "replace")

    def parse(given):
        values = nirone.decode_spectrum(given, 4) if isinstance(given, bytes) else [nirone.number_of(given)]
        assert all(map(math.isfinite, values))
        return True

    yield make, parse


def _conversations(settings, simulator, replies, spoil):
    """A whole measurement by the real driver, in which one of the simulator's replies is spoilt."""

    def parse(given):
        turn, rng = given[0], random.Random(given[1])
        device, instrument, turns = settings.open(), simulator("unplugged"), itertools.count()
        instrument.scan_s = 0.0
        device._link = wire = Wire(write=instrument.receive)
        device._pause = float
        wire.discard = lambda *_, **__: wire.pieces.clear()
        instrument.send = lambda data: wire.pieces.append(spoil(data, rng) if next(turns) == turn else data)
        measurement = device.measure(1)
        assert np.isfinite(measurement.counts).all()
        assert (np.diff(measurement.wavelengths) > 0).all()
        return True

    return lambda rng: (rng.randrange(replies), rng.random()), parse


@contextmanager
def nirscan_conversations(_folder):
    def spoil(data, rng):
        frame, _ = take_frame(data)
        return frame._replace(data=damaged(frame.data, rng)).encode()

    yield _conversations(NirscanSettings(id="nir", port="wire", timeout_s=0.01), NirscanSimulator, 15, spoil)


@contextmanager
def nirone_conversations(_folder):
    def spoil(data, rng):
        numbered = f"Label: {rng.choice(NUMERALS)}\r\n".encode()
        return numbered if rng.random() < 0.5 else damaged(data.removesuffix(b"\n"), rng) + b"\n"

    settings = nirone.NironeSettings(id="nir", port="wire", points=10, timeout_s=0.01)
    yield _conversations(settings, NironeSimulator, 26, spoil)
