"""Recurring jobs on the monotonic clock."""

import math
from collections.abc import Callable, Hashable


class Schedule:
    """Due jobs run in rounds, in the order added, so none starves and each sees its predecessors' work."""

    def __init__(self, monotonic: Callable[[], float]) -> None:
        self._monotonic = monotonic
        self._jobs: dict[Hashable, tuple[float, Callable[[], None]]] = {}
        self._due: dict[Hashable, float] = {}
        self._round: list[Hashable] = []
        self._soonest = -math.inf

    def add(self, name: Hashable, every_s: float, job: Callable[[], None]) -> None:
        self._jobs[name] = (every_s, job)
        self.hasten(name)

    def hasten(self, *names: Hashable) -> None:
        self._due.update(dict.fromkeys(names, -math.inf))
        self._soonest = -math.inf

    def any_due(self) -> bool:
        return bool(self._round) or self._monotonic() >= self._soonest

    def next_due(self) -> Callable[[], None] | None:
        now = self._monotonic()
        if not self._round and now >= self._soonest:
            self._round = [name for name in reversed(self._jobs) if self._due[name] <= now]
            self._due.update({name: now + self._jobs[name][0] for name in self._round})
            self._soonest = min(self._due.values())
        return self._jobs[self._round.pop()][1] if self._round else None
