"""Follows one pit: its batches, its hourly analysis, and its alarms."""

import math
from collections.abc import Iterator

from fermsense.analysis.data import Series
from fermsense.analysis.pit.inputs import match_probes
from fermsense.analysis.pit.model import PitModel
from fermsense.clock import DAY
from fermsense.commands import Reply, StationCommand
from fermsense.errors import ModelError
from fermsense.result import Result, summarise
from fermsense.stations import batches
from fermsense.stations.alarms import Condition
from fermsense.stations.base import State, Station
from fermsense.stations.batches import Batch, BatchChanged, Batches, BatchInfo, Change
from fermsense.stations.context import Context
from fermsense.stations.lineup import Lineup
from fermsense.stations.pit import history
from fermsense.stations.pit.assessment import Assessment, CurveAnalysed, assess
from fermsense.stations.pit.probes import Probe, ProbeState
from fermsense.stations.pit.settings import PitSettings
from fermsense.store import Keep


class PitState(State, frozen=True, kw_only=True, tag="pit"):
    """`batch` is the running one or, between batches, the last."""

    probes: dict[str, ProbeState] = {}
    batch: BatchInfo | None = None
    running: bool = False
    day: float | None = None
    age_uncertain: bool = False
    result: Result | None = None
    shadow: Result | None = None


class PitStation(Station[PitSettings]):
    kind = "pit"
    commands = batches.COMMANDS
    events = (BatchChanged, CurveAnalysed)
    state_type = PitState
    tables = {
        "curves": history.curves_table,
        "batches": history.batches_table,
        "forecasts": history.forecasts_table,
    }
    lineup: Lineup[PitModel]

    def __init__(self, settings: PitSettings, context: Context) -> None:
        super().__init__(settings, context)
        paths = [settings.model] if settings.model else []
        self.lineup = Lineup(context, self.id, PitModel, paths, self._fits)
        self._batches = Batches(context, self.id, self.kind, self._changed)
        self._probes = {name: Probe(name, settings, context) for name in settings.probes}
        self._assessment: Assessment | None = None
        self._published: CurveAnalysed | None = None

    def _fits(self, model: PitModel) -> None:
        if not match_probes(model.probes, list(self.settings.probes)):
            known, ours = ", ".join(model.probes), ", ".join(self.settings.probes)
            raise ModelError(f"it knows the probes {known}, and this pit has {ours}.")

    def restore(self) -> None:
        self._batches.restore()
        self._assessment = None

    def time_corrected(self, since: float) -> None:
        self._batches.republish(since)

    def handle(self, command: StationCommand) -> Reply:
        return self._batches.handle(command)

    def tick(self) -> None:
        batch = self._batches.latest
        if batch is None:
            return
        first, end = history.hours_of(self.context.store, batch)
        every = self.settings.analyse_every_h
        if self._assessment is None or self._assessment.report.age_h // every != (end - first) // every:
            self._assessment = self._assess(batch)
            if batch.ended_at is None:
                self._publish(batch, self._assessment.report)

    def _assess(self, batch: Batch) -> Assessment:
        store, clock = self.context.store, self.context.clock
        first, end = history.hours_of(store, batch)
        uncertain = not clock.trusted and (batch.ended_at or math.inf) >= clock.boot_time
        return assess(history.load(store, batch), end - first, uncertain, self.lineup, self.settings.alarms)

    def _publish(self, batch: Batch, report: CurveAnalysed) -> None:
        if not report.features or report == self._published:
            return
        self.context.after_commit(lambda: setattr(self, "_published", report))
        lasting = report.final or report.age_h % 24 == 0
        self.context.emit(self.id, report, Keep.FOR_GOOD if lasting else Keep.PROGRESS)
        history.keep_forecast(self.context.store, batch, report.age_h, report.result, report.shadow)

    def _changed(self, change: Change, batch: Batch) -> None:
        over = batch.ended_at is not None and change != "discarded"
        probes = history.load(self.context.store, batch).probes if over else {}
        curves = {name: _by_hour(series) for name, series in probes.items()} if over else None
        self.context.emit(
            self.id, BatchChanged(change=change, kind=self.kind, batch=batch.info(), curves=curves)
        )
        if over:
            self._publish(batch, self._assess(batch).report)
        self._assessment = None

    def conditions(self) -> Iterator[Condition]:
        for probe in self._probes.values():
            yield from probe.conditions()
        if self._batches.running and self._assessment:
            yield from self._assessment.conditions

    def state(self) -> PitState:
        batch, running = self._batches.latest, self._batches.running is not None
        trends = self._assessment.trends if self._assessment and running else {}
        probes = {name: probe.state(trends.get(name)) for name, probe in self._probes.items()}
        words = [f"{name} {p.fault or f'{p.temperature:.1f} °C'}" for name, p in probes.items()]
        if batch is None:
            return PitState(summary=", ".join(["no batch", *words]), probes=probes)
        day = max((batch.ended_at or self.context.clock.now()) - batch.time, 0) / DAY
        uncertain = running and not self.context.clock.trusted
        report = self._assessment.report if self._assessment else None
        result, shadow = (report.result, report.shadow) if report else (None, None)
        age = f"day {day:.1f}{' (uncertain)' if uncertain else ''}" if running else "ended"
        return PitState(
            summary=", ".join([age, *words, *([summarise(result)] if result else [])]),
            probes=probes,
            batch=batch.info(),
            running=running,
            day=round(day, 2),
            age_uncertain=uncertain,
            result=result,
            shadow=shadow,
        )


def _by_hour(series: Series) -> list[float | None]:
    known = dict(zip(series.time_h.astype(int).tolist(), series.temperature.tolist(), strict=True))
    return [known.get(hour) for hour in range(max(known) + 1)]
