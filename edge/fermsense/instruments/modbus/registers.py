"""Which reads a block needs, and the numbers in their replies. No I/O."""

import struct
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from fermsense.instruments.modbus.frames import Read
from fermsense.instruments.modbus.settings import Block, Register

Span = tuple[int, int]


def plan_reads(unit: int, block: Block) -> list[Read]:
    """Few legal reads, in order of address. A channel's record is kept within one wherever it fits."""
    gap = (block.stride or 1) - 1 if block.read_gaps else 0
    places = [
        [(address, address + register.width) for address in block.addresses(register)]
        for register in block.registers().values()
    ]
    spans = [span for record in zip(*places, strict=True) for span in _join(record, gap, block.max_read)]
    joined = sorted(set(spans)) if block.whole else _join(spans, gap, block.max_read)
    return [Read(unit, block.function, start, end - start) for start, end in joined]


def _join(spans: Iterable[Span], gap: int, longest: int) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1][1] <= gap and end - joined[-1][0] <= longest:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


class Column:
    """One register of every channel of a block, such as all their battery voltages."""

    def __init__(self, register: Register, addresses: range, reads: Sequence[Read]) -> None:
        self.register = register
        self._swapped = register.width == 2 and register.word_order == "low_first"
        item = "I" if register.width == 2 else "H"
        padding = "xx" * (addresses.step - register.width)
        # For each read that holds some of them: its index, how many, and their layout in its reply.
        self._parts: list[tuple[int, int, struct.Struct]] = []
        for index, read in enumerate(reads):
            count = bisect_left(addresses, read.address + read.registers - register.width + 1)
            if count:
                layout = f">{2 * (addresses[0] - read.address)}x" + padding.join([item] * count)
                self._parts.append((index, count, struct.Struct(layout)))
                addresses = addresses[count:]

    def patterns(self, replies: Sequence[bytes | str]) -> list[int | str]:
        """Each channel's bits as an unsigned number, or the fault of the read that should have held them."""
        patterns: list[int | str] = []
        for index, count, layout in self._parts:
            reply = replies[index]
            if isinstance(reply, str):
                patterns += [reply] * count
            elif self._swapped:
                patterns += [bits >> 16 | (bits & 0xFFFF) << 16 for bits in layout.unpack_from(reply)]
            else:
                patterns += layout.unpack_from(reply)
        return patterns


def raw_number(register: Register, bits: int) -> float:
    sign = 1 << (16 * register.width - 1)
    match register.type:
        case "int16" | "int32":
            return (bits ^ sign) - sign
        case "sign_magnitude":
            return sign - bits if bits & sign else bits
        case "float32":
            return float(f"{struct.unpack('>f', bits.to_bytes(4))[0]:.7g}")
        case _:
            return bits


def scaled(register: Register, bits: int) -> float:
    """Rounded, so that 219 tenths are 21.9 and not 21.900000000000002."""
    return float(f"{raw_number(register, bits) * register.scale + register.offset:.12g}")
