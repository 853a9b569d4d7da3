"""The site's tables against each node's own."""

import shutil

import numpy as np
import pytest

from fermsense.clock import DAY, HOUR
from fermsense.commands import CorrectBatch, EndBatch, RecordYield, SetClock, StartBatch
from fermsense.simulator import optics, spectra
from fermsense.simulator.nirscan import NirscanSimulator
from fermsense.simulator.time import SteppedTime
from fermsense.stations.reactor.lab import AddLabValue, RemoveLabValue
from fermsense.stations.spectrometer.commands import LabelSample, ScanSample, TakeReference
from fermsense.times import iso
from fermsense_lab.fleet.archive import Archive
from fermsense_lab.fleet.database import Database
from tests.fleet.helpers import messages_of, rows
from tests.support.benches import bench_tables, view_of
from tests.support.nodes import START, SteppedNode, pits, receiver, write_config

REACTOR = '[[reactor]]\nid = "R1"\ncycle_s = 1800\ninputs = { ph = "receiver.t0", "温度" = "receiver.t1" }\n'


class Site:
    def __init__(self, address, lab, cli):
        self.address, self.lab, self.cli = address, lab, cli

    def collect(self, cellar):
        """Backwards, since the order of arrival must not matter."""
        health = cellar.node.health
        position = f"fermsense/{health.node}/health", f'{{"stream":"{health.stream}","seq":0}}'.encode()
        with Database(self.address) as database:
            Archive(database).store([*reversed(messages_of(cellar.node)), position])

    def export(self, table, *options):
        return self.lab("collect", "--database", self.address, "--export", table, *options).stdout

    def assert_same(self, table, cellar):
        self.collect(cellar)
        own = self.cli("export", table, "-c", cellar.config_path).stdout
        assert rows(own)
        assert self.export(table).replace("cellar/", "") == own


@pytest.fixture
def site(address, lab, cli):
    return Site(address, lab, cli)


def pass_hours(cellar, hours):
    for hour in range(hours):
        cellar.poll([7 + hour / 10, 21.5, None if hour == 1 else 22], then=HOUR)


def ferment(cellar, name, hours=4, **outcomes):
    cellar.do(StartBatch(station="A01", batch=name, charge={"moisture": 55.5}))
    pass_hours(cellar, hours)
    cellar.do(EndBatch(station="A01", outcomes=outcomes))


def test_pits_through_corrections_and_a_wrong_clock(site, tmp_path):
    config = write_config(tmp_path, receiver() + pits("A01"))
    with SteppedNode(config, SteppedTime(START - 9 * DAY, synced=False)) as cellar:
        ferment(cellar, "=一号")
        site.collect(cellar)
        cellar.do(SetClock(time=iso(START)))
        cellar.do(RecordYield(station="A01", outcomes={"yield": 41.5}))
        ferment(cellar, "mistake")
        cellar.do(CorrectBatch(station="A01", batch="mistake", discard=True))
        ferment(cellar, "B2", grade="high")
        cellar.do(CorrectBatch(station="A01", batch="B2", start=iso(START + 2 * HOUR)))
        site.collect(cellar)
        for table in ("batches", "curves"):
            own = site.cli("export", table, "-c", config).stdout
            assert site.export(table).replace("cellar/", "") == own.replace("'=", "=")
    assert [row["batch"] for row in rows(site.export("batches"))] == ["cellar/=一号", "cellar/B2"]


def test_a_reactor_entered_late_with_lab_values(site, tmp_path):
    with SteppedNode(write_config(tmp_path, receiver() + REACTOR), SteppedTime(START + 0.4)) as cellar:
        pass_hours(cellar, 3)
        cellar.do(StartBatch(station="R1", start=iso(START + HOUR / 2)))
        pass_hours(cellar, 3)
        cellar.do(AddLabValue(station="R1", value=1.25, sampled=iso(START + 2.2 * HOUR)))
        mistyped = cellar.do(AddLabValue(station="R1", value=130)).data
        cellar.do(RemoveLabValue(station="R1", id=mistyped.id))
        cellar.do(EndBatch(station="R1", end=iso(START + 5.5 * HOUR)))
        site.collect(cellar)
        own = rows(site.cli("export", "reactor", "-c", cellar.config_path).stdout)
    collected = rows(site.export("reactor"))
    assert [row["lab_value"] for row in collected if row["lab_value"]] == ["1.25"]
    for ours, theirs in zip(collected, own, strict=True):
        assert float(ours.pop("time_h")) == pytest.approx(float(theirs.pop("time_h")), abs=1 / HOUR)
        assert ours == theirs | {"batch": f"cellar/{theirs['batch']}"}


def test_spectra_with_repacks_late_labels_and_a_discarded_sample(site, tmp_path):
    rng = np.random.default_rng(0)
    with NirscanSimulator(tmp_path / "port") as instrument:
        instrument.scan_s, instrument.view = 0.0, optics.white_tile
        with SteppedNode(write_config(tmp_path, bench_tables(instrument.path))) as cellar:
            cellar.do(TakeReference(station="bench"))
            for name, repacks in (("S1", 2), ("S1", 2), ("S2", 1), ("S3", 1)):
                cellar.advance(10)
                instrument.view = view_of(spectra.powder("corn", rng))
                cellar.do(ScanSample(station="bench", sample=name, repacks=repacks, repeats=1))
            cellar.do(LabelSample(station="bench", sample="S1", labels={"kind": "玉米", "moisture": 12.5}))
            cellar.do(LabelSample(station="bench", sample="S2", discard=True))
            site.assert_same("spectra", cellar)


def test_names_stay_apart_across_nodes_and_reflashes(site, tmp_path):
    for node, start, outcome in (("a", START, 40), ("b", START, 41), ("a", START + DAY, 42)):
        shutil.rmtree(tmp_path / "node", ignore_errors=True)
        config = write_config(tmp_path / "node", receiver() + pits("A01"), node_id=node)
        with SteppedNode(config, SteppedTime(start)) as cellar:
            ferment(cellar, "1", **{"yield": outcome})
            site.collect(cellar)
    batches = {row["yield"]: row["batch"] for row in rows(site.export("batches"))}
    assert (batches["40"][:4], batches["41"], batches["42"]) == ("a/1@", "b/1", "a/1")
    assert {row["batch"] for row in rows(site.export("curves"))} == set(batches.values())
    assert {row["batch"] for row in rows(site.export("curves", "--node", "b"))} == {"b/1"}
    assert rows(site.export("batches", "--station", "A02")) == []


def test_a_restored_node_carries_on_with_the_same_batch(site, tmp_path):
    with SteppedNode(write_config(tmp_path / "old", receiver() + pits("A01"))) as cellar:
        ferment(cellar, "1")
        site.collect(cellar)
    shutil.copytree(tmp_path / "old", tmp_path / "restored")
    with SteppedNode(tmp_path / "restored" / "fermsense.toml", cellar.time) as cellar:
        cellar.do(RecordYield(station="A01", outcomes={"yield": 39}))
        site.assert_same("batches", cellar)
