"""Opening the database, and its transactions."""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from fermsense.errors import InputError
from fermsense.store import schema
from fermsense.store.curves import Curves
from fermsense.store.journal import Journal
from fermsense.store.meta import Meta
from fermsense.store.records import Records

FILE_NAME = "fermsense.db"
_MACHINE_IDS = (Path("/proc/device-tree/serial-number"), Path("/etc/machine-id"))


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection = connection
        self.path = path
        self.meta = Meta(connection)
        self.journal = Journal(connection, self.meta)
        self.curves = Curves(connection, self.meta)
        self.records = Records(connection)

    @classmethod
    def open(cls, data_dir: Path) -> "Store":
        """For writing. Only the holder of the folder's lock may call this."""
        path = data_dir / FILE_NAME
        store = cls(sqlite3.connect(path, isolation_level=None, check_same_thread=False), path)
        try:
            # Small pages, because each poll's commit rewrites a few of them on an SD card.
            store.connection.executescript(
                """PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                   PRAGMA cache_size = -200; PRAGMA journal_size_limit = 4194304;"""
            )
            schema.migrate(store.connection, path)
            store._claim()
        except BaseException:
            store.close()
            raise
        return store

    @classmethod
    def read(cls, data_dir: Path, immutable: bool = False) -> "Store":
        """For reading, beside a running daemon. `immutable` needs no writable disk, but may lag."""
        path = data_dir / FILE_NAME
        if not path.exists():
            raise InputError(f"{path} does not exist yet: the daemon makes it when it first runs.")
        uri = f"{path.resolve().as_uri()}?mode=ro&immutable={immutable:d}"
        store = cls(sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False), path)
        store.connection.execute("PRAGMA cache_size = -100")
        schema.version_of(store.connection, path)
        return store

    @classmethod
    def blank(cls, data_dir: Path) -> "Store":
        """An empty stand-in, for a node whose disk holds nothing readable and takes nothing new."""
        store = cls(sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False), data_dir)
        schema.migrate(store.connection, data_dir)
        return store

    def _claim(self) -> None:
        """Begin a new stream if this file is new, restored or cloned: its numbers may have been used."""
        machine = next((path.read_text() for path in _MACHINE_IDS if path.exists()), "")
        home = f"{machine.strip()}:{self.path.stat().st_ino}"
        if self.meta.get("home", str) != home:
            with self.transaction():
                self.meta.set("home", home)
                self.journal.begin_stream()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.execute("BEGIN")
        with self.connection:
            yield

    def free_bytes(self) -> int:
        """Room on the disk, and room inside the file that deleted rows have left."""
        query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        reusable: int = self.connection.execute(query).fetchone()[0]
        return shutil.disk_usage(self.path.parent).free + reusable

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
