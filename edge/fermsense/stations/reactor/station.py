"""Follows one reactor: logs its inputs, estimates what the lab would find, and takes the lab's word."""

import math
import os
from collections.abc import Collection, Iterator
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from fermsense.analysis.reactor.estimator import Estimator
from fermsense.analysis.reactor.model import ReactorModel
from fermsense.commands import CorrectBatch, EndBatch, Reply, StartBatch, StationCommand
from fermsense.errors import ModelError
from fermsense.events import Event
from fermsense.result import Result, summarise
from fermsense.stations.alarms import Condition, missing_reading
from fermsense.stations.base import State, Station, Table
from fermsense.stations.batches import Batch, BatchChanged, Batches, BatchInfo, Change
from fermsense.stations.channels import Sample
from fermsense.stations.context import Context
from fermsense.stations.lineup import Lineup
from fermsense.stations.reactor import alarms, history, lab, replay
from fermsense.stations.reactor.lab import AddLabValue, LabValueChanged, RemoveLabValue
from fermsense.stations.reactor.records import Cycle, Estimate, LabInfo, LabValue, age_h, note_inputs
from fermsense.stations.reactor.settings import UNNAMED_TARGET, ReactorSettings
from fermsense.store import Keep

_LAB_VALUES_SHOWN = 5
# An estimate that has missed this many cycles is no longer shown.
_CURRENT_CYCLES = 2.5


class ReactorCycled(Event, frozen=True, kw_only=True):
    """The inputs that had a current reading and, during a batch, what the models made of them."""

    inputs: dict[str, float]
    batch: str | None = None
    time_h: float | None = None
    result: Result | None = None
    shadow: Result | None = None
    # Whether lab values have corrected the result.
    corrected: bool = False


class InputState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    value: float | None
    unit: str = ""
    fault: str = ""
    warning: str = ""
    age_s: float | None = None
    # Outside the model's training range.
    outside: bool = False


class ReactorState(State, frozen=True, kw_only=True, tag="reactor"):
    """`batch` is the running one or, between batches, the last. `result` is absent unless it is current."""

    inputs: dict[str, InputState] = {}
    target: str = ""
    unit: str = ""
    batch: BatchInfo | None = None
    running: bool = False
    age_h: float | None = None
    age_uncertain: bool = False
    result: Result | None = None
    shadow: Result | None = None
    result_age_s: float | None = None
    corrected: bool = False
    drifting: bool = False
    # The batch's latest, newest first.
    lab: list[LabInfo] = []


