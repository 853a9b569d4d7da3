"""`fermsense run`: signals, reloading, and the last good configuration."""

import contextlib
import logging
import signal
from pathlib import Path

from fermsense import memory
from fermsense.atomic import write_atomically
from fermsense.clock import SystemTime
from fermsense.config import Config, load_config, parse_config
from fermsense.daemon import Daemon
from fermsense.errors import FermsenseError, InputError
from fermsense.locate import read_toml
from fermsense.notify import notify

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, path: Path, last_good: Path | None) -> None:
        self._path = path
        self._last_good = last_good
        self._daemon: Daemon | None = None
        self._stopping = False

    def run(self) -> None:
        memory.share_one_heap()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop())
        signal.signal(signal.SIGHUP, lambda *_: self._daemon.post(self._reload) if self._daemon else None)
        while not self._stopping:
            self._daemon = daemon = self._next_daemon()
            if self._stopping:
                daemon.stop()
            log.info(
                "Node %s is running, with its data in %s.", daemon.config.node.id, daemon.config.node.data_dir
            )
            daemon.run()

    def _stop(self) -> None:
        self._stopping = True
        notify("STOPPING=1")
        if self._daemon:
            self._daemon.stop()

    def _next_daemon(self) -> Daemon:
        try:
            daemon = Daemon(load_config(self._path), SystemTime())
        except (FermsenseError, OSError) as error:
            if (config := self._fallback()) is None:
                raise
            log.error("%s Starting from the last good configuration instead.", error)
            daemon = Daemon(config, SystemTime())
            daemon.node.config_problem = str(error)
            return daemon
        if self._last_good:
            with contextlib.suppress(OSError):
                write_atomically(self._last_good, self._path.read_bytes(), mode=0o600)
        return daemon

    def _fallback(self) -> Config | None:
        """A broken edit must not end the measuring, even if a power cut follows it."""
        if self._daemon:
            return self._daemon.config
        if self._last_good and self._last_good.exists():
            return parse_config(read_toml(self._last_good), self._path)
        return None

    def _reload(self) -> None:
        assert self._daemon is not None
        node = self._daemon.node
        node.refresh_health()
        try:
            config, node.config_problem = load_config(self._path), ""
        except InputError as error:
            log.error("%s The last good configuration keeps running.", error)
            node.config_problem = str(error)
            return
        models_changed = any(station.lineup.files_changed() for station in node.stations.values())
        if config == node.config and not models_changed and not node.service_problems:
            log.info("The configuration is unchanged.")
        else:
            self._daemon.stop()
