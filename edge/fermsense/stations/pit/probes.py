"""A pit's probes as they read now, and the alarms that need no batch."""

from collections.abc import Iterator

from msgspec import Struct

from fermsense.stations.alarms import Condition, missing_reading
from fermsense.stations.channels import Sample
from fermsense.stations.context import Context
from fermsense.stations.pit.settings import PitSettings

_RECENT = 5
_SAME_READING_S = 5.0
_HOT_DELAY_S = 1800.0
_HOT_HYSTERESIS_C = 1.0
_BATTERY_HYSTERESIS_V = 0.1


class ProbeState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    temperature: float | None
    fault: str = ""
    age_s: float | None = None
    trend_c_per_day: float | None = None
    battery_v: float | None = None
    signal_dbm: float | None = None


class Probe:
    def __init__(self, name: str, pit: PitSettings, context: Context) -> None:
        self._name = name
        self._pit = pit
        self._context = context
        self._recent: list[float] = []
        self._taken: float | None = None

    def _sample(self) -> Sample:
        sample = self._context.channels.sample(self._pit.probes[self._name])
        if sample.value is None:
            return sample
        value = self._pit.temperature(self._name, sample.value)
        if value == sample.value:
            return sample
        return sample._replace(value=value, fault="implausible" if value is None else "")

    def state(self, trend: float | None) -> ProbeState:
        sample = self._sample()
        return ProbeState(
            temperature=sample.value,
            fault=sample.fault,
            age_s=None if sample.taken is None else round(self._context.clock.monotonic() - sample.taken),
            trend_c_per_day=None if trend is None or sample.value is None else round(trend, 2),
            battery_v=sample.battery_v,
            signal_dbm=sample.signal_dbm,
        )

    def conditions(self) -> Iterator[Condition]:
        sample, limits = self._sample(), self._pit.alarms
        if sample.value is None:
            yield missing_reading(self._context, self._name, self._pit.probes[self._name], sample)
        elif sample.taken is not None and abs(sample.taken - (self._taken or -1e9)) > _SAME_READING_S:
            self._recent = [*self._recent, sample.value][-_RECENT:]
            self._taken = sample.taken
        yield from self._heat(sample)
        if sample.battery_v is None and sample.value is None:
            yield Condition("low_battery", self._name, raising=False)
        elif sample.battery_v and sample.battery_v < limits.low_battery_v + _BATTERY_HYSTERESIS_V:
            volts, limit = sample.battery_v, limits.low_battery_v
            yield Condition("low_battery", self._name, volts < limit, volts, limit, delay_s=3600, clear_s=600)

    def _heat(self, sample: Sample) -> Iterator[Condition]:
        """Judged on the median of the last few readings: no cleaning, so no real rise is ever hidden."""
        if (sample.value is None and not self._recent) or 0 < len(self._recent) < _RECENT:
            yield Condition("too_hot", self._name, raising=False)
        elif self._recent:
            level, limit = sorted(self._recent)[_RECENT // 2], self._pit.alarms.too_hot_c
            if level > limit - _HOT_HYSTERESIS_C:
                raising = level > limit
                yield Condition(
                    "too_hot", self._name, raising, level, limit, "", _HOT_DELAY_S, _HOT_DELAY_S, self._taken
                )
