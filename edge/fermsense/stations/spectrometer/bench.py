"""What becomes of a measurement: it is judged, stored raw, scored and answered."""

import os

from msgspec.structs import replace

from fermsense.analysis.spectra.model import SpectraModel
from fermsense.commands import Reply
from fermsense.instruments.spectrometer import Measurement
from fermsense.result import summarise
from fermsense.stations.context import Context
from fermsense.stations.lineup import Lineup
from fermsense.stations.spectrometer import history, quality, scoring
from fermsense.stations.spectrometer.records import Refusal, Role, Sample, Scan, Scanned, StoredScan
from fermsense.stations.spectrometer.references import References
from fermsense.stations.spectrometer.samples import Samples, new_classes
from fermsense.stations.spectrometer.settings import SpectrometerSettings

_NEEDS_STANDARD = Refusal(
    "needs_standard",
    "The instrument's settings have changed since the check sample was first scanned. Use --new-standard.",
)


def refused(refusal: Refusal) -> Reply:
    return Reply(False, refusal.message, refusal)


class Bench:
    """One measurement, within one transaction. Call the method for its role."""

    def __init__(
        self,
        settings: SpectrometerSettings,
        context: Context,
        lineup: Lineup[SpectraModel],
        references: References,
        role: Role,
        measurement: Measurement,
        started: float,
    ) -> None:
        self._station, self._limits = settings.id, settings.limits
        self._context, self._lineup, self._references = context, lineup, references
        scan = Scan(
            id=os.urandom(6).hex(),
            role=role,
            serial=measurement.serial,
            setup=measurement.setup,
            wavelengths=measurement.wavelengths.round(6).tolist(),
            counts=measurement.counts.tolist(),
            temperature_c=measurement.temperature_c,
            lamp=measurement.lamp,
            simulated=context.simulated,
        )
        self._dark = references.scan("dark") if role != "dark" else None
        refusal = references.lacking(role, started, scan)
        scan = replace(scan, refusal=refusal or (quality.SATURATED if measurement.saturated else None))
        self._scan = scan if refusal else self._against_references(scan)

    def _against_references(self, scan: Scan) -> Scan:
        white, dark = self._references.scan("white"), self._dark
        scan = replace(scan, dark=dark.id if dark else "")
        if scan.role in ("white", "dark") or white is None:
            return scan
        refusal = scan.refusal or quality.judge_sample(scan, white, dark, self._limits)
        return replace(
            scan, white=white.id, absorbance=quality.absorbance(scan, white, dark), refusal=refusal
        )

    def dark(self) -> Reply:
        if refusal := self._keep():
            return refused(refusal)
        self._references.save(dark=self._scan.id)
        return Reply(True, "The dark reference is taken.")

    def white(self, least: float, new_lamp: bool) -> Reply:
        scan, before = self._scan, self._references.scan("white")
        same_lamp = before and before.comparable_with(scan) and not new_lamp
        best = self._references.calibration.best_white if same_lamp else 0.0
        if refusal := self._keep(
            scan.refusal or quality.judge_white(scan, self._dark, best, least, self._limits)
        ):
            return refused(refusal)
        level = quality.level(scan, self._dark)
        self._references.save(white=scan.id, best_white=max(best, level))
        compared = f", at {level / best:.0%} of its best brightness" if best else ""
        return Reply(True, f"The white reference is taken{compared}.")

    def check(self, new_standard: bool) -> Reply:
        scan, standard = self._scan, None if new_standard else self._references.scan("standard")
        if refusal := self._keep(
            _NEEDS_STANDARD if standard and not standard.comparable_with(scan) else None
        ):
            return refused(refusal)
        if standard is None:
            self._references.save(standard=scan.id, check=scan.id, drift="")
            return Reply(True, "This scan is now the standard. Seal the check sample, and scan it every day.")
        drift = scoring.check_drift(scan, standard, self._lineup.active, self._limits.check_differs)
        self._references.save(check=scan.id, drift=drift)
        if drift:
            return Reply(
                False, f"Drift: {drift}. Clean the window and the tile, take a white, and check again."
            )
        return Reply(True, "The check has passed.")

    def sample(self, sample: Sample, samples: Samples, drift: str) -> Reply:
        earlier = history.scans_of(self._context.store, self._station, sample)
        scan = self._scan = replace(self._scan, sample=sample.name)
        if refusal := self._keep(scan.refusal or quality.judge_repack(scan, earlier, self._limits)):
            return refused(refusal)
        sample = replace(sample, scans=(*sample.scans, scan.id), doubt=sample.doubt or drift)
        active, shadow = (self._lineup.active, self._lineup.shadow) if sample.finished else ([], [])
        results = scoring.score(active, [*earlier, scan])
        sample = replace(sample, results=results, shadow=scoring.score(shadow, [*earlier, scan]))
        sample = samples.save(sample, self._context.clock.now())
        if refusal := scoring.judge_range(active, scan):
            return refused(refusal)
        warning = f" Warning: {sample.doubt}." if sample.doubt and results else ""
        return Reply(True, f"{describe(sample)}.{warning}{new_classes(sample, active)}", sample)

    def _keep(self, refusal: Refusal | None = None) -> Refusal | None:
        """Store and publish the scan, and give the reason if it cannot be used."""
        scan = replace(self._scan, refusal=self._scan.refusal or refusal)
        if scan.absorbance and not scan.refusal:
            scan = replace(scan, results=scoring.score(self._lineup.active, [scan]))
        stored = StoredScan(station=self._station, key=scan.id, time=self._context.clock.now(), scan=scan)
        self._context.store.records.put(stored)
        self._context.emit(self._station, Scanned(scan=stored.info()))
        return scan.refusal


def describe(sample: Sample) -> str:
    if not sample.finished:
        return (
            f"{sample.name}: packing {len(sample.scans)} of {sample.repacks} is done; repack and scan again"
        )
    shown = [result for result in sample.results if result.prediction is not None] or sample.results[:1]
    answers = [summarise(replace(result, reason=result.reason.rstrip("."))) for result in shown]
    if others := [result.target for result in sample.results if result not in shown]:
        answers.append(f"no answer for {', '.join(others)}")
    return f"{sample.name}: {'; '.join(answers) or 'stored, with no model to score it'}"
