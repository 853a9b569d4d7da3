"""A spectrometer on a bench: its commands, its state and its alarms."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from msgspec.structs import replace

from fermsense.analysis.spectra.model import SpectraModel
from fermsense.commands import Reply, StationCommand
from fermsense.errors import ModelError
from fermsense.events import Event
from fermsense.instruments.spectrometer import Measurement, SpectrometerInstrument
from fermsense.stations.alarms import Condition
from fermsense.stations.base import State, Station, Table
from fermsense.stations.batches import BatchInfo
from fermsense.stations.context import Context, Outcome
from fermsense.stations.lineup import Lineup
from fermsense.stations.spectrometer import charge, history
from fermsense.stations.spectrometer.bench import Bench, describe, refused
from fermsense.stations.spectrometer.commands import (
    COMMANDS,
    FillCharge,
    LabelSample,
    ScanCheck,
    ScanSample,
    TakeReference,
)
from fermsense.stations.spectrometer.records import Refusal, Role, Sample, SampleChanged, Scanned, StoredScan
from fermsense.stations.spectrometer.references import CheckState, ReferenceRole, References, ReferenceState
from fermsense.stations.spectrometer.samples import Samples, labelled, new_classes
from fermsense.stations.spectrometer.scoring import Agreement, agreement
from fermsense.stations.spectrometer.settings import SpectrometerSettings
from fermsense.stations.spectrometer.worker import Worker, then


class SpectrometerState(State, frozen=True, kw_only=True, tag="spectrometer"):
    # Who answers on the port, or why nothing does.
    instrument: str = ""
    problem: str = ""
    # The role of the scan under way, and of the one that should come next: dark, white, sample or repack.
    scanning: str = ""
    next: str = ""
    references: dict[str, ReferenceState] = {}
    # The latest sample, and why the latest scan was refused, if it was.
    sample: Sample | None = None
    refusal: Refusal | None = None
    check: CheckState | None = None
    agreement: tuple[Agreement, ...] = ()


class SpectrometerStation(Station[SpectrometerSettings]):
    kind = "spectrometer"
    commands = COMMANDS
    events: ClassVar[tuple[type[Event], ...]] = (Scanned, SampleChanged)
    state_type = SpectrometerState
    tables: ClassVar[dict[str, Table]] = {"spectra": history.spectra_table}
    lineup: Lineup[SpectraModel]

    def __init__(self, settings: SpectrometerSettings, context: Context) -> None:
        super().__init__(settings, context)
        instrument = context.instrument(settings.instrument)
        assert isinstance(instrument, SpectrometerInstrument)
        self.lineup = Lineup(context, self.id, SpectraModel, settings.models, _fits, several=True)
        self._instrument = instrument
        self._worker = Worker(context, self.id, instrument, self.restore)
        self._samples = Samples(context, self.id)

    def restore(self) -> None:
        last = next((each.scan for each in self.context.store.records.latest(StoredScan, self.id)), None)
        known = self._worker.identity or last
        self._references = self._references_of(known.serial if known else "")
        self._refusal = last.refusal if last else None
        self._samples.restore()
        recent = [each.sample for each in self._samples.recent]
        self._agreement = tuple(filter(None, (agreement(model, recent) for model in self.lineup.active)))

    def tick(self) -> None:
        self._worker.watch()

    def close(self) -> None:
        self._worker.close()

    def handle(self, command: StationCommand) -> Outcome:
        match command:
            case TakeReference(reference="white"):
                least = self._instrument.least_white
                return self._scan("white", command.repeats, lambda b: b.white(least, command.new_lamp))
            case TakeReference() if self._instrument.needs_dark:
                return self._scan("dark", command.repeats, Bench.dark)
            case TakeReference():
                return Reply(True, "This instrument needs no dark reference: it takes one within every scan.")
            case ScanCheck():
                return self._scan("check", command.repeats, lambda bench: bench.check(command.new_standard))
            case ScanSample():
                return self._scan_sample(command)
            case LabelSample():
                return self._label(command)
            case FillCharge():
                return self._fill_charge(command)
        raise TypeError(command)

    def conditions(self) -> Iterator[Condition]:
        for role, reference in self._reference_states().items():
            if reference.status == "expired":
                yield Condition("reference_expired", role)
        if drift := self._references.calibration.drift:
            yield Condition("drift", "check sample", detail=drift)
        for each in self._agreement:
            if each.drifted:
                yield Condition("drift", each.target, detail=each.finding())

    def state(self) -> SpectrometerState:
        worker, references = self._worker, self._reference_states()
        sample = next((each.info() for each in self._samples.recent), None)
        lacking = next((role for role, each in references.items() if each.status != "valid"), "")
        if worker.activity or worker.problem:
            summary = f"scanning the {worker.activity}" if worker.activity else "instrument lost"
        elif lacking:
            summary = f"needs a {lacking} reference"
        else:
            summary = self._refusal.message if self._refusal else describe(sample) if sample else "ready"
        return SpectrometerState(
            summary=summary,
            instrument=str(worker.identity or ""),
            problem=worker.problem,
            scanning=worker.activity,
            next=lacking or ("repack" if self._samples.awaiting_repack() else "sample"),
            references=references,
            sample=sample,
            refusal=self._refusal,
            check=self._references.check_state(),
            agreement=self._agreement,
        )

    def _references_of(self, serial: str) -> References:
        roles: tuple[ReferenceRole, ...] = ("dark", "white") if self._instrument.needs_dark else ("white",)
        return References(self.context, serial, roles, self.settings.reference_h)

    def _reference_states(self) -> dict[str, ReferenceState]:
        return {
            role: self._references.state(role, self.context.clock.now()) for role in self._references.roles
        }

    def _drift(self) -> str:
        """The failed check, if any, that stands against a charge."""
        drifted = (each for each in self._agreement if each.drifted and each.target in charge.MEASURED)
        biased = (f"{each.target} is {each.finding()}" for each in drifted)
        return self._references.calibration.drift or next(biased, "")

    def _scan(self, role: Role, repeats: int | None, conclude: Callable[[Bench], Reply]) -> Outcome:
        started = self.context.clock.now()
        if self._worker.activity:
            return Reply(False, f"{self.id} is still scanning. Wait for that to finish.", transient=True)
        if refusal := self._references.lacking(role, started):
            return refused(refusal)

        def finish(measurement: Measurement) -> Reply:
            references = self._references = self._references_of(measurement.serial)
            reply = conclude(
                Bench(self.settings, self.context, self.lineup, references, role, measurement, started)
            )
            self.restore()
            return reply

        return self._worker.measure(role, repeats or self.settings.repeats, finish)

    def _scan_sample(self, command: ScanSample) -> Outcome:
        def sample_named(name: str | None) -> Sample:
            sample = self._samples.for_scan(replace(command, sample=name), self.settings.repacks)
            return labelled(sample, command.labels, self.lineup.active)

        # A bad command is refused at once. After the scan the sample is read again: it may have new labels.
        name = sample_named(command.sample).name
        scanned = self._scan(
            "sample", command.repeats, lambda b: b.sample(sample_named(name), self._samples, self._drift())
        )
        return then(scanned, self._fill_charge_if_asked)

    def _fill_charge_if_asked(self, scanned: Reply) -> Outcome:
        """In a transaction of its own, so that the scan is kept even if the pit refuses."""
        sample = scanned.data
        if not (isinstance(sample, Sample) and sample.finished and sample.pit):
            return scanned
        command = FillCharge(station=self.id, pit=sample.pit, node=sample.node or None, sample=sample.name)
        filled = self.context.call_soon(self.id, lambda: self._fill_charge(command))
        return then(
            filled, lambda r: replace(r, message=f"{scanned.message} {r.message}", data=r.data or sample)
        )

    def _fill_charge(self, command: FillCharge) -> Outcome:
        sample = self._samples.find(command.sample).sample
        correction = charge.correction(command, sample, self._drift())

        def note(corrected: Reply) -> Reply:
            if not corrected.ok:
                return corrected
            batch = corrected.data.name if isinstance(corrected.data, BatchInfo) else corrected.data["name"]
            stored = self._samples.find(sample.name)
            noted = replace(stored.sample, pit=command.pit, node=command.node or "", charged=batch)
            message = f"The charge of batch {batch} in {command.pit} is filled in."
            return self._saved(noted, stored.time, message)

        if command.node:
            sent = self.context.send(command.node, correction)
            return then(sent, lambda reply: self.context.call_soon(self.id, lambda: note(reply)))
        return then(self.context.perform(correction), note)

    def _label(self, command: LabelSample) -> Reply:
        stored = self._samples.find(command.sample)
        sample = labelled(stored.sample, command.labels, self.lineup.active)
        if command.discard is not None:
            sample = replace(sample, discarded=command.discard)
        labels = ", ".join(f"{name} = {value}" for name, value in sample.labels.items()) or "no labels"
        message = f"{sample.name} is discarded." if sample.discarded else f"{sample.name} has {labels}."
        return self._saved(sample, stored.time, message + new_classes(sample, self.lineup.active))

    def _saved(self, sample: Sample, when: float, message: str) -> Reply:
        saved = self._samples.save(sample, when)
        self.restore()
        return Reply(True, message, saved)


def _fits(model: SpectraModel) -> None:
    if model.y_unit not in ("", "absorbance", "reflectance") or model.x_unit not in ("", "nm", "cm-1"):
        raise ModelError(f"it needs {model.y_unit} by {model.x_unit}, and scans are absorbance by nm.")
