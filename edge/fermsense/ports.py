"""A thread for each serial port."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from fermsense.instruments import drivers
from fermsense.node import Node
from fermsense.reading import Reading

log = logging.getLogger(__name__)

_RESTART_S = 5.0
# A whole round of reads on a bus of dead units can take minutes.
_STUCK_S = 900.0


class Port:
    """The `Host` of the instruments on one port. It hands their readings to the loop."""

    def __init__(
        self,
        instruments: Sequence[drivers.Settings],
        node: Node,
        post: Callable[[Callable[[], object]], None],
        stop: threading.Event,
    ) -> None:
        self._instruments = list(instruments)
        self._node = node
        self._post = post
        self._stop = stop
        self._problems: dict[str, str | None] = {}
        self._alive_at: float | None = time.monotonic()
        self._last_seen = node.clock.monotonic()
        self.thread = threading.Thread(target=self._serve, name=instruments[0].port, daemon=True)

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    @property
    def advancing(self) -> bool:
        """An unplugged instrument is no hang; a thread that neither reports nor sleeps is."""
        alive_at = self._alive_at
        return self.thread.is_alive() and (alive_at is None or time.monotonic() - alive_at < _STUCK_S)

    def monotonic(self) -> float:
        self._last_seen = self._node.clock.monotonic()
        return self._last_seen

    def wait(self, seconds: float) -> None:
        """Counted from the time that the driver last saw, so that a clock that jumps skips no poll."""
        self._alive_at = None
        self._node.clock.source.wait_until(self._last_seen + seconds, self._stop)
        self._last_seen += seconds
        self._alive_at = time.monotonic()

    def deliver(self, instrument: str, reading: Reading) -> None:
        self._post(partial(self._node.take, instrument, reading, self.monotonic()))

    def report(self, instrument: str, problem: str | None) -> None:
        self._alive_at = time.monotonic()
        if self._problems.get(instrument) != problem:
            self._problems[instrument] = problem
            self._post(partial(self._node.report, instrument, problem))

    def _serve(self) -> None:
        while not self.stopping:
            try:
                drivers.serve(self._instruments, self)
            except Exception as error:
                log.exception("The driver on %s failed, and starts again", self.thread.name)
                for instrument in self._instruments:
                    self.report(instrument.id, f"its driver failed: {error!r}")
            self._stop.wait(_RESTART_S)
