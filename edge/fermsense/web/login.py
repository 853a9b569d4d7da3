"""Checking the password, with a limit on attempts, and the signed sessions that it opens."""

import hmac
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fermsense.atomic import write_atomically
from fermsense.clock import DAY
from fermsense.web import passwords

WINDOW_S = 300.0
ATTEMPTS_PER_ADDRESS = 5
ATTEMPTS_IN_ALL = 30
SESSION_S = 30 * DAY
_KEY_FILE = "page.key"
_KEY_BYTES = 32


class TooManyAttemptsError(Exception):
    def __init__(self, wait_s: float) -> None:
        self.wait_s = math.ceil(wait_s)
        super().__init__(f"Too many wrong passwords. Try again in {self.wait_s} s.")


class Doorkeeper:
    """An address that has given the right password before is not locked out by others' mistakes."""

    def __init__(self, password_hash: str, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._hash = password_hash
        self._monotonic = monotonic
        self._lock = threading.Lock()
        self._failures: deque[tuple[float, str]] = deque()
        self._known: deque[str] = deque(maxlen=100)
        # A quick digest of the right password, so that each scrape does not cost a slow hash.
        self._pepper = os.urandom(_KEY_BYTES)
        self._accepted = b""

    def admits(self, password: str, address: str) -> bool:
        with self._lock:
            self._check_limits(address)
            digest = hmac.digest(self._pepper, password.encode(), "sha256")
            if not (hmac.compare_digest(digest, self._accepted) or passwords.matches(password, self._hash)):
                self._failures.append((self._monotonic(), address))
                return False
            self._accepted = digest
            if address not in self._known:
                self._known.append(address)
            return True

    def _check_limits(self, address: str) -> None:
        window_start = self._monotonic() - WINDOW_S
        while self._failures and self._failures[0][0] <= window_start:
            self._failures.popleft()
        own = [when for when, who in self._failures if who == address]
        if len(own) >= ATTEMPTS_PER_ADDRESS:
            raise TooManyAttemptsError(own[0] - window_start)
        if len(self._failures) >= ATTEMPTS_IN_ALL and address not in self._known:
            raise TooManyAttemptsError(self._failures[-ATTEMPTS_IN_ALL][0] - window_start)


class Sessions:
    """A session is its own signed date, so it outlives a restart. A new password ends them all."""

    def __init__(self, password_hash: str, data_dir: Path, now: Callable[[], float]) -> None:
        self._key = hmac.digest(_node_key(data_dir / _KEY_FILE), password_hash.encode(), "sha256")
        self._now = now

    def open(self) -> str:
        return self._signed(str(int(self._now())))

    def age_s(self, token: str) -> float | None:
        """None for a token that is not ours, or has expired."""
        opened = token.partition(".")[0]
        if not hmac.compare_digest(token.encode(), self._signed(opened).encode()):
            return None
        age_s = abs(self._now() - int(opened))
        return age_s if age_s < SESSION_S else None

    def _signed(self, text: str) -> str:
        return f"{text}.{hmac.digest(self._key, text.encode(), 'sha256').hex()}"


def _node_key(path: Path) -> bytes:
    """Where the disk takes nothing, the key lasts as long as the process."""
    with suppress(OSError):
        if len(key := path.read_bytes()) == _KEY_BYTES:
            return key
    key = os.urandom(_KEY_BYTES)
    with suppress(OSError):
        write_atomically(path, key, mode=0o600)
    return key
