"""Polls the instruments on one RS-485 port, each at its own interval."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing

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
        # Reads that went unanswered: when each may be tried again, and its fault until then.
        self._resting: dict[Read, tuple[float, str]] = {}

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
        silent: set[int] = set()
        for read in sorted(reads, key=lambda read: self._resting.get(read, (0.0, ""))[0]):
            until, fault = self._resting.get(read, (0.0, "no_reply"))
            others_wait = len(self._resting) < len(self._reads)
            if read.unit in silent or stopping() or (others_wait and time.monotonic() < until):
                replies[read] = fault
                self._resting.setdefault(read, (0.0, fault))
                continue
            replies[read] = self._ask(read, timeout_s)
            if replies[read] == "no_reply":
                silent.add(read.unit)

    def _ask(self, read: Read, timeout_s: float) -> bytes | str:
        started, failed_before = time.monotonic(), read in self._resting
        reply = self._master.read(read, timeout_s, whole=self._reads[read])
        if not failed_before and isinstance(reply, str) and reply in _WORTH_RETRYING:
            reply = self._master.read(read, timeout_s, whole=self._reads[read])
        if isinstance(reply, str) and reply in _WORTH_RETRYING:
            now = time.monotonic()
            rest_s = _REST_RATIO * (now - started) * len(self._resting) if failed_before else 0.0
            self._resting[read] = now + min(rest_s, _LONGEST_REST_S), reply
        else:
            self._resting.pop(read, None)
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
            due[turn] = max(due[turn] + settings.poll_s, host.monotonic())
