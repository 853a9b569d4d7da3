"""Keeps a store open through a full, read-only or damaged disk."""

import contextlib
import fcntl
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

from fermsense.errors import FermsenseError, StorageError
from fermsense.store import rescue
from fermsense.store.store import Store

log = logging.getLogger(__name__)

# What a failing disk raises. zlib's checksum catches damage that SQLite cannot see.
FAILURES = (sqlite3.DatabaseError, zlib.error)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# Deleting rows needs room too, so a file holds some back until the disk fills.
_RESERVE = "reserve"
_RESERVE_BYTES = 2 << 20


@contextlib.contextmanager
def locked(data_dir: Path) -> Iterator[None]:
    """Claim a data folder. It works on a read-only disk too."""
    data_dir.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(data_dir, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FermsenseError(f"Another fermsense is using {data_dir}. Stop it first.") from None
        yield
    finally:
        os.close(descriptor)


def _is_damage(error: Exception) -> bool:
    return isinstance(error, zlib.error) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


class Keeper:
    """`store` can always be read. It can be written unless `problem` says why not."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._lock = contextlib.ExitStack()
        self._lock.enter_context(locked(data_dir))
        self._damaged = False
        self.problem = ""
        self.store = Store.blank(data_dir)
        try:
            self.reopen()
        except BaseException:
            self.close()
            raise

    def fail(self, error: Exception) -> StorageError:
        """Note that the store has stopped working, and give the error to pass on."""
        if not self.problem:
            log.error("%s cannot be written: %s", self._data_dir, error)
        self.problem = str(error)
        self._damaged |= _is_damage(error)
        with contextlib.suppress(OSError):
            (self._data_dir / _RESERVE).unlink(missing_ok=True)
        return self.refusal()

    def refusal(self) -> StorageError:
        return StorageError(
            f"Nothing was changed, because {self._data_dir} cannot be written: {self.problem}."
        )

    def reopen(self) -> None:
        """Try for a writable store. A damaged file is set aside, and its readable rows are carried over."""
        self.store.close()
        for _ in range(2):
            try:
                self.store = self._replace_damaged() if self._damaged else Store.open(self._data_dir)
                self.problem = ""
                return
            except (*FAILURES, OSError) as error:
                self.fail(error)
        self.store = self._best_readable()

    def _replace_damaged(self) -> Store:
        folder = rescue.set_aside(self._data_dir, "damaged")
        self._damaged = False
        log.error("The database is damaged. It has been moved to %s, and a new one started.", folder)
        store = Store.open(self._data_dir)
        with contextlib.suppress(*FAILURES):
            rescue.salvage(folder, store)
        store.meta.set("damaged", str(folder))
        return store

    def _best_readable(self) -> Store:
        for immutable in (False, True):
            with contextlib.suppress(*FAILURES, FermsenseError):
                store = Store.read(self._data_dir, immutable)
                store.journal.last_id()
                return store
        return Store.blank(self._data_dir)

    def keep_reserve(self) -> None:
        """Call while there is plenty of room."""
        reserve = self._data_dir / _RESERVE
        with contextlib.suppress(OSError):
            if not reserve.exists():
                with reserve.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, _RESERVE_BYTES)

    def close(self) -> None:
        self.store.close()
        self._lock.close()
