"""Everything that the node writes goes through here: transactions, polls, events, and room on the disk."""

import logging
import shutil
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from fermsense import topics
from fermsense.clock import DAY, HOUR, Clock, ClockState, TimeSource
from fermsense.errors import StorageError
from fermsense.events import NODE, Event, Gap, PollsLost
from fermsense.reading import Reading
from fermsense.store import Keep, Store
from fermsense.store.journal import pack
from fermsense.store.keeper import FAILURES, Keeper

log = logging.getLogger(__name__)
T = TypeVar("T")

# Polls wait in memory while the disk is unusable: about four days of a hundred pits.
_MOST_HELD_BYTES = 8 << 20
_HELD_OVERHEAD = 200
_DELETE_AT_ONCE = 500


class Recorder:
    def __init__(self, data_dir: Path, source: TimeSource, has_rtc: bool) -> None:
        self._data_dir = data_dir
        self._keeper = Keeper(data_dir)
        self._after_commit: list[Callable[[], object]] = []
        self._held: deque[tuple[str, float, bytes]] = deque()
        self._held_bytes = self._lost = 0
        try:
            self.clock = self.read(lambda: self._resume_clock(source, has_rtc))
        except StorageError:
            self._keeper.reopen()
            self.clock = self._resume_clock(source, has_rtc)

    def _resume_clock(self, source: TimeSource, has_rtc: bool) -> Clock:
        journal, saved = self.store.journal, self.store.meta.get("clock", ClockState)
        self.last_id_at_start = journal.last_id()
        return Clock.resume(source, saved, journal.last_time(), self.last_id_at_start + 1, has_rtc)

    @property
    def store(self) -> Store:
        return self._keeper.store

    @property
    def problem(self) -> str:
        """Why the disk cannot be written, or ""."""
        return self._keeper.problem

    def read(self, work: Callable[[], T]) -> T:
        """Run something that uses the store. A failing disk becomes a StorageError, and is noted."""
        try:
            return work()
        except FAILURES as error:
            raise self._keeper.fail(error) from error

    def write(self, work: Callable[[], T]) -> T:
        """Run `work` in one transaction, then whatever it left for after the commit."""
        if self.problem:
            raise self._keeper.refusal()

        def committed() -> T:
            with self.store.transaction():
                return work()

        try:
            returned = self.read(committed)
        finally:
            actions, self._after_commit = self._after_commit, []
        for action in actions:
            action()
        return returned

    def after_commit(self, action: Callable[[], object]) -> None:
        self._after_commit.append(action)

    def emit(self, station: str, event: Event, keep: Keep = Keep.FOR_GOOD) -> None:
        path = topics.path("events", station)
        self.store.journal.append(path, self.clock.now(), self.clock.trust, keep, pack(event))

    def hold(self, instrument: str, reading: Reading, monotonic: float) -> None:
        """Queue a poll for the next `flush`."""
        packed = pack(reading)
        self._held.append((topics.path("readings", instrument), monotonic, packed))
        self._held_bytes += len(packed) + _HELD_OVERHEAD
        while self._held_bytes > _MOST_HELD_BYTES:
            self._held_bytes -= len(self._held.popleft()[2]) + _HELD_OVERHEAD
            self._lost += 1

    @property
    def has_polls(self) -> bool:
        return bool(self._held)

    def flush(self) -> None:
        if self._held:
            self.write(self._store_held)
            self._held.clear()
            self._held_bytes = self._lost = 0

    def _store_held(self) -> None:
        if self._lost:
            self.emit(NODE, PollsLost(count=self._lost))
        for path, monotonic, packed in self._held:
            self.store.journal.append(path, self.clock.at(monotonic), self.clock.trust, Keep.POLL, packed)

    def resume(self) -> None:
        """Prove that the disk takes writes, reopening it if it had failed. Raises StorageError if not."""
        if self.problem:
            self._keeper.reopen()
        while self.write(self._make_room):
            pass
        self.write(lambda: self.store.meta.set("clock", self.clock.state))
        self.flush()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._data_dir).free

    def low_water(self) -> int:
        """With less room than this, the oldest raw polls give way."""
        return min(16 << 20, shutil.disk_usage(self._data_dir).total // 10)

    def warning_level(self) -> int:
        return min(250 << 20, shutil.disk_usage(self._data_dir).total // 5)

    def tidy(self, retention_days: float, sent_through: int) -> bool:
        """Delete a few of the polls that have expired or must give way. Says whether more may be left."""
        if self.free_bytes() > 4 * self.low_water():
            self._keeper.keep_reserve()
        before = self.clock.now() - max(retention_days * DAY, 2 * HOUR)
        expired = self.write(lambda: self.store.journal.expire(before, sent_through, _DELETE_AT_ONCE))
        return expired == _DELETE_AT_ONCE or self.write(self._make_room)

    def _make_room(self) -> bool:
        if self.store.free_bytes() >= self.low_water():
            return False
        # Polls that have yet to become part of a curve stay.
        before = self.store.curves.complete_until() * HOUR
        dropped = self.store.journal.drop_oldest_polls(before, _DELETE_AT_ONCE // 5)
        if dropped:
            (stream, first), (_, last) = map(self.store.journal.position, dropped)
            log.warning("The disk is full: dropped the raw polls from %d to %d.", first, last)
            self.emit(NODE, Gap(of_stream=stream, first_seq=first, last_seq=last, reason="disk_full"))
        return dropped is not None

    def close(self) -> None:
        self._keeper.close()
