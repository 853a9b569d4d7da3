"""What a reactor keeps for good: its cycles and its lab values. Their times say which batch they are of."""

import math
from collections.abc import Iterator
from typing import ClassVar, TypeVar

from msgspec import Struct

from fermsense.clock import HOUR
from fermsense.result import Status
from fermsense.stations.batches import Batch
from fermsense.store import Record, Store
from fermsense.times import iso

R = TypeVar("R", bound=Record)


class Estimate(Struct, frozen=True, array_like=True):
    """The part of a result that changes from cycle to cycle."""

    prediction: float | None
    status: Status
    low: float | None
    high: float | None
    model: str


class Cycle(Record, frozen=True, kw_only=True):
    """The inputs that had a current reading, and what was made of them."""

    kind: ClassVar[str] = "cycle"

    inputs: dict[str, float]
    estimate: Estimate | None = None
    # Whether the model was trained on simulated data.
    simulated: bool = False


class LabInfo(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str
    batch: str
    target: str
    value: float
    sampled: str
    entered: str
    time_h: float
    available_h: float
    # In a station's state: it is being ignored as probably mistyped.
    doubted: bool = False


class LabValue(Record, frozen=True, kw_only=True):
    """`time` is when the sample was taken."""

    kind: ClassVar[str] = "lab_value"

    target: str
    value: float
    entered_at: float

    def info(self, batch: Batch) -> LabInfo:
        return LabInfo(
            id=self.key,
            batch=batch.key,
            target=self.target,
            value=self.value,
            sampled=iso(self.time),
            entered=iso(self.entered_at),
            time_h=age_h(batch, self.time),
            available_h=age_h(batch, max(self.entered_at, self.time)),
        )


def age_h(batch: Batch, time: float) -> float:
    """Rounded, so that an exported log holds the very numbers that the station scored."""
    return round((time - batch.time) / HOUR, 6)


def span_of(batch: Batch) -> tuple[float, float]:
    """A batch's records are from the first time up to the second: after its start, and through its end."""
    return math.nextafter(batch.time, math.inf), math.nextafter(batch.ended_at or math.inf, math.inf)


def of_batch(
    store: Store, kind: type[R], batch: Batch, since: float = -math.inf, until: float = math.inf
) -> Iterator[R]:
    first, end = span_of(batch)
    return store.records.during(kind, batch.station, max(since, first), min(until, end))


def logged_inputs(store: Store, station: str) -> list[str]:
    """The name of every input that a reactor has ever had."""
    return store.meta.get(f"reactor_inputs/{station}", list[str]) or []


def note_inputs(store: Store, station: str, names: list[str]) -> None:
    known = logged_inputs(store, station)
    if added := [name for name in names if name not in known]:
        store.meta.set(f"reactor_inputs/{station}", known + added)