class ReactorStation(Station[ReactorSettings]):
    kind = "reactor"
    commands = (StartBatch, CorrectBatch, EndBatch, AddLabValue, RemoveLabValue)
    events: ClassVar[tuple[type[Event], ...]] = (BatchChanged, ReactorCycled, LabValueChanged)
    state_type = ReactorState
    tables: ClassVar[dict[str, Table]] = {
        "reactor": history.log_table,
        "estimates": history.estimates_table,
        "lab": history.lab_table,
    }
    lineup: Lineup[ReactorModel]

    def __init__(self, settings: ReactorSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.tick_s = min(settings.cycle_s / 2, Station.tick_s)
        paths = [settings.model] if settings.model else []
        self.lineup = Lineup(context, self.id, ReactorModel, paths, self._fits)
        self._batches = Batches(context, self.id, self.kind, self._changed)
        # By role, "result" or "shadow". They are rebuilt from the store when next needed.
        self._estimators: dict[str, Estimator] = {}
        self._latest: ReactorCycled | None = None
        self._cycled_at = -math.inf
        self._due_now = True

    def _fits(self, model: ReactorModel) -> None:
        if absent := [name for name in model.recipe.inputs if name not in self.settings.inputs]:
            raise ModelError(f"it needs {', '.join(absent)}; add that under this reactor's inputs.")
        if self.settings.target not in (None, model.card.target):
            raise ModelError(
                f"it estimates {model.card.target}, and the target here is {self.settings.target}."
            )

    @property
    def _target(self) -> str:
        return self.settings.target or next((each.card.target for each in self.lineup.active), UNNAMED_TARGET)

    def restore(self) -> None:
        self._batches.restore()
        last = self.context.store.records.latest(Cycle, self.id, before=self.context.clock.now() + 1)
        self._cycled_at = last[0].time if last else -math.inf
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._estimators, self._latest, self._due_now = {}, None, True

    def time_corrected(self, since: float) -> None:
        self._batches.republish(since)
        for record in self.context.store.records.during(LabValue, self.id, since):
            lab.announce(self.context, "corrected", record)

    def _changed(self, change: Change, batch: Batch) -> None:
        self.context.emit(self.id, BatchChanged(change=change, kind=self.kind, batch=batch.info()))
        self._start_afresh()

    def handle(self, command: StationCommand) -> Reply:
        match command:
            case AddLabValue():
                return lab.add(self.context, command, self._target, self._lab_value_added)
            case RemoveLabValue():
                self._estimators, self._due_now = {}, True
                return lab.remove(self.context, command)
        return self._batches.handle(command)

    def _lab_value_added(self, added: LabInfo) -> None:
        if self._batches.running and added.batch == self._batches.running.key:
            for estimator in self._estimators.values():
                replay.tell(estimator, added)
            # An instant has one cycle. If this one has had it, the next poll brings the correction.
            self._due_now |= self.context.clock.now() > self._cycled_at

    def _samples(self) -> dict[str, Sample]:
        return {name: self.context.channels.sample(channel) for name, channel in self.settings.inputs.items()}

    @property
    def awaits_reading(self) -> bool:
        return self._due_now or self._starts_a_cycle(self.context.clock.now())

    def _starts_a_cycle(self, time: float) -> bool:
        return time // self.settings.cycle_s * self.settings.cycle_s > self._cycled_at

    def _is_due(self, now: float, samples: Collection[Sample]) -> bool:
        """A cycle follows the first poll of its period, so that slow polling adds no lag."""
        if now <= self._cycled_at or any(each.fault == "waiting" for each in samples):
            return False
        at, batch = self.context.clock.at, self._batches.running
        taken = [at(each.taken) for each in samples if each.taken is not None and each.value is not None]
        if batch and taken and max(taken) <= batch.time <= now:
            # These readings are of whatever was in the vessel before.
            return False
        overdue = now - self._cycled_at >= self.settings.cycle_s + self.tick_s / 2
        return self._due_now or overdue or self._starts_a_cycle(max(taken, default=now))

    def tick(self) -> None:
        now, samples = self.context.clock.now(), self._samples()
        if not self._is_due(now, samples.values()):
            return
        inputs = {name: sample.value for name, sample in samples.items() if sample.value is not None}
        batch = self._batches.running
        if batch and batch.time < now:
            self._record(now, self._estimate(batch, now, inputs))
        elif inputs:
            # Kept because a batch is often entered some time after it began.
            self._record(now, ReactorCycled(inputs=inputs))

    def _estimate(self, batch: Batch, now: float, inputs: dict[str, float]) -> ReactorCycled:
        results, time_h = {}, age_h(batch, now)
        for role, models in (("result", self.lineup.active), ("shadow", self.lineup.shadow)):
            if models and self._age_uncertain(batch):
                results[role] = models[0].answer("too_little_data", reason="the clock is not set")
            elif models:
                if role not in self._estimators:
                    self._estimators[role] = replay.caught_up(self.context.store, batch, models[0], now)
                results[role] = self._estimators[role].step(time_h, inputs)
        return ReactorCycled(
            inputs=inputs,
            batch=batch.key,
            time_h=time_h,
            result=results.get("result"),
            shadow=results.get("shadow"),
            corrected="result" in self._estimators and self._estimators["result"].corrected,
        )

    def _age_uncertain(self, batch: Batch) -> bool:
        """An unset clock still measures the age of a batch that was started on it since the boot."""
        clock = self.context.clock
        return not clock.trusted and (batch.time < clock.boot_time or "time" in batch.typed)

    def _record(self, now: float, cycled: ReactorCycled) -> None:
        store, result = self.context.store, cycled.result
        cycle = Cycle(station=self.id, key=f"{now:.0f}{os.urandom(2).hex()}", time=now, inputs=cycled.inputs)
        if result:
            value = result.prediction if isinstance(result.prediction, float) else None
            estimate = Estimate(value, result.status, result.low, result.high, result.model)
            cycle = replace(cycle, estimate=estimate, simulated=result.simulated)
        if self._due_now:
            note_inputs(store, self.id, list(self.settings.inputs))
        store.records.put(cycle)
        self.context.emit(self.id, cycled, Keep.PROGRESS)
        self._latest, self._cycled_at, self._due_now = cycled, now, False

    def _current(self) -> ReactorCycled:
        """The latest cycle, unless the disk or a stall has kept it from being renewed."""
        fresh = self.context.clock.now() - self._cycled_at < _CURRENT_CYCLES * self.settings.cycle_s
        return self._latest if self._latest and fresh else ReactorCycled(inputs={})

    def conditions(self) -> Iterator[Condition]:
        estimator, limits, clock = self._estimators.get("result"), self.settings.alarms, self.context.clock
        for name, sample in self._samples().items():
            if sample.value is None:
                yield missing_reading(self.context, name, self.settings.inputs[name], sample)
            if self._batches.running:
                yield from alarms.of_input(name, sample, estimator, limits)
        if self._batches.running and self.lineup.active:
            observed = clock.monotonic() - (clock.now() - self._cycled_at)
            yield from alarms.of_estimate(self._current().result, estimator, observed, limits)

    def state(self) -> ReactorState:
        now, estimator = self.context.clock.now(), self._estimators.get("result")
        units = dict(self.settings.units)
        for model in self.lineup.active:
            units = {model.card.target: model.card.unit} | model.card.units | units
        inputs = {
            name: InputState(
                value=sample.value,
                unit=units.get(name, ""),
                fault=sample.fault,
                warning=sample.warning,
                age_s=None if sample.taken is None else round(self.context.clock.monotonic() - sample.taken),
                outside=bool(estimator and name in estimator.outside),
            )
            for name, sample in self._samples().items()
        }
        batch, running, cycled = self._batches.latest, self._batches.running, self._current()
        unit = units.get(self._target, "")
        state = ReactorState(
            inputs=inputs,
            target=self._target,
            unit=unit,
            batch=batch.info() if batch else None,
            running=running is not None,
            age_h=round(max(age_h(batch, batch.ended_at or now), 0), 2) if batch else None,
            age_uncertain=running is not None and self._age_uncertain(running),
            result=cycled.result and replace(cycled.result, unit=unit),
            shadow=cycled.shadow,
            result_age_s=round(now - self._cycled_at) if cycled.result else None,
            corrected=cycled.corrected,
            drifting=bool(estimator and estimator.drifting),
            lab=self._recent_lab_values(batch, estimator) if batch else [],
        )
        return replace(state, summary=_summary(state))

    def _recent_lab_values(self, batch: Batch, estimator: Estimator | None) -> list[LabInfo]:
        recent = self.context.store.records.latest(LabValue, self.id, _LAB_VALUES_SHOWN)
        infos = (record.info(batch) for record in recent if record.time >= batch.time)
        doubted = estimator.doubted if estimator else []
        return [replace(info, doubted=(info.time_h, info.value) in doubted) for info in infos]


def _summary(state: ReactorState) -> str:
    words = [
        f"hour {state.age_h:.1f}{' (uncertain)' if state.age_uncertain else ''}"
        if state.running
        else "no batch"
    ]
    if state.result:
        words.append(summarise(state.result))
    if state.lab and state.lab[0].doubted:
        words.append(f"lab value {state.lab[0].value:g} looks mistyped")
    shown = {name: each for name, each in state.inputs.items() if each.value is None or not state.result}
    words += [
        f"{name} {each.fault or f'{each.value:.4g} {each.unit}'.rstrip()}" for name, each in shown.items()
    ]
    return ", ".join(words)
