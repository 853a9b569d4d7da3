"""Hourly temperatures of every pit, batch or no batch, kept for good. Hours count from 1970 in UTC."""

import sqlite3

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.data import Series
from fermsense.store.meta import Meta

_DOUBLE = "<f8"


class Curves:
    """A row holds one probe's day: 24 doubles, NaN where there was no reading."""

    def __init__(self, connection: sqlite3.Connection, meta: Meta) -> None:
        self._db = connection
        self._meta = meta

    def complete_until(self) -> int:
        """The first hour whose polls have yet to be taken in."""
        return self._meta.get("curves_until", int) or 0

    def mark_complete(self, until: int) -> None:
        self._meta.set("curves_until", until)

    def put(self, pit: str, probe: str, hour: int, temperature: float) -> None:
        day = self._day(pit, probe, hour // 24)
        day[hour % 24] = temperature
        self._save(pit, probe, hour // 24, day)

    def series(self, pit: str, first_hour: int, end_hour: int) -> dict[str, Series]:
        """Each probe's readings from `first_hour`, which becomes hour 0, up to but without `end_hour`."""
        days: dict[str, tuple[list[int], list[bytes]]] = {}
        query = "SELECT probe, day, hours FROM curves WHERE pit = ? AND day BETWEEN ? AND ? ORDER BY day"
        for probe, day, hours in self._db.execute(query, (pit, first_hour // 24, end_hour // 24)):
            numbers, blobs = days.setdefault(probe, ([], []))
            numbers.append(day)
            blobs.append(hours)
        found = {}
        for probe, (numbers, blobs) in days.items():
            hour = (24.0 * np.array(numbers)[:, None] + np.arange(24)).ravel()
            temperature = np.frombuffer(b"".join(blobs), _DOUBLE)
            wanted = (hour >= first_hour) & (hour < end_hour) & ~np.isnan(temperature)
            if wanted.any():
                found[probe] = Series(hour[wanted] - first_hour, temperature[wanted])
        return found

    def shift(self, first_hour: int, end_hour: int, by: int) -> None:
        """Move the hours that were stamped by a wrong clock. They never overwrite other readings."""
        for (pit,) in self._db.execute("SELECT DISTINCT pit FROM curves").fetchall():
            for probe, series in self.series(pit, first_hour, end_hour).items():
                hours = series.time_h.astype(int) + first_hour
                self.fill(pit, probe, hours, np.full(len(hours), np.nan))
                self.fill(pit, probe, hours + by, series.temperature, overwrite=False)
        if self.complete_until() > first_hour:
            self.mark_complete(self.complete_until() + by)

    def fill(self, pit: str, probe: str, hours: Ints, values: Floats, overwrite: bool = True) -> None:
        for number in sorted(set((hours // 24).tolist())):
            day, within = self._day(pit, probe, number), hours // 24 == number
            slots = hours[within] % 24
            day[slots] = np.where(overwrite | np.isnan(day[slots]), values[within], day[slots])
            self._save(pit, probe, number, day)

    def _day(self, pit: str, probe: str, day: int) -> Floats:
        query = "SELECT hours FROM curves WHERE pit = ? AND day = ? AND probe = ?"
        row = self._db.execute(query, (pit, day, probe)).fetchone()
        return np.full(24, np.nan) if row is None else np.frombuffer(row[0], _DOUBLE).copy()

    def _save(self, pit: str, probe: str, day: int, hours: Floats) -> None:
        self._db.execute(
            "INSERT INTO curves VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET hours = excluded.hours",
            (pit, day, probe, hours.astype(_DOUBLE).tobytes()),
        )
