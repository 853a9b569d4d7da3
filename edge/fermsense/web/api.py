"""What the API shows. It reads published state and a store of its own, and never waits for the loop."""

import heapq
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Raw, Struct, json

from fermsense.analysis.model import Card
from fermsense.clock import HOUR
from fermsense.commands import Name, When
from fermsense.errors import InputError
from fermsense.health import Health
from fermsense.node import Node
from fermsense.stations.alarms import Alarm, AlarmInfo
from fermsense.stations.base import State
from fermsense.stations.batches import Batch, BatchInfo
from fermsense.stations.notes import Note
from fermsense.stations.reactor import history as reactor_history
from fermsense.stations.spectrometer import history as bench_history
from fermsense.stations.spectrometer.records import Sample
from fermsense.store import Store
from fermsense.times import iso
from fermsense.web import pit_view
from fermsense.web.failures import NotFoundError

T = TypeVar("T")
MOST_ROWS = 500


class Query(Struct, frozen=True, forbid_unknown_fields=True):
    """Names go in the query and never in the path, where a slash or a dot would mean something."""

    station: Name | None = None
    batch: str | None = None
    sample: str | None = None
    since: When | None = None
    until: When | None = None
    hours: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    limit: Annotated[int, Meta(ge=1, le=MOST_ROWS)] = 50


class Overview(Struct, frozen=True):
    now: str
    protected: bool
    health: Health
    stations: list[State]


class ModelInUse(Struct, frozen=True):
    card: Card
    role: str
    stations: list[str]


class ReactorView(Struct, frozen=True):
    batch: BatchInfo | None = None
    trace: reactor_history.Trace | None = None


class Api:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.views: dict[str, Callable[[Query], object]] = {
            "overview": lambda _: self.overview(),
            "models": lambda _: self._models(),
            "outlines": self._stored(self._outlines),
            "pit": self._stored(self._pit),
            "reactor": self._stored(self._reactor),
            "samples": self._stored(self._samples),
            "sample": self._stored(self._sample),
            "batches": self._stored(self._batches),
            "notes": self._stored(self._notes),
            "alarms": self._stored(self._alarms),
        }

    def overview(self) -> Overview:
        node = self._node
        states = [state for name in node.stations if (state := node.states.get(name))]
        return Overview(iso(node.clock.now()), node.config.web.password_hash is not None, node.health, states)

    def _models(self) -> list[ModelInUse]:
        found: dict[tuple[str, str], ModelInUse] = {}
        for station in self._node.stations.values():
            cards = {model.card.id: model.card for model in (*station.lineup.active, *station.lineup.shadow)}
            for info in station.lineup.info:
                if info.id in cards:
                    use = found.setdefault((info.id, info.role), ModelInUse(cards[info.id], info.role, []))
                    use.stations.append(station.id)
        return list(found.values())

    def _stored(self, view: Callable[[Store, Query], object]) -> Callable[[Query], object]:
        def read(query: Query) -> object:
            with Store.read(self._node.config.node.data_dir) as store:
                return view(store, query)

        return read

    def _station(self, query: Query, kind: str = "station") -> str:
        if query.station is None:
            raise InputError(f"Say which {kind}: add ?station=NAME.")
        station = self._node.stations.get(query.station)
        if station is None or kind not in ("station", station.kind):
            raise NotFoundError(f"This node has no {kind} {query.station!r}.")
        return station.id

    def _outlines(self, store: Store, _: Query) -> list[Raw]:
        """Each is encoded at once: a whole cellar's numbers would take megabytes as objects."""
        latest = (_batch(store, pit.id, None) for pit in self._node.config.pit)
        running = (batch for batch in latest if batch and batch.ended_at is None)
        return [Raw(json.encode(pit_view.outline(store, batch))) for batch in running]

    def _pit(self, store: Store, query: Query) -> pit_view.PitView:
        name = self._station(query, "pit")
        pit, batch = self._node.stations[name], _batch(store, name, query.batch)
        if batch is None:
            return pit_view.PitView()
        return pit_view.of_batch(store, batch, list(pit.settings.probes), next(iter(pit.lineup.active), None))

    def _reactor(self, store: Store, query: Query) -> ReactorView:
        batch = _batch(store, self._station(query, "reactor"), query.batch)
        if batch is None:
            return ReactorView()
        since = (batch.ended_at or self._node.clock.now()) - query.hours * HOUR if query.hours else batch.time
        return ReactorView(batch.info(), reactor_history.trace(store, batch, since))

    def _samples(self, store: Store, query: Query) -> list[Sample]:
        return bench_history.samples(store, self._station(query, "spectrometer"), query.limit)

    def _sample(self, store: Store, query: Query) -> bench_history.SampleSpectra:
        station = self._station(query, "spectrometer")
        found = bench_history.sample_spectra(store, station, query.sample or "")
        return _required(found, f"{station} has no sample named {query.sample!r}.")

    def _batches(self, store: Store, query: Query) -> list[BatchInfo]:
        return [batch.info() for batch in store.records.latest(Batch, self._station(query), query.limit)]

    def _notes(self, store: Store, query: Query) -> list[dict[str, Any]]:
        notes = store.records.latest(Note, self._station(query), query.limit)
        return [{"time": iso(note.time), "text": note.text} for note in notes]

    def _alarms(self, store: Store, query: Query) -> list[AlarmInfo]:
        stations = [query.station] if query.station else store.records.stations(Alarm)
        alarms = (
            alarm for station in stations for alarm in store.records.latest(Alarm, station, query.limit)
        )
        return [alarm.info() for alarm in heapq.nlargest(query.limit, alarms, key=lambda alarm: alarm.time)]


def _batch(store: Store, station: str, name: str | None) -> Batch | None:
    """The named batch, or else the station's latest."""
    if name is None:
        return next(iter(store.records.latest(Batch, station)), None)
    return _required(store.records.get(Batch, station, name), f"{station} has no batch named {name!r}.")


def _required(found: T | None, complaint: str) -> T:
    if found is None:
        raise NotFoundError(complaint)
    return found
