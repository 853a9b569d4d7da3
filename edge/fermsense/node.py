"""The stations and their store, driven by one thread: readings and commands in, events and state out."""

import contextlib
import logging
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fermsense import __version__, health, memory, timekeeping
from fermsense import commands as c
from fermsense.clock import Correction, TimeSource
from fermsense.config import Config
from fermsense.config_errors import suggest
from fermsense.errors import FermsenseError, InputError, StorageError
from fermsense.events import NODE
from fermsense.health import BrokerHealth, DiskHealth, Health
from fermsense.instruments.driver import InstrumentSettings
from fermsense.reading import Reading
from fermsense.recorder import Recorder
from fermsense.roster import Roster
from fermsense.schedule import Schedule
from fermsense.stations import rollout
from fermsense.stations.alarms import Board
from fermsense.stations.base import State, Station
from fermsense.stations.channels import Channels
from fermsense.stations.context import Outcome
from fermsense.stations.notes import add_note
from fermsense.stations.pit.rollup import roll_up
from fermsense.store import Store
from fermsense.times import iso

log = logging.getLogger(__name__)

# A step returns after about this long, so that polls and commands never wait for a hundred pits' analysis.
_STEP_S = 0.03


class Status(Struct, frozen=True):
    health: Health
    stations: list[State]


