"""The site's database: SQLite or PostgreSQL, behind the same SQL."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fermsense.errors import InputError, StorageError

_FORMAT = "1"
_TABLES = (
    "TABLE IF NOT EXISTS site (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """TABLE IF NOT EXISTS messages (
        node TEXT NOT NULL, stream TEXT NOT NULL, seq BIGINT NOT NULL, checksum BIGINT NOT NULL,
        source TEXT NOT NULL, event TEXT, time DOUBLE PRECISION NOT NULL, clock TEXT NOT NULL,
        sent_clock TEXT NOT NULL, payload TEXT NOT NULL, PRIMARY KEY (node, stream, seq, checksum))""",
    "INDEX IF NOT EXISTS events ON messages (node, event, source, time) WHERE event IS NOT NULL",
    """TABLE IF NOT EXISTS streams (
        node TEXT NOT NULL, stream TEXT NOT NULL, missing BIGINT NOT NULL, heard DOUBLE PRECISION NOT NULL,
        ledger TEXT NOT NULL, PRIMARY KEY (node, stream))""",
    """TABLE IF NOT EXISTS gone (
        node TEXT NOT NULL, stream TEXT NOT NULL, first_seq BIGINT NOT NULL, last_seq BIGINT NOT NULL)""",
    """TABLE IF NOT EXISTS rejects (
        time DOUBLE PRECISION NOT NULL, topic TEXT NOT NULL, reason TEXT NOT NULL,
        beginning TEXT NOT NULL)""",
)


class Database:
    """`address` is a file or a postgresql:// URL. Queries mark their values with `?`."""

    def __init__(self, address: str, create: bool = True) -> None:
        self._address = address
        self._postgres = address.startswith(("postgresql://", "postgres://"))
        # A URL may hold a password, so it is never shown.
        self.name = "PostgreSQL" if self._postgres else address
        self._failures: tuple[type[Exception], ...] = (sqlite3.Error,)
        self._connection: Any = None
        if not self._postgres and "://" in address:
            raise InputError("The database must be a file's name, or a URL that starts with postgresql://.")
        if not (self._postgres or create or Path(address).is_file()):
            raise InputError(f"{address} does not exist. `fermsense-lab collect` makes it.")
        if create:
            self._create()
        site = dict(self.rows("SELECT key, value FROM site"))
        if site["format"] != _FORMAT:
            raise InputError(f"{self.name} has format {site['format']}. Upgrade fermsense to read it.")
        # Collectors that share a database share their subscriptions too.
        self.identity: str = site["identity"]

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """An open transaction is lost. The next query connects again."""
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def execute(self, query: str, *values: object) -> int:
        """Returns how many rows were changed."""
        with self._reporting():
            return int(self._cursor(query, values).rowcount)

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._reporting():
            return list(self._cursor(query, values))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN")
        try:
            yield
        except BaseException:
            self.close()
            raise
        self.execute("COMMIT")

    def _cursor(self, query: str, values: tuple[object, ...]) -> Any:
        if self._connection is None:
            self._connection = self._connect()
        return self._connection.execute(query.replace("?", "%s") if self._postgres else query, values)

    def _connect(self) -> Any:
        if self._postgres:
            import psycopg

            self._failures = (psycopg.Error,)
            return psycopg.connect(self._address, autocommit=True, connect_timeout=5, client_encoding="utf8")
        connection = sqlite3.connect(self._address, isolation_level=None, check_same_thread=False)
        # Large pages hold several polls each, where a small one would overflow with every poll.
        connection.executescript(
            "PRAGMA page_size = 32768; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"
        )
        return connection

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._failures as error:
            self.close()
            raise StorageError(f"{self.name}: {str(error).splitlines()[0]}") from error

    def _create(self) -> None:
        with self.transaction():
            if self._postgres:
                # IF NOT EXISTS is not enough for two collectors that start together.
                self.rows("SELECT pg_advisory_xact_lock(hashtext('fermsense'))")
                if self.rows("SELECT to_regclass('streams')")[0][0]:
                    return
            for table in _TABLES:
                self.execute(f"CREATE {table}")
            query = "INSERT INTO site VALUES ('format', ?), ('identity', ?) ON CONFLICT DO NOTHING"
            self.execute(query, _FORMAT, os.urandom(6).hex())
