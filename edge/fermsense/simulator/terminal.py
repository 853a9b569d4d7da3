"""A simulated device at the far end of a pseudo-terminal, behind a name that survives unplugging."""

import os
import select
import threading
import tty
from contextlib import suppress
from pathlib import Path
from typing import Self


class Terminal:
    """Plugged in for the length of a `with` block. Subclasses override `receive`."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._thread: threading.Thread | None = None
        self._unplugged = threading.Event()
        self._sending = threading.Lock()
        self._device = self._port = -1

    def __enter__(self) -> Self:
        self.plug()
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def plug(self) -> None:
        if self._thread:
            return
        self._device, self._port = os.openpty()
        tty.setraw(self._port)
        os.set_blocking(self._device, False)
        if self.path.is_symlink():
            self.path.unlink()
        self.path.symlink_to(os.ttyname(self._port))
        self._unplugged.clear()
        self._thread = threading.Thread(target=self._listen, name=f"simulated {self.path.name}", daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        if not self._thread:
            return
        self.path.unlink(missing_ok=True)
        self._unplugged.set()
        self._thread.join()
        with self._sending:
            self._thread = None
            os.close(self._device)
            os.close(self._port)

    def send(self, data: bytes) -> None:
        """As on a real wire, bytes that nobody takes are lost."""
        with self._sending, suppress(BlockingIOError):
            if self._thread:
                os.write(self._device, data)

    def pause(self, seconds: float) -> None:
        """Be busy for a while."""
        self._unplugged.wait(seconds)

    def receive(self, pending: bytes) -> bytes:
        """Act on the first request in `pending`, if it is complete, and return the rest."""
        raise NotImplementedError

    def _listen(self) -> None:
        pending = b""
        while not self._unplugged.is_set():
            if select.select([self._device], [], [], 0.05)[0]:
                with suppress(BlockingIOError):
                    pending += os.read(self._device, 4096)
                while pending != (pending := self.receive(pending)):
                    pass
