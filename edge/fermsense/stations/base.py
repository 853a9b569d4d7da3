"""What a station is. A new kind subclasses these, and gets a line in `kinds.py` and in `Config`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from msgspec import Struct

from fermsense.commands import Name, StationCommand
from fermsense.events import Event
from fermsense.stations.alarms import AlarmInfo, Condition
from fermsense.stations.context import Context, Outcome
from fermsense.stations.lineup import Lineup, ModelInfo
from fermsense.store import Store


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the configuration. A `Path` starts at the file's folder; bad values raise ValueError."""


class StationSettings(Settings, frozen=True, kw_only=True):
    id: Name

    def channels(self) -> Mapping[str, str]:
        """The `instrument.channel` that it reads for each of its inputs."""
        return {}

    def instruments(self) -> Sequence[str]:
        """The instruments that it drives itself."""
        return ()


class State(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    """What a dashboard shows of a station now. The station gives the summary, and the node the rest."""

    # One line in English, for `status` and the monitor.
    summary: str = ""
    id: str = ""
    time: str = ""
    clock: str = ""
    simulated: bool = False
    alarms: list[AlarmInfo] = []
    models: list[ModelInfo] = []


@dataclass(frozen=True)
class Selection:
    """Which rows to export."""

    station: str | None = None
    batch: str | None = None
    since: float = -inf
    until: float = inf

    def stations(self, known: Iterable[str]) -> list[str]:
        return [each for each in known if self.station in (None, each)]


# Yields a header, then the rows.
Table: TypeAlias = Callable[[Store, Selection], Iterator[Sequence[float | str | None]]]


S = TypeVar("S", bound=StationSettings)


class Station(Generic[S]):
    """Lives on the loop. Only `tick`, `handle` and `time_corrected` may write, each in a transaction."""

    kind: ClassVar[str]
    commands: ClassVar[tuple[type[StationCommand], ...]] = ()
    events: ClassVar[tuple[type[Event], ...]] = ()
    state_type: ClassVar[type[State]]
    tables: ClassVar[Mapping[str, Table]] = {}

    lineup: Lineup[Any]
    # How often the node calls `tick`, then looks at `conditions` and `state`.
    tick_s = 30.0

    def __init__(self, settings: S, context: Context) -> None:
        self.id = settings.id
        self.settings = settings
        self.context = context

    def restore(self) -> None:
        """Rebuild memory from the store: at the start, and after a rollback, a new model or a new time."""

    def time_corrected(self, since: float) -> None:
        """The stamps from `since` on have been rewritten. Publish again what receivers need."""

    @property
    def awaits_reading(self) -> bool:
        """Whether it should tick as soon as a poll comes."""
        return False

    def tick(self) -> None:
        """Do what is due. It is skipped while the disk cannot be written."""

    def handle(self, command: StationCommand) -> Outcome:
        """Carry out one of `commands`, or raise InputError."""
        raise NotImplementedError

    def conditions(self) -> Iterable[Condition]:
        return ()

    def state(self) -> State:
        raise NotImplementedError

    def close(self) -> None:
        """Let go of threads and ports."""
