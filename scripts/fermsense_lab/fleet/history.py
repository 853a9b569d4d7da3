"""Reads a node's collected events back, and works out how its batches and samples stand."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from fermsense import topics
from fermsense.events import Event
from fermsense.stations.batches import BatchChanged, BatchInfo
from fermsense.stations.spectrometer.records import Sample, SampleChanged, Scan, Scanned
from fermsense.times import iso
from fermsense_lab.fleet.database import Database
from fermsense_lab.progress import warn

E = TypeVar("E", bound=Event)
_PAGE = 2000


class Heard(NamedTuple, Generic[E]):
    stream: str
    station: str
    time: float
    event: E


class SiteBatch(NamedTuple):
    """`info` has the name that the node uses, and `name` is unique across the site."""

    name: str
    stream: str
    station: str
    kind: str
    info: BatchInfo
    curves: dict[str, list[float | None]]

    @property
    def start(self) -> float:
        return seconds(self.info.start)

    @property
    def end(self) -> float:
        return seconds(self.info.end) if self.info.end else math.inf

    def site_info(self) -> BatchInfo:
        return replace(self.info, name=self.name)


def seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


class History:
    """One node's events, from all its stations or from one."""

    def __init__(self, database: Database, node: str, station: str | None = None) -> None:
        self.node = node
        self._db = database
        self._station = station

    def qualified(self, name: str) -> str:
        """A name that no other node can have."""
        return f"{topics.level(self.node)}/{name}"

    def events(self, kind: type[E]) -> Iterator[Heard[E]]:
        """In the order that the node made them: by stream, the current one last, and then by seq."""
        query = """SELECT stream FROM streams AS s WHERE node = ? ORDER BY heard, (SELECT time FROM messages
                   WHERE node = s.node AND stream = s.stream ORDER BY seq LIMIT 1)"""
        rank = {stream: n for n, (stream,) in enumerate(self._db.rows(query, self.node))}
        query = "SELECT stream, source, time, payload, seq FROM messages WHERE node = ? AND event = ?"
        rows = self._db.rows(query, self.node, kind.__struct_config__.tag)
        for row in sorted(rows, key=lambda row: (rank.get(row[0], len(rank)), row[4])):
            if self._station in (None, row[1]):
                yield from self._decoded(kind, *row)

    def during(self, kind: type[E], batch: SiteBatch) -> Iterator[Heard[E]]:
        """The frequent events of a batch's station, by time, a page at a time."""
        query = f"""SELECT stream, source, time, payload, seq FROM messages
                    WHERE node = ? AND event = ? AND source = ? AND time >= ? AND time <= ?
                    AND (time > ? OR seq > ?) ORDER BY time, seq LIMIT {_PAGE}"""
        chosen, since, after = (self.node, kind.__struct_config__.tag, batch.station), batch.start, 0
        while rows := self._db.rows(query, *chosen, since, batch.end, since, after):
            for row in rows:
                yield from self._decoded(kind, *row)
            _, _, since, _, after = rows[-1]

    def _decoded(
        self, kind: type[E], stream: str, station: str, time: float, payload: str, seq: int
    ) -> Iterator[Heard[E]]:
        try:
            event = msgspec.json.decode(payload, type=kind)
            if isinstance(event, BatchChanged):
                seconds(event.batch.start), seconds(event.batch.end or event.batch.start)
        except ValueError as error:
            warn(f"Left out message {seq} of {self.node}'s stream {stream}, which cannot be read: {error}.")
        else:
            yield Heard(stream, station, time, event)

    def batches(self, kind: str) -> list[SiteBatch]:
        """Each batch as its latest event left it, by station and start."""
        current: dict[str, SiteBatch] = {}
        forgotten: list[SiteBatch] = []
        for stream, station, _, event in self.events(BatchChanged):
            name = event.batch.name
            batch = SiteBatch(
                self.qualified(name), stream, station, event.kind, event.batch, event.curves or {}
            )
            before = current.pop(name, None)
            if before and before.stream != stream and not _same_batch(before, batch):
                forgotten.append(before._replace(name=f"{before.name}@{before.stream}"))
            elif before and batch.info.end and before.start == batch.start and not batch.curves:
                # A reflashed node can be told a past batch's yield, but no longer has its temperatures.
                batch = batch._replace(curves=before.curves)
            if event.change != "discarded":
                current[name] = batch
        found = (each for each in [*forgotten, *current.values()] if each.kind == kind)
        return sorted(found, key=lambda each: (each.station, each.start))

    def packings(self) -> list[tuple[Sample, Scan]]:
        """Each scan of each sample that is fit for training, with the sample under its site-wide name."""
        scans = {
            (station, event.scan.id): replace(event.scan, time=iso(time), counts=[])
            for _, station, time, event in self.events(Scanned)
        }
        # A sample is known by its first scan, since a reflashed node may give an old name to a new one.
        samples = {(e.station, e.event.sample.scans[:1]): e for e in self.events(SampleChanged)}
        names: set[str] = set()
        found = []
        for stream, station, _, event in samples.values():
            name = event.sample.name
            sample = replace(event.sample, name=self.qualified(f"{name}@{stream}" if name in names else name))
            names.add(name)
            if not sample.discarded:
                found += [(sample, scans[station, each]) for each in sample.scans if (station, each) in scans]
        return found


def _same_batch(before: SiteBatch, after: SiteBatch) -> bool:
    """A restored node carries on with its batches. A reflashed one may give an old name to a new batch."""
    return before.station == after.station and after.start < before.end and before.start < after.end
