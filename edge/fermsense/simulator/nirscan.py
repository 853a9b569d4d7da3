"""A simulated NIRscan Nano, with the factory's two configurations: 0 Column and 1 Hadamard."""

import struct
import time

import numpy as np

from fermsense.instruments.nirscan import scan_file
from fermsense.instruments.nirscan.frames import FAILED, MAX_DATA, Frame, Operation, take_frame
from fermsense.instruments.nirscan.scan_file import HEADER, MARK, SECTION, SECTIONED, Section
from fermsense.simulator.optics import SimulatedSpectrometer

_OPERATIONS = {(each.value[0], each.code, each.value[3]): each for each in Operation}
_SECTIONS = (Section(0, 6, 900, 1700, 228), Section(1, 6, 900, 1700, 228))
_COEFFICIENTS = (1798.784093450177, -0.9237307765282627, -0.00023688999403681364)
_FILE_SIZE, _SAMPLES, _FIRST_DARK, _DARK_SPACING = 3822, 237, 24, 25
_PEAK_PER_GAIN, _DARK_PER_GAIN, _FULL_SCALE = 7000, 25, 2**23 - 1


class NirscanSimulator(SimulatedSpectrometer):
    configuration = 0
    # What the next scans leave in the error status: its bits, then its details.
    errors = bytes(20)
    eeprom_writes = 0
    hibernates = True

    _gain = 64
    _index = 0
    _busy_until = 0.0
    _file = _unread = b""

    def receive(self, pending: bytes) -> bytes:
        request, rest = take_frame(pending)
        if request:
            operation = _OPERATIONS.get((request.flags, request.code, len(request.data)))
            data = self._answer(operation, request.data) if operation else None
            reply = Frame(request.flags | FAILED) if data is None else request._replace(data=data)
            self.send(reply.encode())
        return rest

    def _answer(self, operation: Operation, data: bytes) -> bytes | None:
        scanning = time.monotonic() < self._busy_until
        match operation:
            case Operation.ALLOW_HIBERNATION:
                self.hibernates = bool(data[0])
            case Operation.SET_CONFIGURATION if data[0] < len(_SECTIONS):
                self.configuration, self.eeprom_writes = data[0], self.eeprom_writes + 1
                return struct.pack("<I", _SECTIONS[data[0]].points)
            case Operation.SET_GAIN:
                self._gain = data[1]
            case Operation.START_SCAN if not scanning:
                self._file, self._busy_until = self._scan(), time.monotonic() + self.scan_s
            case Operation.OPEN_FILE:
                self._unread = self._file
                return struct.pack("<I", len(self._file))
            case Operation.NEXT_PART:
                part, self._unread = self._unread[:MAX_DATA], self._unread[MAX_DATA:]
                return part
            case _:
                return self._plain_answers(scanning).get(operation)
        return b""

    def _plain_answers(self, scanning: bool) -> dict[Operation, bytes]:
        return {
            Operation.VERSIONS: struct.pack("<7I", 0x020100, 0, 0, 0, 0, 0, 0),
            Operation.SERIAL_NUMBER: struct.pack("8s", self.serial.encode()),
            Operation.COUNT_CONFIGURATIONS: bytes([len(_SECTIONS)]),
            Operation.GET_CONFIGURATION: bytes([self.configuration]),
            Operation.SET_REPEATS: b"",
            Operation.SCAN_TIME: struct.pack("<I", round(1000 * self.scan_s)),
            Operation.STATUS: struct.pack("<I", 3 if scanning else 1),
            Operation.ERRORS: self.errors,
            Operation.CLEAR_ERRORS: b"",
        }

    def _scan(self) -> bytes:
        section = _SECTIONS[self.configuration]
        samples = np.full(_SAMPLES, float(_DARK_PER_GAIN))
        lit = np.arange(_SAMPLES) % _DARK_SPACING != _FIRST_DARK
        samples[lit] += _PEAK_PER_GAIN * self.light(scan_file.wavelengths_of(section, _COEFFICIENTS))
        counts = np.minimum(samples * self._gain, _FULL_SCALE).round().astype("<i4")
        self._index += 1
        conditions = (3072, 2927, 4500, min(round(3800 * self.brightness), 4095))
        sampling = (self.serial.encode(), _SAMPLES, _FIRST_DARK, _DARK_SPACING, self._gain)
        parts = dict.fromkeys(SECTIONED.blocks, MARK) | {
            0: MARK + struct.pack("<I", SECTIONED.blocks[0]) + SECTIONED.signature,
            SECTIONED.header: HEADER.pack(
                1, b"simulated", *conditions, self._index, *_COEFFICIENTS, *sampling
            ),
            scan_file.SECTION_COUNT_AT: b"\1",
            scan_file.SECTIONS_AT: SECTION.pack(*section),
            SECTIONED.samples: counts.tobytes(),
        }
        file = bytearray(_FILE_SIZE)
        for start, part in parts.items():
            file[start : start + len(part)] = part
        return bytes(file)
