import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.instruments.modbus.frames import Read, crc, seal, take_reply

PUBLISHED = [
    (Read(1, 3, 0, 3), "01 03 00 00 00 03 05 CB", "01 03 06 00 DB FF 90 80 00 14 9F"),
    (Read(1, 3, 1, 1), "01 03 00 01 00 01 D5 CA", "01 03 02 FF 90 F9 D8"),
    (Read(1, 4, 1, 2), "01 04 00 01 00 02 20 0B", "01 04 04 01 31 02 22 2A CE"),
    (Read(1, 3, 0, 2), "01 03 00 00 00 02 C4 0B", "01 03 04 02 92 FF 9B 5A 3D"),
]


@pytest.mark.parametrize(("read", "request_hex", "reply_hex"), PUBLISHED)
def test_published_frames(read, request_hex, reply_hex):
    frame = bytes.fromhex(reply_hex)
    assert read.request() == bytes.fromhex(request_hex)
    assert take_reply(frame + b"more", {read.header}) == ((read.header, frame[3:-2]), b"more")


def test_an_exception():
    reply, _ = take_reply(bytes.fromhex("01 83 02 C0 F1"), set())
    assert reply.exception == 2


def test_no_flipped_bit_passes():
    read, _, reply_hex = PUBLISHED[0]
    frame = int(reply_hex.replace(" ", ""), 16)
    for bit in range(88):
        assert take_reply((frame ^ 1 << bit).to_bytes(11), {read.header}, ended=True)[0] is None


@given(st.binary(max_size=40), st.binary(min_size=8, max_size=8), st.integers(1, 20))
def test_a_reply_is_found_behind_noise_however_it_is_cut_up(noise, data, size):
    header = Read(7, 3, 0, 4).header
    stream, found, rest = noise + seal(header + data), [], b""
    for start in range(0, len(stream), size):
        reply, rest = take_reply(rest + stream[start : start + size], {header})
        found.append(reply)
    assert (header, data) in [*found, take_reply(rest, {header}, ended=True)[0]]


@given(st.lists(st.sampled_from([b"\1\3\xfa", b"\1\x83", b"\1\3\2"]) | st.binary(max_size=90)).map(b"".join))
def test_any_bytes_leave_a_bounded_rest(received):
    reply, rest = take_reply(received, {b"\1\3\xfa", b"\1\3\2"})
    assert len(rest) < 256 if reply is None else crc(seal(reply.header + reply.data)) == 0
