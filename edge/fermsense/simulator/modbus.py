"""Modbus RTU units on one simulated bus."""

import random
import struct
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from fermsense.instruments.modbus.frames import EXCEPTION, MAX_REGISTERS, REQUEST, Read, crc, seal
from fermsense.simulator.terminal import Terminal

# Given an address and a count: the registers, signed or not; fewer if there are no more; None for silence.
Registers = Callable[[int, int], Sequence[int] | None]
_REQUEST_SIZE = REQUEST.size + 2


class ModbusSimulator(Terminal):
    """`noise` and `late` are the shares of replies that are disturbed, or held back for `late_s`."""

    def __init__(
        self,
        path: Path | str,
        units: Mapping[int, Registers],
        *,
        echo: bool = False,
        noise: float = 0.0,
        late: float = 0.0,
        late_s: float = 1.5,
        seed: int = 0,
    ) -> None:
        super().__init__(path)
        self.units = dict(units)
        self.echo, self.noise, self.late, self.late_s = echo, noise, late, late_s
        self.requests: deque[Read] = deque(maxlen=1000)
        self._random = random.Random(seed)

    def receive(self, pending: bytes) -> bytes:
        request = pending[:_REQUEST_SIZE]
        if len(request) < _REQUEST_SIZE:
            return pending
        if crc(request):
            return pending[1:]
        if self.echo:
            self.send(request)
        read = Read(*REQUEST.unpack_from(request))
        self.requests.append(read)
        if reply := self._reply(read):
            if self._random.random() < self.late:
                self.pause(self.late_s)
            self.send(self._disturbed(reply) if self._random.random() < self.noise else reply)
        return pending[_REQUEST_SIZE:]

    def _reply(self, read: Read) -> bytes | None:
        if read.unit not in self.units:
            return None
        if read.function not in (3, 4):
            return _exception(read, 1)
        if not 1 <= read.registers <= MAX_REGISTERS:
            return _exception(read, 3)
        registers = self.units[read.unit](read.address, read.registers)
        if registers is None:
            return None
        if len(registers) != read.registers:
            return _exception(read, 2)
        return seal(read.header + struct.pack(f">{read.registers}H", *(int(r) & 0xFFFF for r in registers)))

    def _disturbed(self, reply: bytes) -> bytes:
        """Stray bytes around it, a flipped bit, or cut short."""
        place, stray = self._random.randrange(len(reply)), self._random.randbytes(self._random.randint(1, 9))
        flipped = reply[:place] + bytes([reply[place] ^ 0x10]) + reply[place + 1 :]
        return self._random.choice([stray + reply, reply + stray, flipped, reply[:place]])


def _exception(read: Read, code: int) -> bytes:
    return seal(bytes((read.unit, read.function | EXCEPTION, code)))
