"""Putting the stored past right once the time becomes known."""

from fermsense.clock import DAY, HOUR, Correction
from fermsense.commands import SetClock
from fermsense.errors import InputError
from fermsense.events import NODE, ClockCorrected
from fermsense.recorder import Recorder
from fermsense.store import Keep
from fermsense.store.journal import pack
from fermsense.times import iso, parse_time
from fermsense.topics import path


def by_hand(recorder: Recorder, command: SetClock) -> Correction:
    clock, when = recorder.clock, parse_time(command.time)
    if clock.source.synchronised():
        raise InputError(f"NTP keeps this node's clock, which reads {iso(clock.now())}. It needs no setting.")
    correction = clock.correction_to(when, "manual")
    before_boot = recorder.store.journal.between(clock.state.first_id - 1, clock.state.first_id - 1, 1)
    earliest = before_boot[0].time if before_boot else 0.0
    if not command.force and clock.boot_time + correction.shift < earliest - HOUR:
        raise InputError(
            f"If it is now {iso(when)}, this boot began before the previous one ended, at {iso(earliest)}. "
            "Check the date and time zone; force it only if the stored times are the wrong ones."
        )
    if not command.force and before_boot and correction.shift > 365 * DAY:
        raise InputError(f"{iso(when)} is over a year after {iso(clock.now())}. Check the year, or force it.")
    return correction


def apply(recorder: Recorder, correction: Correction) -> None:
    """In a transaction: rewrite the stamps of this boot, and tell receivers. The clock moves on commit."""
    store, state = recorder.store, correction.state
    first_seq = None
    if correction.rewrites:
        store.journal.correct(correction)
        store.records.correct(correction)
        if hours := round(correction.shift / HOUR):
            store.curves.shift(round(correction.since / HOUR), int(correction.until // HOUR) + 1, hours)
        first_seq = store.journal.position(max(state.first_id, store.journal.streams()[0][0] + 1))[1]
    store.meta.set("clock", state)
    event = ClockCorrected(shift_s=round(correction.shift, 3), trust=state.trust, first_seq=first_seq)
    now = correction.until + correction.shift
    store.journal.append(path("events", NODE), now, state.trust, Keep.FOR_GOOD, pack(event))
    recorder.after_commit(lambda: setattr(recorder.clock, "state", state))
