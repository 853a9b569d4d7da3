"""Typed records that are kept for good: batches, scans, lab values, alarms, notes and the like."""

import math
import sqlite3
from collections.abc import Iterator
from typing import ClassVar, TypeVar

import msgspec
from msgspec import Struct

from fermsense.clock import Correction

_PAGE = 200


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Stored as JSON under its `kind`, so a new field with a default needs no migration.

    `time`, and any field whose name ends in `_at`, is in UTC seconds. Such stamps follow a correction of
    the clock, unless `typed` lists them as given by a person.
    """

    kind: ClassVar[str]

    station: str
    key: str
    time: float
    typed: tuple[str, ...] = ()


R = TypeVar("R", bound=Record)


class Records:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def put(self, record: Record) -> None:
        """Add a record, or replace the one with its kind, station and key."""
        self._db.execute(
            """INSERT INTO records VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET time = excluded.time, body = excluded.body""",
            (record.kind, record.station, record.key, record.time, msgspec.json.encode(record).decode()),
        )

    def get(self, kind: type[R], station: str | None, key: str) -> R | None:
        """By key, at one station or, with None, at any."""
        query = "SELECT body FROM records WHERE kind = ?1 AND key = ?2 AND coalesce(station = ?3, 1)"
        row = self._db.execute(query, (kind.kind, key, station)).fetchone()
        return None if row is None else msgspec.json.decode(row[0], type=kind)

    def delete(self, kind: type[Record], station: str, key: str) -> None:
        query = "DELETE FROM records WHERE kind = ? AND key = ? AND station = ?"
        self._db.execute(query, (kind.kind, key, station))

    def latest(self, kind: type[R], station: str, limit: int = 1, before: float = math.inf) -> list[R]:
        """The newest first."""
        query = """SELECT body FROM records WHERE kind = ? AND station = ? AND time < ?
                   ORDER BY time DESC, rowid DESC LIMIT ?"""
        rows = self._db.execute(query, (kind.kind, station, before, limit))
        return [msgspec.json.decode(body, type=kind) for (body,) in rows]

    def during(
        self, kind: type[R], station: str, since: float = -math.inf, until: float = math.inf
    ) -> Iterator[R]:
        """The oldest first, from `since` up to but without `until`, a page at a time."""
        query = f"""SELECT rowid, time, body FROM records WHERE kind = ?1 AND station = ?2 AND time >= ?3
                    AND time < ?5 AND (time > ?3 OR rowid > ?4) ORDER BY time, rowid LIMIT {_PAGE}"""
        decode, after = msgspec.json.Decoder(kind).decode, 0
        while rows := self._db.execute(query, (kind.kind, station, since, after, until)).fetchall():
            yield from (decode(body) for _, _, body in rows)
            after, since, _ = rows[-1]

    def stations(self, kind: type[Record]) -> list[str]:
        """Every station with such records, whether or not it is still configured."""
        query = "SELECT min(station) FROM records WHERE kind = ? AND station > ?"
        found = [""]
        while station := self._db.execute(query, (kind.kind, found[-1])).fetchone()[0]:
            found.append(station)
        return found[1:]

    def correct(self, correction: Correction) -> None:
        """Move the stamps that a wrong clock made."""
        query = f"""SELECT rowid, body FROM records WHERE rowid > ?
                    AND (time >= ? OR instr(body, '_at":')) ORDER BY rowid LIMIT {_PAGE}"""
        after = 0
        while rows := self._db.execute(query, (after, correction.since)).fetchall():
            for after, body in rows:
                fields = msgspec.json.decode(body)
                if moved := _moved_stamps(fields, correction):
                    fields |= moved
                    row = (fields["time"], msgspec.json.encode(fields).decode(), after)
                    self._db.execute("UPDATE records SET time = ?, body = ? WHERE rowid = ?", row)


def _moved_stamps(fields: dict[str, object], correction: Correction) -> dict[str, float]:
    typed = fields.get("typed")
    return {
        name: value + correction.shift
        for name, value in fields.items()
        if (name == "time" or name.endswith("_at"))
        and not (isinstance(typed, list) and name in typed)
        and isinstance(value, int | float)
        and correction.since <= value <= correction.until
    }
