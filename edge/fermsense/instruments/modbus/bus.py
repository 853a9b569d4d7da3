"""Polls the instruments on one RS-485 port, each at its own interval."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from fermsense.instruments.channels import blank_reading, calibrate
from fermsense.instruments.driver import Host
from fermsense.instruments.faults import ADVICE
from fermsense.instruments.link import Link, PortError
from fermsense.instruments.modbus.decoder import BlockDecoder
from fermsense.instruments.modbus.frames import Read
from fermsense.instruments.modbus.master import Master
from fermsense.instruments.modbus.settings import ModbusSettings
from fermsense.reading import Reading

_WORTH_RETRYING = ("no_reply", "garbled")
# Reads that keep timing out rest this many times as long as they hold up the others, up to a limit.
_REST_RATIO, _LONGEST_REST_S = 4, 120.0


class _Rest(NamedTuple):
    """A read that went unanswered: when it was last tried, when it may be again, and its fault until then."""

    tried: float
    until: float
    fault: str


_HEALTHY = _Rest(-1.0, 0.0, "no_reply")


class Bus:
    def __init__(self, instruments: Sequence[ModbusSettings]) -> None:
        self._master = Master(Link(instruments[0].port, instruments[0].line()))
        self._decoders = {
            settings.id: [BlockDecoder(unit, block) for unit, block in settings.blocks()]
            for settings in instruments
        }
        decoders = [decoder for each in self._decoders.values() for decoder in each]
        self._reads = {read: decoder.block.whole for decoder in decoders for read in decoder.reads}
        alike = Counter(read.header for read in self._reads)
        for read in self._reads:
            if alike[read.header] > 1:
                self._master.distrust(read)
        self._resting: dict[Read, _Rest] = {}

    def close(self) -> None:
        self._master.link.close()

    def poll(
        self, settings: ModbusSettings, now: float, stopping: Callable[[], bool] = lambda: False
    ) -> tuple[Reading, str | None]:
        """Every channel of an instrument, and the problem if nothing of it could be read."""
        decoders = self._decoders[settings.id]
        reads = list(dict.fromkeys(read for decoder in decoders for read in decoder.reads))
        replies: dict[Read, bytes | str] = {}
        try:
            self._master.link.set_line(settings.line())
            self._ask_all(reads, settings.timeout_s, replies, stopping)
            problem = _problem(settings, replies)
        except PortError as error:
            problem = str(error)
        reading = blank_reading()
        for decoder in decoders:
            decoder.decode([replies.get(read, "no_port") for read in decoder.reads], now, reading)
        calibrate(reading, settings.offsets)
        return reading, problem

    def _ask_all(
        self,
        reads: list[Read],
        timeout_s: float,
        replies: dict[Read, bytes | str],
        stopping: Callable[[], bool],
    ) -> None:
        """Reads that answered last time go first, and a unit that falls silent is left for this poll."""
        silent: dict[int, _Rest] = {}
        for read in sorted(reads, key=lambda read: self._resting.get(read, _HEALTHY).tried):
            rest = self._resting.get(read, _HEALTHY)
            others_wait = len(self._resting) < len(self._reads)
            if read.unit in silent:
                replies[read] = "no_reply"
                self._resting[read] = silent[read.unit]._replace(tried=max(rest.tried, 0.0))
            elif stopping() or (others_wait and time.monotonic() < rest.until):
                replies[read] = rest.fault
            else:
                replies[read] = self._ask(read, timeout_s)
                if replies[read] == "no_reply":
                    silent[read.unit] = self._resting[read]

    def _ask(self, read: Read, timeout_s: float) -> bytes | str:
        started, failed_before = time.monotonic(), read in self._resting
        for _ in range(1 if failed_before else 2):
            reply = self._master.read(read, timeout_s, whole=self._reads[read])
            if isinstance(reply, bytes) or reply not in _WORTH_RETRYING:
                self._resting.pop(read, None)
                return reply
        now, units = time.monotonic(), len({each.unit for each in self._resting})
        rest_s = min(_REST_RATIO * (now - started) * units, _LONGEST_REST_S) if failed_before else 0.0
        self._resting[read] = _Rest(now, now + rest_s, str(reply))
        return reply


def _problem(settings: ModbusSettings, replies: dict[Read, bytes | str]) -> str | None:
    faults = [reply for reply in replies.values() if isinstance(reply, str)]
    if len(faults) < len(replies):
        return None
    units = ", ".join(map(str, sorted({read.unit for read in replies})))
    return f"No reading from unit {units} on {settings.port} at {settings.line()}. {ADVICE[min(faults)]}"


def serve(instruments: Sequence[ModbusSettings], host: Host) -> None:
    due = [host.monotonic()] * len(instruments)
    with closing(Bus(instruments)) as bus:
        while not host.stopping:
            turn = due.index(min(due))
            settings, now = instruments[turn], host.monotonic()
            if now < due[turn]:
                host.wait(due[turn] - now)
                continue
            reading, problem = bus.poll(settings, now, lambda: host.stopping)
            if host.stopping:
                return
            host.deliver(settings.id, reading)
            host.report(settings.id, problem)
            # Keep to the grid, but never hurry to make up for missed polls.
            on_time = now < due[turn] + settings.poll_s
            due[turn] = (due[turn] if on_time else now) + settings.poll_s
