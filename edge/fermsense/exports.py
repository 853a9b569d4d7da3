"""The tables that a node can export: the stations' own, and those common to all."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from fermsense import topics
from fermsense.config_errors import suggest
from fermsense.errors import InputError
from fermsense.stations import kinds
from fermsense.stations.alarms import Alarm
from fermsense.stations.base import Selection
from fermsense.stations.batches import Batch
from fermsense.stations.notes import Note
from fermsense.store import Keep, Store
from fermsense.times import iso, parse_time

Rows: TypeAlias = Iterator[Sequence[float | str | None]]


def _readings(store: Store, selection: Selection) -> Rows:
    yield "time", "clock", "instrument", "channel", "value", "fault", "battery_v", "signal_dbm", "age_s"
    for message in store.journal.during(Keep.POLL, selection.since, selection.until):
        _, _, instrument = topics.split(topics.topic("", message.topic))
        if selection.station in (None, instrument):
            stamp, reading = (iso(message.time), message.clock, instrument), message.reading()
            extras = (reading.faults, reading.battery_v, reading.signal_dbm, reading.age_s)
            for channel, value in reading.values.items():
                yield *stamp, channel, value, *(extra.get(channel) for extra in extras)


def _alarms(store: Store, selection: Selection) -> Rows:
    columns = ("station", "raised", "acknowledged", "cleared", "severity", "cause", "subject", "message")
    yield columns
    for station in selection.stations(store.records.stations(Alarm)):
        for alarm in store.records.during(Alarm, station, selection.since, selection.until):
            info = alarm.info()
            yield [getattr(info, column) for column in columns]


def _notes(store: Store, selection: Selection) -> Rows:
    yield "station", "time", "note"
    for station in selection.stations(store.records.stations(Note)):
        for note in store.records.during(Note, station, selection.since, selection.until):
            yield station, iso(note.time), note.text


TABLES = {**kinds.TABLES, "readings": _readings, "alarms": _alarms, "notes": _notes}


def selection(
    station: str | None = None, batch: str | None = None, since: str | None = None, until: str | None = None
) -> Selection:
    first, end = parse_time(since) if since else -math.inf, parse_time(until) if until else math.inf
    return Selection(station, batch, first, end)


def table(store: Store, name: str, chosen: Selection) -> tuple[list[str], Rows]:
    """A table's header and its rows, which are read as they are needed."""
    if name not in TABLES:
        raise InputError(f"There is no table {name!r}{suggest(name, TABLES)}")
    if chosen.batch is not None and store.records.get(Batch, None, chosen.batch) is None:
        raise InputError(f"There is no batch named {chosen.batch!r}. `fermsense batch list` shows them all.")
    rows = TABLES[name](store, chosen)
    return [str(column) for column in next(rows)], rows
