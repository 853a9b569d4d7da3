"""The database's tables and format version."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from fermsense.errors import InputError

# MIGRATIONS[n] turns format n into n + 1. Released steps never change: add another.
MIGRATIONS = (
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE streams (base INTEGER PRIMARY KEY, stream TEXT NOT NULL);
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY, topic TEXT NOT NULL, time REAL NOT NULL, clock TEXT NOT NULL,
        keep INTEGER NOT NULL, body BLOB NOT NULL
    );
    CREATE INDEX messages_by_time ON messages (keep, time);
    CREATE TABLE refused (id INTEGER PRIMARY KEY, reason TEXT NOT NULL);
    CREATE TABLE curves (pit TEXT NOT NULL, day INTEGER NOT NULL, probe TEXT NOT NULL, hours BLOB NOT NULL);
    CREATE UNIQUE INDEX curves_by_pit ON curves (pit, day, probe);
    CREATE TABLE records (
        kind TEXT NOT NULL, station TEXT NOT NULL, key TEXT NOT NULL, time REAL NOT NULL, body TEXT NOT NULL
    );
    CREATE UNIQUE INDEX records_by_key ON records (kind, key, station);
    CREATE INDEX records_by_time ON records (kind, station, time);
    """,
)


def version_of(connection: sqlite3.Connection, path: Path, latest: int = len(MIGRATIONS)) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > latest:
        raise InputError(
            f"{path} has format {version}, and this fermsense reads up to {latest}. Upgrade fermsense."
        )
    return version


def migrate(connection: sqlite3.Connection, path: Path, steps: Sequence[str] = MIGRATIONS) -> None:
    """Bring a database up to date. A step commits together with its number, so a power cut repeats it."""
    for version in range(version_of(connection, path, len(steps)), len(steps)):
        connection.executescript(f"BEGIN; {steps[version]}; PRAGMA user_version = {version + 1}; COMMIT;")
