"""Asks one question at a time on a bus, and never takes a late reply for the answer to another.

A reply names only its unit, function and length. So no two requests that would draw alike replies are ever
left unanswered together. A unit answers in order: once a differently shaped "marker" read is answered,
whatever was asked of that unit before has come or never will.
"""

import time
from collections.abc import Iterator

from fermsense.instruments.link import Link
from fermsense.instruments.modbus.frames import EXCEPTION, MAX_REGISTERS, Read, Reply, take_reply

# Where no marker is answered either, a reply is given up after this many timeouts, and no sooner than this.
_PATIENCE_TIMEOUTS, _PATIENCE_S = 10, 30.0
_STILL_WORKING = 5
_EXCEPTION_FAULTS = {1: "refused", 2: "refused", 3: "refused", 10: "no_reply", 11: "no_reply"}


class Master:
    def __init__(self, link: Link) -> None:
        self.link = link
        # The header of each reply that may still come, oldest first, and when to give it up.
        self._owed: dict[bytes, float] = {}

    def distrust(self, read: Read) -> None:
        """Allow for a reply like this read's being owed to an earlier run of the program."""
        self._owed.setdefault(read.header, 0.0)

    def read(self, read: Read, timeout_s: float, *, whole: bool = False) -> bytes | str:
        """The registers' bytes, or the name of a fault. `whole` forbids reads of another length."""
        if read.header in self._owed:
            marker = next((each for each in _markers(read, whole) if each.header not in self._owed), None)
            outcome = self._exchange(marker, timeout_s) if marker else "no_reply"
            now = time.monotonic()
            self._owed = {h: until for h, until in self._owed.items() if until > now or h[0] != read.unit}
            if read.header in self._owed:
                return "garbled" if outcome == "garbled" else "no_reply"
        return self._exchange(read, timeout_s)

    def _exchange(self, read: Read, timeout_s: float) -> bytes | str:
        line, request = self.link.line, read.request()
        self.link.discard(quiet_s=max(line.seconds_for(3.5), 0.00175), limit_s=timeout_s)
        self._owed[read.header] = time.monotonic() + max(_PATIENCE_S, _PATIENCE_TIMEOUTS * timeout_s)
        self.link.write(request)
        fault = "no_reply"
        for reply in self._replies(request, timeout_s + line.seconds_for(13 + 2 * read.registers)):
            if reply is None:
                return "garbled" if fault == "no_reply" else fault
            if reply.exception is not None and reply.header[0] == read.unit:
                fault = _EXCEPTION_FAULTS.get(reply.exception, "device_error")
            if self._settle(reply) == read.header:
                return reply.data if reply.exception is None else fault
        return fault

    def _replies(self, request: bytes, timeout_s: float) -> Iterator[Reply | None]:
        """Intact replies until the time is up; then None if enough else came to have been one."""
        received, unexplained, echo = b"", 0, request
        for data in self.link.arrivals(timeout_s):
            received += data
            unexplained += len(data)
            # Some RS-485 adapters return what they send, and part of that can pass for a reply.
            if echo and echo in received:
                received, unexplained, echo = received.partition(echo)[2], 0, b""
            if echo.startswith(received):
                continue
            reply, received = take_reply(received, self._owed)
            while reply:
                unexplained = len(received)
                yield reply
                reply, received = take_reply(received, self._owed)
        reply, _ = take_reply(received, self._owed, ended=True)
        if reply or unexplained >= 5:
            yield reply

    def _settle(self, reply: Reply) -> bytes | None:
        """Strike off the oldest request that this can answer, and its unit's earlier ones."""
        if reply.exception == _STILL_WORKING:
            return None
        unit, function = reply.header[0], reply.header[1] & ~EXCEPTION
        start = reply.header if reply.exception is None else bytes((unit, function))
        owed = [header for header in self._owed if header[0] == unit]
        for position, header in enumerate(owed):
            if header.startswith(start):
                for settled in owed[: position + 1]:
                    del self._owed[settled]
                return header
        return None


def _markers(read: Read, whole: bool) -> Iterator[Read]:
    """Reads with other replies than this one's, likeliest answered first. An exception will do."""
    if not whole:
        yield from (read._replace(registers=count) for count in range(1, read.registers))
    yield read._replace(function=4 if read.function == 3 else 3)
    if not whole:
        yield from (read._replace(registers=count) for count in range(read.registers + 1, MAX_REGISTERS + 1))
