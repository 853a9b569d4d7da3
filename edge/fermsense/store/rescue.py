"""Copies of the database: backups, and what can be saved from a damaged file. Nothing here deletes data."""

import contextlib
import itertools
import os
import sqlite3
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from fermsense.atomic import sync_folder
from fermsense.errors import InputError
from fermsense.store import schema
from fermsense.store.store import FILE_NAME, Store

_TABLES = ("meta", "streams", "records", "curves", "refused", "messages")
_MOST_FAILURES = 2000


def back_up(data_dir: Path, target: Path) -> None:
    """A consistent copy in one file, taken while the daemon runs."""
    if target.exists():
        raise InputError(f"{target} already exists. Choose another name for the backup.")
    with Store.read(data_dir) as store:
        _copy(store.connection, target)


def restore(backup: Path, data_dir: Path) -> Path | None:
    """Replace the database by a backup. Returns where the old one went."""
    incoming = data_dir / f"{FILE_NAME}.restored"
    try:
        with contextlib.closing(sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro", uri=True)) as source:
            if not schema.version_of(source, backup):
                raise InputError(f"{backup} is not a fermsense backup.")
            if (verdict := source.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise InputError(f"{backup} is damaged: {verdict}")
            _copy(source, incoming)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{backup} cannot be restored: {error}.") from error
    previous = set_aside(data_dir, "replaced") if (data_dir / FILE_NAME).exists() else None
    if os.geteuid() == 0:
        os.chown(incoming, data_dir.stat().st_uid, data_dir.stat().st_gid)
    incoming.rename(data_dir / FILE_NAME)
    sync_folder(data_dir)
    return previous


def _copy(source: sqlite3.Connection, target: Path) -> None:
    unfinished = target.with_name(f"{target.name}.partial")
    unfinished.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(unfinished, isolation_level=None)) as copy:
        source.backup(copy)
        # With no home, the copy starts a new stream wherever it is opened.
        copy.executescript("PRAGMA journal_mode = DELETE; DELETE FROM meta WHERE key = 'home';")
    unfinished.replace(target)
    sync_folder(target.parent)


def set_aside(data_dir: Path, why: str) -> Path:
    """Move the database into a new folder beside it."""
    folder = next(f for n in itertools.count(1) if not (f := data_dir / f"{why}-{n}").exists())
    folder.mkdir()
    # The main file goes last: a stray log must never meet a new database.
    for suffix in ("-shm", "-wal", ""):
        with contextlib.suppress(FileNotFoundError):
            (data_dir / f"{FILE_NAME}{suffix}").rename(folder / f"{FILE_NAME}{suffix}")
    return folder


def salvage(damaged_dir: Path, store: Store) -> None:
    """Copy every row that can still be read into a new store, which then starts a stream of its own."""
    uri = f"{(damaged_dir / FILE_NAME).resolve().as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as damaged, store.transaction():
        home = store.meta.get("home", str)
        for table in _TABLES:
            for row in filter(partial(_is_whole, table), _readable_rows(damaged, table)):
                with contextlib.suppress(sqlite3.IntegrityError, sqlite3.OperationalError):
                    marks = ", ".join("?" * len(row))
                    store.connection.execute(f"REPLACE INTO {table} VALUES ({marks})", row)
        journal = store.journal
        store.meta.set("home", home)
        store.meta.set("sent", min(journal.sent_through(), journal.last_id()))
        store.connection.execute("DELETE FROM streams WHERE base > ?", (journal.last_id(),))
        journal.begin_stream()


def _readable_rows(damaged: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    """Read on past bad pages, in ever longer jumps."""
    after, jump = -1, 1
    for _ in range(_MOST_FAILURES):
        try:
            query = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid"
            for rowid, *row in damaged.execute(query, (after,)):
                after, jump = max(after, rowid), 1
                yield tuple(row)
            return
        except (sqlite3.DatabaseError, UnicodeError):
            after, jump = after + jump, jump + 1 + jump // 4
            if after > 2**40:
                return


def _is_whole(table: str, row: tuple[Any, ...]) -> bool:
    try:
        if table == "messages":
            return bool(zlib.decompress(row[-1])) and isinstance(row[2], float)
        if table in ("meta", "records"):
            msgspec.json.decode(row[-1])
        return table != "curves" or len(row[-1]) == 24 * 8
    except (zlib.error, msgspec.DecodeError, TypeError):
        return False
