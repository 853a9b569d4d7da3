"""`fermsense run`: signals, reloading, and the last good configuration."""

import contextlib
import logging
import signal
from pathlib import Path

from fermsense.atomic import write_atomically
from fermsense.clock import SystemTime
from fermsense.config import Config, load_config, parse_config
from fermsense.daemon import Daemon
from fermsense.errors import InputError
from fermsense.locate import read_toml
from fermsense.notify import notify

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, path: Path, last_good: Path | None) -> None:
        self._path = path
        self._last_good = last_good
        self._next: Config | None = None
        self._daemon: Daemon | None = None
        self._stopping = False

    def run(self) -> None:
        self._next, problem = self._first_config()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop())
        signal.signal(signal.SIGHUP, lambda *_: self._daemon.post(self._reload) if self._daemon else None)
        while self._next and not self._stopping:
            config, self._next = self._next, None
            self._daemon = daemon = Daemon(config, SystemTime())
            daemon.node.config_problem, problem = problem, ""
            if self._stopping:
                daemon.stop()
            log.info("Node %s is running, with its data in %s.", config.node.id, config.node.data_dir)
            daemon.run()

    def _stop(self) -> None:
        self._stopping = True
        notify("STOPPING=1")
        if self._daemon:
            self._daemon.stop()

    def _first_config(self) -> tuple[Config, str]:
        """A broken edit followed by a power cut must not end the measuring."""
        try:
            return self._load(), ""
        except InputError as error:
            if not (self._last_good and self._last_good.exists()):
                raise
            log.error("%s Starting from the last good configuration instead.", error)
            return parse_config(read_toml(self._last_good), self._path), str(error)

    def _load(self) -> Config:
        config = load_config(self._path)
        if self._last_good:
            with contextlib.suppress(OSError):
                write_atomically(self._last_good, self._path.read_bytes(), mode=0o600)
        return config

    def _reload(self) -> None:
        assert self._daemon is not None
        node = self._daemon.node
        node.refresh_health()
        try:
            config, node.config_problem = self._load(), ""
        except InputError as error:
            log.error("%s The last good configuration keeps running.", error)
            node.config_problem = str(error)
            return
        models_changed = any(station.lineup.files_changed() for station in node.stations.values())
        if config == node.config and not models_changed and not node.service_problems:
            log.info("The configuration is unchanged.")
        else:
            self._next = config
            self._daemon.stop()
