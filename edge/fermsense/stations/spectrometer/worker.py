"""Drives the instrument on a thread of its own, so that a scan never holds up the node."""

import logging
import math
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from functools import partial

from fermsense.commands import Reply
from fermsense.errors import InstrumentError
from fermsense.instruments.spectrometer import Identity, Measurement, SpectrometerInstrument
from fermsense.stations.context import Context, Outcome

log = logging.getLogger(__name__)

# On the node's clock, and in real time in case that clock is sped up.
_WATCH_S, _WATCH_REAL_S = 25.0, 0.5


def then(outcome: Outcome, step: Callable[[Reply], Outcome]) -> Outcome:
    """The outcome of `step`, given the reply of `outcome` once there is one. It may run on any thread."""
    if isinstance(outcome, Reply):
        return step(outcome)
    final: Future[Reply] = Future()
    outcome.add_done_callback(lambda done: _forward(step(done.result()), final))
    return final


def _forward(outcome: Outcome, to: Future[Reply]) -> None:
    if isinstance(outcome, Reply):
        to.set_result(outcome)
    else:
        outcome.add_done_callback(lambda done: to.set_result(done.result()))


class Worker:
    """Call it from the loop. `identified` is called there too, whenever another instrument answers."""

    def __init__(
        self,
        context: Context,
        station: str,
        instrument: SpectrometerInstrument,
        identified: Callable[[], None],
    ) -> None:
        self._context = context
        self._station = station
        self._instrument = instrument.id
        self._identified = identified
        self._device = instrument.open()
        self._thread = futures.ThreadPoolExecutor(1, station)
        self._job: tuple[str, Future[Reply]] | None = None
        self._watching: Future[None] | None = None
        self._next_watch = self._next_watch_real = -math.inf
        self.identity: Identity | None = None
        self.problem = ""

    @property
    def activity(self) -> str:
        """The role of the scan under way, or ""."""
        return self._job[0] if self._job and not self._job[1].done() else ""

    def watch(self) -> None:
        """Now and then ask who is there, which notices a lost instrument and keeps a NIRscan awake."""
        now, real = self._context.clock.monotonic(), time.monotonic()
        idle = not self.activity and (self._watching is None or self._watching.done())
        if idle and now >= self._next_watch and real >= self._next_watch_real:
            self._next_watch, self._next_watch_real = now + _WATCH_S, real + _WATCH_REAL_S
            self._watching = self._thread.submit(self._identify)

    def measure(self, role: str, repeats: int, finish: Callable[[Measurement], Reply]) -> Future[Reply]:
        """Start once the current transaction commits, and have the loop `finish` in another."""
        reply: Future[Reply] = Future()

        def start() -> None:
            self._job = role, reply
            self._thread.submit(lambda: _forward(self._measure(role, repeats, finish), reply))

        self._context.after_commit(start)
        return reply

    def close(self) -> None:
        """Waits until the lamp is off."""
        self._device.interrupt()
        self._thread.shutdown()
        self._device.close()

    def _identify(self) -> None:
        try:
            identity, problem = self._device.identify(), ""
        except InstrumentError as error:
            identity, problem = None, str(error)
        if (identity, problem) != (self.identity, self.problem):
            self._context.call_soon(self._station, partial(self._note, identity, problem))

    def _note(self, identity: Identity | None, problem: str) -> Reply:
        log.log(logging.WARNING if problem else logging.INFO, "%s: %s", self._instrument, problem or identity)
        self.identity, self.problem = identity, problem
        self._context.channels.report(self._instrument, problem)
        self._identified()
        return Reply(True)

    def _measure(self, role: str, repeats: int, finish: Callable[[Measurement], Reply]) -> Future[Reply]:
        outcome: Measurement | Reply
        try:
            outcome = self._device.measure(repeats, dark=role == "dark")
        except Exception as error:
            if not isinstance(error, InstrumentError):
                log.exception("%s failed", self._instrument)
            outcome = Reply(False, str(error), transient=True)
        return self._context.call_soon(self._station, partial(self._conclude, outcome, finish))

    def _conclude(self, outcome: Measurement | Reply, finish: Callable[[Measurement], Reply]) -> Reply:
        self._job = None
        known = isinstance(outcome, Measurement) and self.identity and self.identity.serial == outcome.serial
        if not known:
            self.identity, self._next_watch, self._next_watch_real = None, -math.inf, -math.inf
        return outcome if isinstance(outcome, Reply) else finish(outcome)
