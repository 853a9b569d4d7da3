"""A node's stations: keeps each one restored, ticked and watched, and its failures to itself."""

import contextlib
import logging
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from fermsense.errors import StorageError
from fermsense.recorder import Recorder
from fermsense.stations.alarms import Board, Condition
from fermsense.stations.base import State, Station, StationSettings
from fermsense.stations.context import Context
from fermsense.stations.kinds import make_station
from fermsense.times import iso

log = logging.getLogger(__name__)


class Roster:
    def __init__(
        self,
        settings: Iterable[StationSettings],
        context: Context,
        recorder: Recorder,
        board: Board,
        tell: Callable[[State], None],
    ) -> None:
        self._context = context
        self._recorder = recorder
        self._board = board
        self._tell = tell
        self.stations = {each.id: make_station(each, context) for each in settings}
        self.states: dict[str, State] = {}

    def restore(self, stations: Iterable[Station[Any]]) -> None:
        for station in stations:
            try:
                self._recorder.read(station.lineup.restore)
                self._recorder.read(station.restore)
            except StorageError:
                return
            except Exception:
                log.exception("%s could not be restored", station.id)

    def tick(self, station: Station[Any]) -> None:
        """Let a station work, if the disk allows, then judge its alarms and tell of its state."""
        conditions = [Condition("model_refused", detail=problem) for problem in station.lineup.problems[:1]]
        try:
            with contextlib.suppress(StorageError):
                self._recorder.write(station.tick)
            conditions += self._recorder.read(lambda: list(station.conditions()))
            state = self._recorder.read(station.state)
        except StorageError:
            return
        except Exception as error:
            log.exception("%s failed", station.id)
            # What it can no longer judge has not been mended.
            conditions += [
                Condition(each.cause, each.subject, False) for each in self._board.open(station.id)
            ]
            conditions.append(Condition("station_failed", detail=repr(error), clear_s=600))
            state = station.state_type(summary="failed: see the log")
        self._board.update(station.id, conditions)
        clock = self._context.clock
        self.states[station.id] = state = replace(
            state,
            id=station.id,
            time=iso(clock.now()),
            clock=clock.trust,
            simulated=self._context.simulated,
            alarms=[alarm.info() for alarm in self._board.open(station.id)],
            models=station.lineup.info,
        )
        self._tell(state)
