"""The daemon: one loop that owns the node, with the ports' threads and the ways in and out around it."""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import msgspec

from fermsense.clock import TimeSource
from fermsense.commands import Command, Reply
from fermsense.config import Config
from fermsense.control import PATIENCE_S, ControlServer
from fermsense.instruments import drivers
from fermsense.mqtt.publisher import Publisher
from fermsense.node import Node
from fermsense.notify import Watchdog, notify
from fermsense.ports import Port
from fermsense.services import start_services
from fermsense.stations.kinds import AnyCommand

log = logging.getLogger(__name__)

_IDLE_S = 0.5
_JOBS_PER_STEP = 200
_FAREWELL_S = 1.0


class Daemon:
    """`post`, `submit`, `answer` and `stop` may be called from any thread."""

    def __init__(self, config: Config, source: TimeSource) -> None:
        self.config = config
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._stop = threading.Event()
        self.ready = threading.Event()
        self.node = Node(config, source, self.post)
        self.publisher = Publisher(config.mqtt, self.node, self.post) if config.mqtt else None
        groups = drivers.probe_ports(config.instrument)
        self._ports = [Port(group, self.node, self.post, self._stop) for group in groups]

    def post(self, job: Callable[[], object]) -> None:
        """Have the loop call `job`. It is safe in a signal handler too."""
        self._jobs.put(job)

    def submit(self, command: Command) -> Future[Reply]:
        return self.node.later(partial(self.node.execute, command))

    def answer(self, json_command: bytes) -> Reply:
        """Decode a command, and wait for its reply."""
        try:
            command = msgspec.json.decode(json_command, type=AnyCommand)
        except (ValueError, RecursionError) as error:
            return Reply(False, f"That is not a valid command: {error}.")
        return self.submit(command).result(PATIENCE_S)

    def stop(self) -> None:
        self.post(self._stop.set)

    def run(self) -> None:
        """Until `stop`."""
        with contextlib.ExitStack() as closing:
            closing.callback(self._shut_down)
            for port in self._ports:
                port.thread.start()
            if self.publisher:
                self.publisher.link.start()
            self._open_control(closing)
            start_services(self, closing)
            notify("READY=1")
            self.ready.set()
            watchdog, busy = Watchdog(), True
            while not self._stop.is_set():
                busy = self._turn(0.0 if busy else _IDLE_S)
                if all(port.advancing for port in self._ports):
                    watchdog.feed()

    def _open_control(self, closing: contextlib.ExitStack) -> None:
        try:
            server = ControlServer(
                self.config.node.data_dir, lambda line: msgspec.json.encode(self.answer(line))
            )
            closing.callback(server.close)
        except OSError as error:
            log.error("Shell commands cannot reach the daemon until it is reloaded: %s", error)

    def _turn(self, patience_s: float) -> bool:
        """Wait for something to happen, and deal with it. Says whether work is left."""
        if self.publisher and self.publisher.outbox.busy:
            patience_s = min(patience_s, 0.01)
        with contextlib.suppress(queue.Empty):
            for _ in range(_JOBS_PER_STEP):
                job, patience_s = self._jobs.get(timeout=patience_s), 0.0
                try:
                    job()
                except Exception:
                    log.exception("A job failed")
        if self.publisher and self.node.recorder.has_polls:
            self.node.commit_polls()
            self.publisher.pump()
        busy = self.node.step()
        if self.publisher:
            self.publisher.pump()
        return busy

    def _shut_down(self) -> None:
        self._stop.set()
        deadline = time.monotonic() + 3 * _FAREWELL_S
        for port in self._ports:
            if port.thread.is_alive():
                port.thread.join(max(deadline - time.monotonic(), 0.0))
        deadline = time.monotonic() + _FAREWELL_S
        try:
            self._turn(0.0)
            while self.publisher and not self.publisher.link.idle and time.monotonic() < deadline:
                self._turn(0.05)
            if self.publisher:
                self.publisher.save()
                self.publisher.link.close()
        finally:
            self.node.close()
