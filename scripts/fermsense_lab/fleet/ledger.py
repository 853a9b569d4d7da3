"""What is known of one stream: which numbers are missing, and how its clock was corrected. No I/O."""

import bisect
from typing import TypeAlias

from msgspec import Struct

# The first and last seq, inclusive.
Span: TypeAlias = tuple[int, int]


class Shift(Struct, frozen=True):
    """A `clock_corrected` event at `seq`. `outdated` says that it was sent before any later correction."""

    first_seq: int
    seq: int
    seconds: float
    outdated: bool


class Ledger(Struct):
    highest: int = 0
    missing: list[Span] = []
    shifts: list[Shift] = []

    @property
    def count_missing(self) -> int:
        return sum(last - first + 1 for first, last in self.missing)

    def expect(self, seq: int) -> None:
        """Note that the node has sent everything up to here."""
        if seq > self.highest:
            joins = self.missing and self.missing[-1][1] == self.highest
            self.missing.append((self.missing.pop()[0] if joins else self.highest + 1, seq))
            self.highest = seq

    def missing_within(self, first: int, last: int) -> list[Span]:
        return [(max(low, first), min(high, last)) for low, high in self.missing[self._touching(first, last)]]

    def settle(self, first: int, last: int) -> None:
        """These numbers have arrived, or never will."""
        touched = self._touching(first, last)
        if spans := self.missing[touched]:
            ends = (spans[0][0], first - 1), (last + 1, spans[-1][1])
            self.missing[touched] = [(low, high) for low, high in ends if low <= high]

    def shifts_of(self, seq: int) -> list[Shift]:
        return [each for each in self.shifts if each.first_seq <= seq < each.seq]

    def _touching(self, first: int, last: int) -> slice:
        start = bisect.bisect_left(self.missing, first, key=lambda span: span[1])
        stop = bisect.bisect_right(self.missing, last, key=lambda span: span[0])
        return slice(start, stop if first <= last else start)
