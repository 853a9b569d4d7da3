"""Stores each durable message once, with its time put right, and keeps every stream's ledger."""

import time
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Annotated, NamedTuple, TypeAlias

import msgspec
from msgspec import Meta, Struct

from fermsense import topics
from fermsense.events import ClockCorrected, Gap
from fermsense_lab.fleet.database import Database
from fermsense_lab.fleet.ledger import Ledger, Shift

LARGEST_PAYLOAD = 4 << 20
_KEPT_OF_REJECT = 500
_HIGHEST_SEQ = 2**53
_LARGEST_SHIFT_S = 1e10
_LONGEST_NAMES = 500
_Word = Annotated[str, Meta(pattern=r"^[\w-]{1,64}$")]
# A node and one of its streams.
StreamKey: TypeAlias = tuple[str, str]
_Work: TypeAlias = Callable[[StreamKey, Ledger], None]


# These read only what the collector needs, so it goes on storing whatever newer nodes send.
class _Head(Struct):
    stream: _Word
    seq: Annotated[int, Meta(ge=1, le=_HIGHEST_SEQ)]
    time: Annotated[datetime, Meta(tz=True)]
    clock: _Word
    event: _Word | None = None


class _Backlog(Struct):
    backlog: Annotated[int, Meta(ge=0)] = 0


class _Position(Struct):
    stream: _Word
    seq: Annotated[int, Meta(le=_HIGHEST_SEQ)]
    broker: _Backlog | None = None


class _Durable(NamedTuple):
    head: _Head
    source: str
    payload: str
    checksum: int
    shift: Shift | None


@dataclass
class Tally:
    stored: int = 0
    repeats: int = 0
    gone: int = 0
    # Each one's topic and fault.
    rejected: list[tuple[str, str]] = field(default_factory=list)


