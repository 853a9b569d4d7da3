"""Alarms: stations say which conditions hold, and the board raises, acknowledges and clears."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from fermsense.clock import Clock
from fermsense.errors import InputError
from fermsense.events import Event
from fermsense.stations.channels import Sample, split_reference
from fermsense.stations.context import Context
from fermsense.store import Record, Store
from fermsense.times import iso

Severity: TypeAlias = Literal["critical", "warning"]
Change: TypeAlias = Literal["raised", "acknowledged", "cleared"]

CAUSES: dict[str, tuple[Severity, str]] = {
    "too_hot": ("critical", "Too hot"),
    "heating_too_fast": ("warning", "Heating too fast"),
    "not_heating": ("critical", "Failing to heat"),
    "outside_band": ("warning", "Outside the band of good batches"),
    "poor_forecast": ("warning", "Poor forecast"),
    "probe_silent": ("warning", "Probe gives no reading"),
    "probe_frozen": ("warning", "Probe seems frozen"),
    "low_battery": ("warning", "Low battery"),
    "input_out_of_range": ("critical", "Input out of range"),
    "estimate_out_of_range": ("warning", "Estimate out of range"),
    "drift": ("warning", "Drift"),
    "reference_expired": ("warning", "Reference expired"),
    "instrument_lost": ("critical", "Instrument lost"),
    "model_refused": ("warning", "Model refused"),
    "station_failed": ("critical", "Station failed"),
    "service_failed": ("warning", "Did not start"),
    "backlog": ("warning", "Messages are waiting for the broker"),
    "publish_refused": ("warning", "The broker refuses messages"),
    "duplicate_node": ("critical", "Another node has this id"),
    "disk_full": ("critical", "Disk nearly full"),
    "storage_failed": ("critical", "The disk cannot be written"),
    "database_damaged": ("critical", "A damaged database was set aside"),
    "clock_untrusted": ("warning", "The clock is not set"),
    "config_refused": ("warning", "The edited configuration was refused"),
}
_MOST_UNSAVED = 2000


class Condition(NamedTuple):
    """Something that is wrong now. Stations report it on every look for as long as it lasts."""

    cause: str
    subject: str = ""
    # False in the hysteresis band, or while nothing is known: it keeps an alarm open but raises none.
    raising: bool = True
    value: float | None = None
    limit: float | None = None
    detail: str = ""
    delay_s: float = 0.0
    clear_s: float = 0.0
    # When the evidence was measured, on the monotonic clock, so that one long-lived spike outlasts no delay.
    observed: float | None = None


class AlarmInfo(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str
    station: str
    cause: str
    severity: Severity
    message: str
    raised: str
    subject: str = ""
    value: float | None = None
    limit: float | None = None
    detail: str = ""
    acknowledged: str | None = None
    cleared: str | None = None


class Alarm(Record, frozen=True, kw_only=True):
    kind: ClassVar[str] = "alarm"

    cause: str
    subject: str = ""
    value: float | None = None
    limit: float | None = None
    detail: str = ""
    acknowledged_at: float | None = None
    cleared_at: float | None = None

    def info(self) -> AlarmInfo:
        severity, title = CAUSES[self.cause]
        measure = f"{self.value:g}, limit {self.limit:g}" if None not in (self.value, self.limit) else ""
        return AlarmInfo(
            id=self.key,
            station=self.station,
            cause=self.cause,
            severity=severity,
            message=": ".join(filter(None, (title, self.subject, measure, self.detail))),
            raised=iso(self.time),
            subject=self.subject,
            value=self.value,
            limit=self.limit,
            detail=self.detail,
            acknowledged=None if self.acknowledged_at is None else iso(self.acknowledged_at),
            cleared=None if self.cleared_at is None else iso(self.cleared_at),
        )


class AlarmChanged(Event, frozen=True, kw_only=True):
    """An alarm was raised, acknowledged or cleared."""

    change: Change
    alarm: AlarmInfo


@dataclass
class _Watch:
    """A condition that is waiting out its delay, or whose alarm is open."""

    since: float
    last_seen: float
    clear_s: float
    alarm: Alarm | None = None


class Board:
    """Works from memory, so that it can still tell of a failed disk. `save` catches the store up."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._watches: dict[str, dict[tuple[str, str], _Watch]] = {}
        self.unsaved: list[tuple[Change, Alarm]] = []
        self._news = False

    def take_news(self) -> bool:
        """Whether any alarm has changed since this was last asked."""
        news, self._news = self._news, False
        return news

    def restore(self, store: Store) -> None:
        """Reopen the stored alarms. Each gets ten minutes for its readings to come back."""
        now = self._clock.monotonic()
        for key in store.meta.get("open_alarms", list[str]) or ():
            if alarm := store.records.get(Alarm, None, key):
                watches = self._watches.setdefault(alarm.station, {})
                watches.setdefault((alarm.cause, alarm.subject), _Watch(now, now, 600.0)).alarm = alarm

    def update(self, station: str, conditions: Iterable[Condition]) -> None:
        now = self._clock.monotonic()
        before = self._watches.get(station, {})
        current: dict[tuple[str, str], _Watch] = {}
        for condition in conditions:
            key = (condition.cause, condition.subject)
            observed = now if condition.observed is None else condition.observed
            watch = before.get(key) or _Watch(observed, now, 0.0)
            watch.last_seen, watch.clear_s = now, condition.clear_s
            if not watch.alarm and condition.raising and observed - watch.since >= condition.delay_s:
                watch.alarm = self._raise(station, condition)
            if watch.alarm or condition.raising:
                current[key] = watch
        for key, watch in before.items():
            if watch.alarm and key not in current:
                if now - watch.last_seen < watch.clear_s:
                    current[key] = watch
                else:
                    self._note("cleared", replace(watch.alarm, cleared_at=self._clock.now()))
        self._watches[station] = current

    def retire(self, keep: Iterable[str]) -> None:
        """Clear the alarms of stations that are no longer configured."""
        for station in self._watches.keys() - set(keep):
            for watch in self._watches.pop(station).values():
                if watch.alarm:
                    self._note("cleared", replace(watch.alarm, cleared_at=self._clock.now()))

    def acknowledge(self, alarm_id: str | None) -> list[Alarm]:
        """Acknowledge one alarm or all. Returns those that were waiting for it."""
        if alarm_id is not None and all(alarm.key != alarm_id for alarm in self.open()):
            raise InputError(f"No open alarm has the id {alarm_id!r}. It may have cleared.")
        acknowledged = []
        for watches in self._watches.values():
            for watch in watches.values():
                if (
                    watch.alarm
                    and watch.alarm.acknowledged_at is None
                    and alarm_id in (None, watch.alarm.key)
                ):
                    watch.alarm = replace(watch.alarm, acknowledged_at=self._clock.now())
                    acknowledged.append(self._note("acknowledged", watch.alarm))
        return acknowledged

    def open(self, station: str | None = None) -> list[Alarm]:
        groups = self._watches.values() if station is None else [self._watches.get(station, {})]
        return [watch.alarm for watches in groups for watch in watches.values() if watch.alarm]

    def save(self, context: Context) -> None:
        for change, alarm in self.unsaved:
            context.store.records.put(alarm)
            context.emit(alarm.station, AlarmChanged(change=change, alarm=alarm.info()))
        context.store.meta.set("open_alarms", [alarm.key for alarm in self.open()])
        context.after_commit(self.unsaved.clear)

    def _raise(self, station: str, condition: Condition) -> Alarm:
        alarm = Alarm(
            station=station,
            key=os.urandom(6).hex(),
            time=self._clock.now(),
            cause=condition.cause,
            subject=condition.subject,
            value=_rounded(condition.value),
            limit=_rounded(condition.limit),
            detail=condition.detail,
        )
        return self._note("raised", alarm)

    def _note(self, change: Change, alarm: Alarm) -> Alarm:
        self.unsaved.append((change, alarm))
        self._news = True
        del self.unsaved[:-_MOST_UNSAVED]
        return alarm


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")


def missing_reading(context: Context, name: str, reference: str, sample: Sample) -> Condition:
    """For an input with no value. While its whole instrument is lost, that one alarm speaks for it."""
    own_fault = sample.fault != "waiting" and not context.channels.problem(split_reference(reference)[0])
    delay_s = max(1800.0, context.instrument(split_reference(reference)[0]).max_silence_s())
    return Condition("probe_silent", name, own_fault, detail=sample.fault, delay_s=delay_s, clear_s=300)
