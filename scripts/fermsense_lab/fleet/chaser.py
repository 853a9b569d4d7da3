"""Decides which missing messages to ask for, and when. No I/O."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass

from fermsense.mqtt.outbox import Resend
from fermsense_lab.fleet.archive import StreamKey
from fermsense_lab.fleet.ledger import Ledger, Span

# A message that seems missing may only be on its way through another collector.
GRACE_S = 1.0
PATIENCE_S = 3.0
_LONGEST_REST_S = 120.0
_MOST_PER_REQUEST = 250
# Less than the 1,000 that Mosquitto queues by default, so that catching up causes no new loss.
_MOST_AWAITED = 750


@dataclass
class _Chase:
    # Numbers up to `ripe` have been missing for the grace time, and those up to `seen` will have by `ripens`.
    seen: int
    ripens: float
    ripe: int = 0
    asked: Span = (0, 0)
    awaited: int = 0
    # While messages are awaited, when to give up on them; otherwise, when to ask next.
    due: float = 0.0
    rest_s: float = 0.0


class Chaser:
    """One request at a time per stream, going round its gaps, so one that never fills blocks no other."""

    def __init__(self) -> None:
        self._chases: dict[StreamKey, _Chase] = {}

    def wake(self, node: str) -> None:
        """A node has come online, so earlier silence says nothing."""
        self._chases = {key: chase for key, chase in self._chases.items() if key[0] != node}

    def requests(
        self, ledgers: Mapping[StreamKey, Ledger], online: Container[str], now: float
    ) -> Iterator[tuple[str, Resend]]:
        """What to ask of which node now, given the streams that have gaps."""
        self._chases = {
            key: self._chases.get(key) or _Chase(ledger.highest, now + GRACE_S)
            for key, ledger in ledgers.items()
            if key[0] in online
        }
        for key, chase in self._chases.items():
            _review(chase, ledgers[key], now)
        room = _MOST_AWAITED - sum(chase.awaited for chase in self._chases.values())
        for key, chase in sorted(self._chases.items(), key=lambda item: item[1].due):
            span = None if chase.awaited or now < chase.due else _next_span(chase, ledgers[key])
            if span is None:
                continue
            count = span[1] - span[0] + 1
            if count > room:
                return
            chase.asked, chase.awaited, chase.due = span, count, now + PATIENCE_S
            room -= count
            yield key[0], Resend(key[1], *span)


def _review(chase: _Chase, ledger: Ledger, now: float) -> None:
    if now >= chase.ripens:
        chase.ripe, chase.seen, chase.ripens = chase.seen, ledger.highest, now + GRACE_S
    if not chase.awaited:
        return
    left = sum(last - first + 1 for first, last in ledger.missing_within(*chase.asked))
    if not left:
        chase.awaited, chase.due, chase.rest_s = 0, now, 0.0
    elif now >= chase.due:
        unanswered = left == chase.awaited
        chase.rest_s = min(2 * chase.rest_s + 1, _LONGEST_REST_S) if unanswered else 0.0
        chase.awaited, chase.due = 0, now + chase.rest_s


def _next_span(chase: _Chase, ledger: Ledger) -> Span | None:
    gaps = ledger.missing_within(chase.asked[1] + 1, chase.ripe) or ledger.missing_within(1, chase.ripe)
    if not gaps:
        return None
    first = gaps[0][0]
    return first, ledger.missing_within(first, min(first + _MOST_PER_REQUEST - 1, chase.ripe))[-1][1]