class Archive:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._tally = Tally()

    def store(self, messages: Iterable[tuple[str, bytes]]) -> Tally:
        """Commit messages from `readings`, `events`, `gone` and `health`: all of them, or none."""
        self._tally = Tally()
        by_stream: dict[StreamKey, list[_Work]] = {}
        with self._db.transaction():
            for topic, payload in messages:
                try:
                    key, work = self._read(topic, payload)
                    by_stream.setdefault(key, []).append(work)
                except (ValueError, RecursionError) as error:
                    self._reject(topic, payload, error)
            # Every collector locks streams in the same order, so none can deadlock another.
            for key, works in sorted(by_stream.items()):
                ledger = self._lock(key)
                for work in works:
                    work(key, ledger)
                query = "UPDATE streams SET missing = ?, ledger = ? WHERE node = ? AND stream = ?"
                self._db.execute(query, ledger.count_missing, msgspec.json.encode(ledger).decode(), *key)
        return self._tally

    def incomplete(self) -> dict[StreamKey, Ledger]:
        rows = self._db.rows(
            "SELECT node, stream, ledger FROM streams WHERE missing > 0 ORDER BY node, stream"
        )
        return {(node, stream): msgspec.json.decode(ledger, type=Ledger) for node, stream, ledger in rows}

    def _read(self, topic: str, payload: bytes) -> tuple[StreamKey, _Work]:
        node, kind, source = topics.split(topic)
        if not node or len(node + source) > _LONGEST_NAMES or "\0" in node + source:
            raise ValueError("no node or station could have this name")
        if len(payload) > LARGEST_PAYLOAD:
            raise ValueError(f"it is over the limit of {LARGEST_PAYLOAD >> 20} MiB")
        if kind == "health":
            position = msgspec.json.decode(payload, type=_Position)
            return (node, position.stream), partial(self._note_position, position)
        if kind == "gone":
            gap = msgspec.json.decode(payload, type=Gap)
            return (node, msgspec.convert(gap.of_stream, _Word)), partial(self._give_up, gap)
        head = msgspec.json.decode(payload, type=_Head)
        if (kind == "events") != (head.event is not None):
            raise ValueError("`event` belongs in every event, and in nothing else")
        durable = _Durable(head, source, payload.decode(), _checksum(source, payload), _shift(head, payload))
        return (node, head.stream), partial(self._add, durable)

    def _reject(self, topic: str, payload: bytes, error: Exception) -> None:
        reason = ascii(str(error))[1:-1][:_KEPT_OF_REJECT]
        row = time.time(), topic, reason, repr(payload[:_KEPT_OF_REJECT])
        self._db.execute("INSERT INTO rejects VALUES (?, ?, ?, ?)", *row)
        self._tally.rejected.append((topic, reason))

    def _lock(self, key: StreamKey) -> Ledger:
        query = """INSERT INTO streams VALUES (?, ?, 0, 0, '{}')
                   ON CONFLICT (node, stream) DO UPDATE SET missing = streams.missing RETURNING ledger"""
        return msgspec.json.decode(self._db.rows(query, *key)[0][0], type=Ledger)

    def _note_position(self, position: _Position, key: StreamKey, ledger: Ledger) -> None:
        """Health shows a loss at the end of a stream, and which of a node's streams is the current one."""
        ledger.expect(position.seq - (position.broker.backlog if position.broker else 0))
        self._db.execute("UPDATE streams SET heard = ? WHERE node = ? AND stream = ?", time.time(), *key)

    def _give_up(self, gap: Gap, key: StreamKey, ledger: Ledger) -> None:
        for first, last in ledger.missing_within(gap.first_seq, gap.last_seq):
            self._db.execute("INSERT INTO gone VALUES (?, ?, ?, ?)", *key, first, last)
            self._tally.gone += last - first + 1
        ledger.settle(gap.first_seq, gap.last_seq)

    def _add(self, durable: _Durable, key: StreamKey, ledger: Ledger) -> None:
        head, source, payload, checksum, shift = durable
        shifts = [] if head.clock == "corrected" else ledger.shifts_of(head.seq)
        when = head.time.timestamp() + sum(each.seconds for each in shifts)
        clock = "corrected" if shifts else head.clock
        row = *key, head.seq, checksum, source, head.event, when, clock, head.clock, payload
        query = "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        if not self._db.execute(query, *row):
            self._tally.repeats += 1
            return
        self._tally.stored += 1
        ledger.expect(head.seq)
        ledger.settle(head.seq, head.seq)
        if shift:
            self._correct(shift, key, ledger)

    def _correct(self, shift: Shift, key: StreamKey, ledger: Ledger) -> None:
        """Move the stored messages that left the node before it made this correction itself.

        One that was sent as `corrected` has had it already, unless it went out ahead of an earlier
        correction's event, and that event went out before this correction was made.
        """
        outdated_before = max((e.seq for e in ledger.shifts if e.outdated and e.seq < shift.seq), default=0)
        query = """UPDATE messages SET time = time + ?, clock = 'corrected' WHERE node = ? AND stream = ?
                   AND seq >= ? AND seq < ? AND (sent_clock != 'corrected' OR seq < ?)"""
        self._db.execute(query, shift.seconds, *key, shift.first_seq, shift.seq, outdated_before)
        ledger.shifts.append(shift)


def _shift(head: _Head, payload: bytes) -> Shift | None:
    """The correction of earlier messages that this one announces, if it does."""
    if head.event != ClockCorrected.__struct_config__.tag:
        return None
    event = msgspec.json.decode(payload, type=ClockCorrected)
    if event.first_seq is None:
        return None
    if not (0 < event.first_seq <= head.seq and abs(event.shift_s) < _LARGEST_SHIFT_S):
        raise ValueError("no clock could need this correction")
    return Shift(event.first_seq, head.seq, event.shift_s, outdated=head.clock != "corrected")


def _checksum(source: str, payload: bytes) -> int:
    """Tells a repeat from news under a used number, as when a card's old image is written back to it."""
    fields = msgspec.json.decode(payload, type=dict[str, msgspec.Raw])
    del fields["time"], fields["clock"]
    return zlib.crc32(msgspec.json.encode([source, fields]))
