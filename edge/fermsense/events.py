"""Durable messages on `events/<station>`. Each kind of station adds its own beside these."""

from typing import Literal

from msgspec import Struct

from fermsense.clock import Trust
from fermsense.commands import snake_case

# The station name under which the node speaks for itself.
NODE = "node"


class Envelope(Struct, frozen=True):
    """The keys that every durable message starts with."""

    stream: str
    seq: int
    time: str
    clock: Trust | Literal["corrected"]


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="event", tag=snake_case):
    """In JSON, the key `event` holds the class's name in snake case. Fields avoid the envelope's names."""


class Gap(Event, frozen=True, kw_only=True):
    """Raw polls between these numbers, inclusive, no longer exist. Events among them do."""

    of_stream: str
    first_seq: int
    last_seq: int
    reason: Literal["disk_full", "expired"]


class PollsLost(Event, frozen=True, kw_only=True):
    """Polls that were never stored, because the disk stayed unusable for longer than memory could cover."""

    count: int


class ClockCorrected(Event, frozen=True, kw_only=True):
    """The node's time moved. Add `shift_s` to this stream's times from `first_seq` on, if that is given."""

    shift_s: float
    trust: Trust
    first_seq: int | None = None


class NoteAdded(Event, frozen=True, kw_only=True):
    """An operator's note."""

    text: str
