import contextlib

import numpy as np
import pytest

from fermsense.simulator import optics, spectra
from fermsense.simulator.nirone import NironeSimulator
from fermsense.simulator.nirscan import NirscanSimulator
from fermsense.stations.spectrometer.commands import ScanCheck, ScanSample, TakeReference
from tests.support.benches import bench_tables, save_mash_model, save_starch_model, view_of
from tests.support.nodes import SteppedNode, pits, receiver, write_config
from tests.support.waiting import wait_until


class Technician:
    """Puts things on the window, and gives the commands."""

    def __init__(self, node, instrument):
        self.node, self.instrument = node, instrument
        self.rng = np.random.default_rng(7)

    @property
    def state(self):
        return self.node.state("bench")

    def alarms(self):
        return [(cause, subject) for station, cause, subject in self.node.alarms() if station == "bench"]

    def wait_for(self, condition):
        wait_until(lambda: self.node.advance(1) or condition())

    def powder(self, kind):
        return spectra.powder(kind, self.rng)

    def mash(self, moisture=55.0):
        return spectra.mash(moisture, 1.6, 19.0, self.rng)

    def white(self, ok=True, **options):
        self.instrument.view = optics.white_tile
        return self.node.do(TakeReference(station="bench", **options), ok)

    def scan(self, material, ok=True, command=ScanSample, **options):
        self.instrument.view = material if callable(material) else view_of(material)
        return self.node.do(command(station="bench", **options), ok)

    def check(self, material, ok=True, **options):
        return self.scan(material, ok, ScanCheck, **options)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    mash = {target: save_mash_model(folder / f"{target}.npz", target) for target in ("moisture", "starch")}
    return mash | {"kind": save_starch_model(folder / "kind.npz")}


@pytest.fixture
def open_bench(tmp_path, models):
    """A node with a pit A01, and a station `bench` that has the models for these targets."""
    with contextlib.ExitStack() as stack:

        def open_bench(*targets, driver="nirscan", station=""):
            simulator, keys = {
                "nirscan": (NirscanSimulator, ""),
                "nirone": (NironeSimulator, "settle_s = 0\npoints = 100"),
            }[driver]
            instrument = stack.enter_context(simulator(tmp_path / "port"))
            instrument.scan_s = 0.0
            tables = bench_tables(instrument.path, driver, [models[each] for each in targets], keys, station)
            node = "allow_simulated_models = true"
            config = write_config(tmp_path, receiver() + pits("A01") + tables, node=node)
            return Technician(stack.enter_context(SteppedNode(config)), instrument)

        yield open_bench
