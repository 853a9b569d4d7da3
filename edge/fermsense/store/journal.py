"""Every durable message, in order. A poll's row is its outbox entry too, so the two cannot part."""

import enum
import os
import sqlite3
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from fermsense.clock import Correction
from fermsense.reading import Reading
from fermsense.store.meta import Meta

_COLUMNS = "id, topic, time, clock, body"
_PAGE = 200
_decode_reading = msgspec.json.Decoder(Reading).decode


class Keep(enum.IntEnum):
    """How long a message stays once it has been sent."""

    POLL = 0  # until its retention time, or until the disk fills
    PROGRESS = 1  # until its retention time
    FOR_GOOD = 2


def pack(body: object) -> bytes:
    return zlib.compress(msgspec.json.encode(body), 1)


class Message(NamedTuple):
    id: int
    topic: str
    time: float
    clock: str
    packed: bytes

    @property
    def body(self) -> bytes:
        """The JSON object, without its envelope."""
        return zlib.decompress(self.packed)

    def reading(self) -> Reading:
        return _decode_reading(self.body)


class Journal:
    """Ids rise by one for the life of the file. A message's `seq` is its id less its stream's base."""

    def __init__(self, connection: sqlite3.Connection, meta: Meta) -> None:
        self._db = connection
        self._meta = meta

    def _value(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def append(self, topic: str, time: float, clock: str, keep: Keep, packed: bytes) -> None:
        row = (topic, time, clock, int(keep), packed)
        self._db.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def last_id(self) -> int:
        return self._value("SELECT max(id) FROM messages") or 0

    def last_time(self) -> float:
        return self._value("SELECT time FROM messages ORDER BY id DESC LIMIT 1") or 0.0

    def begin_stream(self, after_id: int | None = None) -> None:
        """Later messages get a new stream. Earlier ones keep theirs, so receivers still know them."""
        base = self.last_id() if after_id is None else after_id
        self._db.execute("REPLACE INTO streams VALUES (?, ?)", (base, os.urandom(4).hex()))

    def streams(self) -> list[tuple[int, str]]:
        """Each stream with its base, the newest first."""
        return self._db.execute("SELECT base, stream FROM streams ORDER BY base DESC").fetchall()

    def position(self, message_id: int | None = None) -> tuple[str, int]:
        """A message's stream and seq; by default the current stream and its latest seq."""
        for base, stream in self.streams():
            if message_id is None or base < message_id:
                return stream, (message_id or self.last_id()) - base
        return "", 0

    def between(self, first_id: int, last_id: int, limit: int) -> list[Message]:
        query = f"SELECT {_COLUMNS} FROM messages WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?"
        return [Message(*row) for row in self._db.execute(query, (first_id, last_id, limit))]

    def during(self, keep: Keep, since: float, until: float) -> Iterator[Message]:
        """In order of time, a page at a time: a long reader would make the write-ahead log grow."""
        query = f"""SELECT {_COLUMNS} FROM messages WHERE keep = ?1 AND time >= ?2 AND time < ?4
                    AND (time > ?2 OR id > ?3) ORDER BY time, id LIMIT {_PAGE}"""
        after_id = 0
        while rows := self._db.execute(query, (int(keep), since, after_id, until)).fetchall():
            yield from map(Message._make, rows)
            after_id, _, since, *_ = rows[-1]

    def first_poll_time(self, since: float) -> float | None:
        time: float | None = self._value("SELECT min(time) FROM messages WHERE keep = 0 AND time >= ?", since)
        return time

    def correct(self, correction: Correction) -> None:
        self._db.execute(
            "UPDATE messages SET time = time + ?, clock = 'corrected' WHERE id >= ?",
            (correction.shift, correction.state.first_id),
        )

    def sent_through(self) -> int:
        """Every message up to this id has been acknowledged, or is listed as refused."""
        return self._meta.get("sent", int) or 0

    def mark_sent(self, through: int, refused: dict[int, str], accepted: set[int]) -> None:
        self._meta.set("sent", through)
        self._db.executemany("REPLACE INTO refused VALUES (?, ?)", refused.items())
        self._db.executemany("DELETE FROM refused WHERE id = ?", [(each,) for each in accepted])

    def refused_after(self, message_id: int, limit: int) -> list[Message]:
        query = f"SELECT {_COLUMNS} FROM refused JOIN messages USING (id) WHERE id > ? ORDER BY id LIMIT ?"
        return [Message(*row) for row in self._db.execute(query, (message_id, limit))]

    def refusals(self) -> tuple[int, str]:
        """How many messages the broker has refused, and the latest reason."""
        reason = self._value("SELECT reason FROM refused ORDER BY id DESC LIMIT 1")
        return (self._value("SELECT count(*) FROM refused"), reason) if reason else (0, "")

    def expire(self, before: float, through_id: int, limit: int) -> int:
        """Delete up to `limit` old polls and progress reports that the broker has accepted."""
        query = """DELETE FROM messages WHERE id IN (
                       SELECT id FROM messages WHERE keep IN (0, 1) AND time < ? AND id <= ?
                       AND id NOT IN (SELECT id FROM refused) LIMIT ?)"""
        # The last row always stays, or its id would be used again.
        return self._db.execute(query, (before, min(through_id, self.last_id() - 1), limit)).rowcount

    def drop_oldest_polls(self, before: float, limit: int) -> tuple[int, int] | None:
        """Make room, whether or not they were sent. Returns the first and last id dropped."""
        query = "SELECT id FROM messages WHERE keep = 0 AND time < ? AND id < ? ORDER BY time LIMIT ?"
        ids = self._db.execute(query, (before, self.last_id(), limit)).fetchall()
        if not ids:
            return None
        # One gap speaks of one stream.
        stream = self.position(ids[0][0])[0]
        ids = [row for row in ids if self.position(row[0])[0] == stream]
        self._db.executemany("DELETE FROM messages WHERE id = ?", ids)
        self._db.executemany("DELETE FROM refused WHERE id = ?", ids)
        return min(ids)[0], max(ids)[0]
