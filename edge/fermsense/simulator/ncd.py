"""An XBee modem that hears simulated NCD sensors."""

import struct
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fermsense.instruments.ncd import xbee
from fermsense.instruments.ncd.payload import HEADER, READING, VOLTS_PER_COUNT, layout
from fermsense.simulator.terminal import Terminal

_NODE, _FIRMWARE = 0, 6


class NcdSimulator(Terminal):
    def __init__(self, path: Path | str, *, escaped: bool = False) -> None:
        super().__init__(path)
        self._escaped = escaped
        self._counters: Counter[str] = Counter()
        self._signal_dbm = 0

    def report(
        self,
        address: str,
        values: Sequence[float],
        *,
        sensor_type: int = 39,
        status: int = 0,
        battery_v: float = 3.28,
        signal_dbm: int = -60,
        repeat: bool = False,
    ) -> None:
        """A sensor sends its values; with `repeat`, under the same counter as last time."""
        self._counters[address] += not repeat
        self._signal_dbm = signal_dbm
        battery, counter = round(battery_v / VOLTS_PER_COUNT), self._counters[address] % 256
        sender = (xbee.RECEIVED, bytes.fromhex(address), READING, _NODE, _FIRMWARE)
        header = HEADER.pack(*sender, battery, counter, sensor_type, status)
        data = struct.pack(layout(sensor_type), *(round(100 * value) for value in values))
        self.send(xbee.encode(header + data, self._escaped))

    def receive(self, pending: bytes) -> bytes:
        frames, rest = xbee.take_frames(pending, self._escaped)
        for content in frames:
            if len(content) > 1 and content == xbee.signal_request(content[1]):
                answer = bytes([xbee.AT_RESPONSE, *content[1:], 0, -self._signal_dbm])
                self.send(xbee.encode(answer, self._escaped))
        return rest
