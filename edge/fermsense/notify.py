"""Tells systemd that the daemon is ready and alive (sd_notify). Without systemd it does nothing."""

import contextlib
import os
import socket
import time


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


class Watchdog:
    def __init__(self) -> None:
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._every_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 3e6 if ours else 0.0
        self._fed_at = 0.0

    def feed(self) -> None:
        if self._every_s and time.monotonic() - self._fed_at >= self._every_s:
            self._fed_at = time.monotonic()
            notify("WATCHDOG=1")