class Node:
    """It starts no threads and opens no ports. `health` and `states` may be read from any thread."""

    def __init__(
        self,
        config: Config,
        source: TimeSource,
        post: Callable[[Callable[[], object]], None],
        live: bool = True,
    ) -> None:
        """A node that is not `live` only takes commands: it sees no readings, so it judges no alarms."""
        self.config = config
        self.recorder = Recorder(config.node.data_dir, source, config.node.rtc)
        self.clock = self.recorder.clock
        self.channels = Channels(config.instrument, self.clock)
        self.emit, self.after_commit = self.recorder.emit, self.recorder.after_commit
        self.simulated = config.node.simulated
        self.allows_simulated_models = config.node.allow_simulated_models
        # The daemon fills these in.
        self.broker_health: Callable[[], BrokerHealth | None] = lambda: None
        self.sender: Callable[[str, c.Command], Future[c.Reply]] | None = None
        self.listeners: list[Callable[[State | Health], None]] = []
        self.config_problem = ""
        self.service_problems: dict[str, str] = {}

        self._post = post
        self._live = live
        self._started = self.clock.monotonic()
        self._board = Board(self.clock)
        self._touched: list[Station[Any]] = []
        self._restored = False
        self.busy = True
        self._roster = Roster(config.stations, self, self.recorder, self._board, self._tell)
        self.stations, self.states = self._roster.stations, self._roster.states
        self._schedule = Schedule(self.clock.monotonic)
        self._schedule.add("clock", 5.0, self._follow_ntp)
        self._schedule.add("curves", 30.0, self._roll_up)
        for station in self.stations.values():
            self._schedule.add(station, station.tick_s, partial(self._roster.tick, station))
        self._schedule.add("tidy", 60.0, self._tidy)
        self._schedule.add("memory", 15.0, memory.give_back)
        self._schedule.add(NODE, 15.0, self._look_at_node)
        self._retry_at = 0.0
        self._recover()
        self.health = self._health()

    @property
    def store(self) -> Store:
        return self.recorder.store

    def instrument(self, instrument_id: str) -> InstrumentSettings:
        return next(each for each in self.config.instrument if each.id == instrument_id)

    def take(self, instrument: str, reading: Reading, monotonic: float) -> None:
        """Accept a poll or frame. The next `step` commits it."""
        self.busy = True
        self.recorder.hold(instrument, reading, monotonic)
        if self.channels.note(instrument, reading, monotonic):
            self._schedule.hasten(*self.stations.values(), NODE)
        elif waiting := [station for station in self.stations.values() if station.awaits_reading]:
            self._schedule.hasten(*waiting)

    def report(self, instrument: str, problem: str | None) -> None:
        if self.channels.report(instrument, problem):
            log.log(logging.WARNING if problem else logging.INFO, "%s: %s", instrument, problem or "is back")
            self.refresh_health()

    def refresh_health(self) -> None:
        self._schedule.hasten(NODE)

    def commit_polls(self) -> None:
        with contextlib.suppress(StorageError):
            self.recorder.flush()

    def step(self) -> bool:
        """Commit waiting polls and do some of what is due. Says whether more is due at once."""
        if self.recorder.problem or not self._restored:
            self._recover()
        self.commit_polls()
        self.busy = True
        deadline = time.monotonic() + _STEP_S
        while time.monotonic() < deadline and (job := self._schedule.next_due()):
            with contextlib.suppress(StorageError):
                job()
        self._save_alarms()
        self.busy = self._schedule.any_due()
        return self.busy

    def execute(self, command: c.Command) -> Outcome:
        """Carry out a command. A refusal is a reply too, and changes nothing."""
        # These two must work while the disk does not.
        needs_disk = not isinstance(command, c.GetStatus | c.Acknowledge)
        return self.run(partial(self.perform, command), needs_disk)

    def run(self, work: Callable[[], Outcome], needs_disk: bool = True) -> Outcome:
        """Run a command's work in one transaction, and bring the stations that it touched up to date."""
        self._touched = []
        try:
            outcome = self.recorder.write(work) if needs_disk else work()
        except Exception as error:
            outcome = _refusal(error)
            self._restore(self._touched)
        for station in self._touched if self._live else ():
            self._roster.tick(station)
        self._save_alarms()
        return outcome

    def call_soon(self, station: str, work: Callable[[], Outcome]) -> Future[c.Reply]:
        def touching() -> Outcome:
            self._touch([station])
            return work()

        return self.later(partial(self.run, touching))

    def later(self, work: Callable[[], Outcome]) -> Future[c.Reply]:
        """From any thread: have the loop call `work`."""
        future: Future[c.Reply] = Future()

        def resolve() -> None:
            outcome = work()
            if isinstance(outcome, Future):
                outcome.add_done_callback(lambda done: future.set_result(done.result()))
            else:
                future.set_result(outcome)

        self._post(resolve)
        return future

    def send(self, node: str, command: c.Command) -> Future[c.Reply]:
        if self.sender is None:
            raise InputError(f"Reaching {node} needs a broker and a site key under [mqtt].")
        return self.sender(node, command)

    def perform(self, command: c.Command) -> Outcome:
        match command:
            case c.GetStatus():
                return c.Reply(True, data=self._status())
            case c.Acknowledge():
                alarms = self._board.acknowledge(command.alarm)
                self._touch({alarm.station for alarm in alarms} - {NODE})
                return c.Reply(True, f"Alarms acknowledged: {len(alarms)}.")
            case c.SetClock():
                self._correct_time(timekeeping.by_hand(self.recorder, command))
                return c.Reply(True, "The clock is set.")
            case c.DeployModel() | c.RollBackModel():
                stations = self._touch(command.stations or self.stations)
                self.after_commit(partial(self._restore, stations))
                if isinstance(command, c.DeployModel):
                    return rollout.deploy(stations, command)
                return rollout.roll_back(stations, command)
        assert isinstance(command, c.StationCommand)
        (station,) = self._touch([command.station])
        if isinstance(command, c.AddNote):
            return add_note(self, command)
        if type(command) not in station.commands:
            raise InputError(
                f"{station.id} is a {station.kind}, and takes no {c.snake_case(type(command).__name__)}."
            )
        roll_up(self.store, self.config.pit, self.clock.now())
        return station.handle(command)

    def close(self) -> None:
        for station in self.stations.values():
            station.close()
        self.commit_polls()
        self.recorder.close()

    def _touch(self, names: Iterable[str]) -> list[Station[Any]]:
        for name in names:
            if name not in self.stations:
                raise InputError(
                    f"{self.config.node.id} has no station {name!r}{suggest(name, self.stations)}"
                )
        stations = [self.stations[name] for name in names]
        self._touched += stations
        return stations

    def _recover(self) -> None:
        """At the start, and every few seconds after the disk has failed."""
        if self.clock.monotonic() < self._retry_at:
            return
        self._retry_at = self.clock.monotonic() + 5.0
        self.refresh_health()
        with contextlib.suppress(StorageError):
            self.recorder.resume()
        if self._restored and self.recorder.problem:
            return
        with contextlib.suppress(StorageError):
            if not self._board.unsaved:
                self.recorder.read(partial(self._board.restore, self.store))
            self._board.retire([NODE, *self.stations])
            self._restored = True
            self._restore(self.stations.values())

    def _restore(self, stations: Collection[Station[Any]]) -> None:
        self._roster.restore(stations)
        self._schedule.hasten(*stations)

    def _tell(self, news: State | Health) -> None:
        for listener in self.listeners:
            listener(news)

    def _save_alarms(self) -> None:
        if self._board.take_news():
            self.refresh_health()
        if self._board.unsaved:
            with contextlib.suppress(StorageError):
                self.recorder.write(partial(self._board.save, self))

    def _roll_up(self) -> None:
        if self.recorder.write(partial(roll_up, self.store, self.config.pit, self.clock.now())):
            self._schedule.hasten("curves")

    def _tidy(self) -> None:
        sent = self.store.journal.sent_through if self.config.mqtt else self.store.journal.last_id
        if self.recorder.tidy(self.config.node.retention_days, self.recorder.read(sent)):
            self._schedule.hasten("tidy")

    def _follow_ntp(self) -> None:
        if correction := self.clock.news():
            self.recorder.write(partial(self._correct_time, correction))

    def _correct_time(self, correction: Correction) -> None:
        timekeeping.apply(self.recorder, correction)
        self.after_commit(partial(self._time_corrected, correction))

    def _time_corrected(self, correction: Correction) -> None:
        log.info("The clock is now %s, and has moved by %+.0f s.", self.clock.trust, correction.shift)
        self._schedule.hasten("curves", NODE)
        self._board.restore(self.store)
        self._restore(self.stations.values())
        for station in self.stations.values() if correction.rewrites else ():
            self.recorder.write(partial(station.time_corrected, self.clock.boot_time))

    def _status(self) -> Status:
        self._look_at_node()
        return Status(self.health, [self.states[name] for name in self.stations if name in self.states])

    def _look_at_node(self) -> None:
        now = self._health()
        self._board.update(NODE, health.conditions(now))
        self.health = replace(now, alarms=[alarm.info() for alarm in self._board.open()])
        self._tell(self.health)

    def _health(self) -> Health:
        (stream, seq), damaged, broker = ("", 0), None, None
        with contextlib.suppress(StorageError):
            stream, seq = self.recorder.read(self.store.journal.position)
            damaged = self.recorder.read(partial(self.store.meta.get, "damaged", str))
            broker = self.recorder.read(self.broker_health)
        free = self.recorder.free_bytes()
        return Health(
            node=self.config.node.id,
            version=__version__,
            stream=stream,
            seq=seq,
            time=iso(self.clock.now()),
            clock=self.clock.trust,
            uptime_s=round(self.clock.monotonic() - self._started),
            memory_mb=memory.resident_mb(),
            simulated=self.simulated,
            broker=broker,
            disk=DiskHealth(
                free_mb=round(free / 2**20),
                low=free < self.recorder.warning_level(),
                problem=self.recorder.problem,
                damaged=damaged if damaged and Path(damaged).exists() else "",
            ),
            instruments=self.channels.health(),
            stations={name: station.kind for name, station in self.stations.items()},
            config_problem=self.config_problem,
            service_problems=self.service_problems,
        )


def _refusal(error: Exception) -> c.Reply:
    if isinstance(error, FermsenseError):
        return c.Reply(False, str(error), transient=not isinstance(error, InputError))
    log.exception("A command failed")
    return c.Reply(False, f"The command failed: {error!r}. The log has the details.", transient=True)
