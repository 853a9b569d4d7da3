"""The ways in and out that run beside the loop. One that fails to start never stops the measuring."""

import logging
from contextlib import ExitStack
from typing import TYPE_CHECKING

from fermsense import panel
from fermsense.mqtt import remote
from fermsense.web import server

if TYPE_CHECKING:
    from fermsense.daemon import Daemon

log = logging.getLogger(__name__)


def start_services(daemon: "Daemon", closing: ExitStack) -> None:
    """Each `start` runs on the loop's thread, and leaves its clean-up on `closing`."""
    for name, start in {"page": server.start, "panel": panel.start, "remote control": remote.start}.items():
        try:
            start(daemon, closing)
        except Exception as error:
            log.error("The %s did not start: %s", name, error)
            daemon.node.service_problems[name] = str(error)
