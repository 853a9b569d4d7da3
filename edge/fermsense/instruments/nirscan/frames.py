"""The NIRscan's UART frames, and the only commands that we ever send. No I/O."""

import struct
from enum import Enum
from typing import NamedTuple

START, END = b"ABCD", b"DCBA"
READ, WRITE = 0xC0, 0x40
FAILED, BUSY = 0x10, 0x20
MAX_DATA = 510
_PREFIX = struct.Struct("<4sIBBH")


class Operation(Enum):
    """Flags, command, group and bytes of data. Codes next to these erase the factory calibration."""

    VERSIONS = READ, 0x16, 0x02, 0
    SERIAL_NUMBER = READ, 0x33, 0x02, 0
    ALLOW_HIBERNATION = WRITE, 0x0E, 0x03, 1
    COUNT_CONFIGURATIONS = READ, 0x22, 0x02, 0
    GET_CONFIGURATION = READ, 0x23, 0x02, 0
    SET_CONFIGURATION = WRITE, 0x24, 0x02, 1
    SET_REPEATS = WRITE, 0x2E, 0x02, 2
    SET_GAIN = WRITE, 0x0C, 0x04, 2
    SCAN_TIME = READ, 0x37, 0x02, 0
    START_SCAN = WRITE, 0x18, 0x02, 1
    STATUS = READ, 0x03, 0x04, 0
    ERRORS = READ, 0x04, 0x04, 0
    CLEAR_ERRORS = WRITE, 0x05, 0x04, 0
    OPEN_FILE = READ, 0x2D, 0x00, 1
    NEXT_PART = READ, 0x2E, 0x00, 0

    @property
    def code(self) -> bytes:
        return bytes(self.value[1:3])

    def request(self, data: bytes = b"") -> bytes:
        flags, _, _, size = self.value
        if len(data) != size:
            raise ValueError(f"{self.name} takes {size} bytes, not {len(data)}")
        return Frame(flags, self.code, data).encode()


class Frame(NamedTuple):
    """In a reply that has failed, code and data are absent or meaningless."""

    flags: int
    code: bytes = b""
    data: bytes = b""

    @property
    def failed(self) -> bool:
        return bool(self.flags & (FAILED | BUSY))

    def encode(self) -> bytes:
        body = struct.pack("<BBH", self.flags, 0, len(self.code + self.data)) + self.code + self.data
        return START + struct.pack("<I", sum(body)) + body + END


def take_frame(received: bytes) -> tuple[Frame | None, bytes]:
    """The first intact frame, and the bytes still to look at. Both markers can occur in data."""
    start = -1
    while (start := received.find(START, start + 1)) >= 0:
        if len(received) < start + _PREFIX.size:
            return None, received[start:]
        _, checksum, flags, _, length = _PREFIX.unpack_from(received, start)
        if length > MAX_DATA + 2:
            continue
        end = start + _PREFIX.size + length
        if len(received) < end + len(END):
            return None, received[start:]
        if received.startswith(END, end) and sum(received[start + 8 : end]) == checksum:
            content = received[start + _PREFIX.size : end]
            return Frame(flags, content[:2], content[2:]), received[end + len(END) :]
    return None, received[1 - len(START) :]
