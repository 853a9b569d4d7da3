"""XBee API frames. No I/O."""

import re

RECEIVED, AT_COMMAND, AT_RESPONSE = 0x90, 0x08, 0x88
_START = b"\x7e"
_LONGEST = 512
_SPECIAL = re.compile(rb"[\x7e\x7d\x11\x13]")
_ESCAPE = re.compile(rb"\x7d(.)", re.DOTALL)


def encode(content: bytes, escaped: bool = False) -> bytes:
    body = len(content).to_bytes(2) + content + bytes([0xFF - sum(content) % 256])
    return _START + (_SPECIAL.sub(lambda m: bytes([0x7D, m[0][0] ^ 0x20]), body) if escaped else body)


def take_frames(received: bytes, escaped: bool = False, *, ended: bool = False) -> tuple[list[bytes], bytes]:
    """The contents of the intact frames, and the bytes still to look at.

    A frame's start is waited for, unless the input has `ended`: then it was noise, and may hide real frames.
    """
    frames: list[bytes] = []
    position = 0
    while (start := received.find(_START, position)) >= 0:
        position = start + 1
        body, cut = received[position : position + 2 * (_LONGEST + 3)], b""
        if escaped:
            body, cut, _ = body.partition(_START)
            body = _ESCAPE.sub(lambda m: bytes([m[1][0] ^ 0x20]), body.removesuffix(b"\x7d"))
        length = int.from_bytes(body[:2])
        if length > _LONGEST:
            continue
        if len(body) < length + 3:
            if not (ended or cut):
                return frames, received[start:]
        elif length and sum(body[2 : length + 3]) % 256 == 0xFF:
            frames.append(body[2 : length + 2])
            position += length + 3
    return frames, b""


def signal_request(frame_id: int) -> bytes:
    """Asks for the strength of the last packet that the modem heard."""
    return bytes([AT_COMMAND, frame_id]) + b"DB"


def signal_dbm(content: bytes, frame_id: int) -> float | None:
    """The answer to `signal_request`, if this is it."""
    answered = content.startswith(bytes([AT_RESPONSE, frame_id]) + b"DB\0") and len(content) > 5
    return -float(content[-1]) if answered else None
