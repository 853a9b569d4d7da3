"""What the site's people do, all of it through the same commands as the page and the shell."""

from collections.abc import Callable

import numpy as np

from fermsense.commands import Command, CorrectBatch, EndBatch, Reply, StartBatch
from fermsense.daemon import Daemon
from fermsense.demo.site import BENCH, REACTOR, Site
from fermsense.result import summarise
from fermsense.simulator import optics, reactor, spectra
from fermsense.stations.reactor.lab import AddLabValue
from fermsense.stations.spectrometer.commands import ScanSample, TakeReference
from fermsense.stations.spectrometer.records import Sample
from fermsense.times import iso

_LAB_DELAY_S = 1800
_TURNAROUND_H = 2
_SCANNED = ("moisture", "acidity", "starch")


class Crew:
    def __init__(self, site: Site, daemon: Daemon, say: Callable[[str], None]) -> None:
        self._site = site
        self._daemon = daemon
        self._say = say
        self._random = np.random.default_rng(7)

    def _do(self, command: Command) -> Reply:
        """A visitor to the page may have got in first, so a refusal is only told."""
        reply = self._daemon.submit(command).result()
        if not reply.ok:
            self._say(f"  Refused: {reply.message}")
        return reply

    def open_the_season(self) -> None:
        first = next(iter(self._site.pits))
        for name, each in self._site.pits.items():
            charge = {k: v for k, v in each.batch.charge.items() if name != first or k not in _SCANNED}
            self._do(StartBatch(station=name, charge=charge))
        self._do(StartBatch(station=REACTOR))

        self._site.spectrometer.view = optics.white_tile
        self._do(TakeReference(station=BENCH))
        for kind in ("potato", "corn", "foreign"):
            self._scan(f"{kind} powder", spectra.powder(kind, self._random), ("kind",))
        true = self._site.pits[first].batch.charge
        mash = spectra.mash(true["moisture"], true["acidity"], true["starch"], self._random)
        if self._scan(f"mash for {first}", mash, _SCANNED, pit=first):
            self._say(f"  That scan has filled in the charge of {first}.")
        else:
            self._do(CorrectBatch(station=first, charge=dict(true)))

    def _scan(
        self, name: str, material: spectra.Material, wanted: tuple[str, ...], pit: str | None = None
    ) -> bool:
        self._site.spectrometer.view = lambda nm: spectra.reflectance(material, nm)
        reply = self._do(ScanSample(station=BENCH, sample=name, pit=pit))
        if isinstance(reply.data, Sample):
            answers = (summarise(each) for each in reply.data.results if each.target in wanted)
            self._say(f"  Scan of {name}: {'; '.join(answers)}")
        return reply.ok

    def tend_the_reactor(self) -> None:
        """Called after each poll: a lab value every two hours, and a new culture every two days."""
        site, age_h = self._site, self._site.culture_age_h
        if age_h >= reactor.BATCH_H:
            self._do(EndBatch(station=REACTOR))
            site.next_culture(_TURNAROUND_H)
        elif age_h == 0:
            self._do(StartBatch(station=REACTOR))
        elif age_h > 0 and age_h % reactor.LAB_EVERY_H == 0:
            value = round(site.culture.lab_value(age_h - _LAB_DELAY_S / 3600), 3)
            sampled = iso(self._daemon.node.clock.now() - _LAB_DELAY_S)
            self._do(AddLabValue(station=REACTOR, value=value, sampled=sampled))

    def open_the_pits(self, yields: dict[str, float]) -> None:
        for name, weighed in yields.items():
            self._do(EndBatch(station=name, outcomes={"yield": weighed}))
