"""Modbus RTU frames for functions 3 and 4. No I/O."""

import re
import struct
from collections.abc import Container
from typing import NamedTuple

MAX_REGISTERS = 125
EXCEPTION = 0x80
REQUEST = struct.Struct(">BBHH")
# A unit, then a read function and its byte count, or its exception and the code.
_HEADER = re.compile(rb"(?=.[\x03\x04\x83\x84].)", re.DOTALL)


def _crc_of_byte(value: int) -> int:
    for _ in range(8):
        value = (value >> 1) ^ 0xA001 if value & 1 else value >> 1
    return value


_CRC_TABLE = [_crc_of_byte(value) for value in range(256)]


def crc(data: bytes) -> int:
    """Zero for a whole frame that is intact."""
    value, table = 0xFFFF, _CRC_TABLE
    for byte in data:
        value = (value >> 8) ^ table[(value ^ byte) & 0xFF]
    return value


def seal(body: bytes) -> bytes:
    return body + crc(body).to_bytes(2, "little")


class Read(NamedTuple):
    unit: int
    function: int
    address: int
    registers: int

    def request(self) -> bytes:
        return seal(REQUEST.pack(*self))

    @property
    def header(self) -> bytes:
        """How its reply begins, which is all that ties a reply to a request."""
        return bytes((self.unit, self.function, 2 * self.registers))


class Reply(NamedTuple):
    header: bytes
    data: bytes

    @property
    def exception(self) -> int | None:
        return self.header[2] if self.header[1] & EXCEPTION else None


def take_reply(
    received: bytes, expected: Container[bytes], *, ended: bool = False
) -> tuple[Reply | None, bytes]:
    """The first intact reply that is an exception or has an expected header, and the bytes still to look at.

    Noise is passed over. The start of a reply is waited for, unless the input has `ended`.
    """
    for match in _HEADER.finditer(received):
        start = match.start()
        header = received[start : start + 3]
        if header[1] & EXCEPTION:
            end = start + 5
        elif header in expected:
            end = start + 5 + header[2]
        else:
            continue
        if end > len(received):
            if not ended:
                return None, received[start:]
        elif crc(received[start:end]) == 0:
            return Reply(header, received[start + 3 : end - 2]), received[end:]
    return None, received[-2:]
