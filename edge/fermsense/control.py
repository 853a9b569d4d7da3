"""The shell's way to the daemon: a line of JSON each way, over a socket in the data folder.

Whoever may write to that folder may give commands. This module stays light, so that `status` starts quickly.
"""

import contextlib
import json
import os
import socket
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fermsense.errors import FermsenseError

_NAME = "control.sock"
_LONGEST_LINE = 48 << 20
_MOST_CLIENTS = 16
PATIENCE_S = 600.0


@contextlib.contextmanager
def _address(data_dir: Path) -> Iterator[str]:
    """A socket's path is limited to 107 bytes, so reach the folder through a descriptor."""
    folder = os.open(data_dir, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{_NAME}"
    finally:
        os.close(folder)


def ask(data_dir: Path, command: dict[str, Any]) -> dict[str, Any] | None:
    """The daemon's reply, or None if it is not running."""
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(PATIENCE_S)
        try:
            with _address(data_dir) as address:
                channel.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        except PermissionError as error:
            raise FermsenseError(
                f"You may not use {data_dir}. Use sudo, or join the daemon's group."
            ) from error
        channel.sendall(json.dumps(command).encode() + b"\n")
        line = channel.makefile("rb").readline()
    if not line:
        raise FermsenseError("The daemon stopped before it answered. See whether the command took effect.")
    reply: dict[str, Any] = json.loads(line)
    return reply


class ControlServer:
    def __init__(self, data_dir: Path, answer: Callable[[bytes], bytes]) -> None:
        self._answer = answer
        self._clients = threading.Semaphore(_MOST_CLIENTS)
        self._socket = socket.socket(socket.AF_UNIX)
        (data_dir / _NAME).unlink(missing_ok=True)
        with _address(data_dir) as address:
            self._socket.bind(address)
        (data_dir / _NAME).chmod(0o660)
        self._socket.listen()
        threading.Thread(target=self._accept, name="control", daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while self._clients.acquire():
                threading.Thread(target=self._serve, args=(self._socket.accept()[0],), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        try:
            with client, contextlib.suppress(OSError):
                client.settimeout(10.0)
                client.sendall(self._answer(client.makefile("rb").readline(_LONGEST_LINE)) + b"\n")
        finally:
            self._clients.release()

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
