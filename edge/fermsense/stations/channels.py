"""The latest reading of every channel, and whether it still counts."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from fermsense.clock import Clock
from fermsense.instruments.driver import InstrumentSettings
from fermsense.reading import Reading

_A_WHILE_S = 45.0


class Sample(NamedTuple):
    """A channel now. It has a value or a fault, never both."""

    value: float | None
    fault: str = ""
    # On the monotonic clock: when the probe measured it, which may be before the poll.
    taken: float | None = None
    battery_v: float | None = None
    signal_dbm: float | None = None
    warning: str = ""


class InstrumentHealth(Struct, frozen=True, omit_defaults=True):
    ok: bool
    problem: str = ""
    age_s: float | None = None


@dataclass
class _Instrument:
    max_silence_s: float
    last_good: float
    heard: float | None = None
    problem: str = ""
    latest: dict[str, tuple[Reading, float]] = field(default_factory=dict)


def split_reference(reference: str) -> tuple[str, str]:
    """`receiver.t0` names the channel `t0` of the instrument `receiver`."""
    instrument, _, channel = reference.partition(".")
    return instrument, channel


class Channels:
    def __init__(self, instruments: Iterable[InstrumentSettings], clock: Clock) -> None:
        self._clock = clock
        self._started = clock.monotonic()
        self._instruments = {
            each.id: _Instrument(each.max_silence_s() if each.channels() else float("inf"), self._started)
            for each in instruments
        }

    def note(self, instrument_id: str, reading: Reading, monotonic: float) -> bool:
        """Take in a reading. Says whether it is news: a channel's first, or the first for a while."""
        instrument = self._instruments[instrument_id]
        known = len(instrument.latest)
        awaited = instrument.heard is not None and monotonic - instrument.heard >= _A_WHILE_S
        instrument.latest.update(dict.fromkeys(reading.values, (reading, monotonic)))
        instrument.heard = monotonic
        if len(reading.faults) < len(reading.values):
            instrument.last_good = monotonic
        return awaited or len(instrument.latest) > known

    def report(self, instrument_id: str, problem: str | None) -> bool:
        """Note why an instrument cannot be read, or that it can. Says whether that is news."""
        instrument = self._instruments[instrument_id]
        before, instrument.problem = instrument.problem, problem or ""
        return before != instrument.problem

    def heard(self, instrument_id: str) -> float | None:
        """When its latest reading came, on the monotonic clock."""
        return self._instruments[instrument_id].heard

    def sample(self, reference: str) -> Sample:
        instrument_id, channel = split_reference(reference)
        instrument, now = self._instruments[instrument_id], self._clock.monotonic()
        if channel not in instrument.latest:
            return Sample(None, "silent" if now - self._started > instrument.max_silence_s else "waiting")
        reading, heard = instrument.latest[channel]
        fault = "silent" if now - heard > instrument.max_silence_s else reading.faults.get(channel, "")
        return Sample(
            None if fault else reading.values[channel],
            fault,
            heard - reading.age_s.get(channel, 0.0),
            reading.battery_v.get(channel),
            reading.signal_dbm.get(channel),
            reading.warnings.get(channel, ""),
        )

    def problem(self, instrument_id: str) -> str:
        """Why a whole instrument is lost, or "". Its probes then raise no alarms of their own."""
        instrument = self._instruments[instrument_id]
        quiet = self._clock.monotonic() - instrument.last_good > instrument.max_silence_s
        return instrument.problem or ("none of its channels gives a valid reading" if quiet else "")

    def health(self) -> dict[str, InstrumentHealth]:
        now = self._clock.monotonic()
        return {
            name: InstrumentHealth(
                not self.problem(name),
                self.problem(name),
                None if each.heard is None else round(now - each.heard),
            )
            for name, each in self._instruments.items()
        }
