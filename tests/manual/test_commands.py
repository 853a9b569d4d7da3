"""Each page's commands run in a shell, in order, beside a running site."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from fermsense.clock import DAY, HOUR
from fermsense.commands import StartBatch
from fermsense.simulator import optics, spectra
from fermsense.simulator.modbus import ModbusSimulator
from fermsense.simulator.nirone import NironeSimulator
from fermsense.simulator.time import SteppedTime
from fermsense.stations.spectrometer.commands import TakeReference
from fermsense.times import iso
from tests.fleet.helpers import on_loop, settle
from tests.manual import desk
from tests.manual.pages import PAGES, blocks, commands
from tests.support.benches import bench_tables, save_mash_model, view_of
from tests.support.mosquitto import Mosquitto
from tests.support.nodes import START, pits, receiver, running, write_config
from tests.support.sites import wait_for_count
from tests.support.waiting import free_port, wait_until

# These change the system, or start these very tests. tests/install, test_shipped_broker.py and
# test_demo.py do the same in scratch folders.
NOT_HERE = re.compile(r"(sudo|apt|install|cp|systemctl|mosquitto_passwd) |scripts/|mosquitto/")
NEEDS_A_SITE = ("api", "fleet", "install", "pits", "quick-start.zh", "reactor", "spectrometer")
# The afternoon of the manual's examples.
NOW = START + 1.75 * DAY
VIEWS = {"scan white": optics.white_tile, "scan dark": lambda nm: 0 * nm}


@pytest.fixture(scope="module")
def files(tmp_path_factory, shared, lab):
    folder = tmp_path_factory.mktemp("desk")
    for prepare in (desk.pit_records, desk.models, desk.standards, desk.own_network):
        prepare(folder)
    desk.reactor_records(folder, lab)
    desk.scans(folder, shared)
    return folder


class Site:
    """The nodes cellar-1 and, for the fleet's page, lab. Otherwise the bench is on cellar-1."""

    def __init__(self, folder, stack, is_fleet):
        self.folder, self.port = folder, free_port()
        self.mash = view_of(spectra.mash(55, 1.8, 20, np.random.default_rng(0)))
        self.instrument = stack.enter_context(NironeSimulator(folder / "nir"))
        self.instrument.range_nm = (900.0, 1700.0)
        stack.enter_context(ModbusSimulator(folder / "receiver", {1: lambda _, count: [2150] * count}))
        broker = stack.enter_context(Mosquitto(folder / "broker"))
        mqtt = f'[mqtt]\nurl = "{broker.url}"\nsite_key = "{"k" * 32}"\n'
        models = [save_mash_model(folder / f"{name}.npz", name) for name in ("moisture", "acidity", "starch")]
        bench = bench_tables(self.instrument.path, "nirone", models, "settle_s = 0")
        cellar = receiver(folder / "receiver", 6, 60) + pits("A01", "1号窖")
        cellar += '[[reactor]]\nid = "R1"\ninputs = { temperature = "receiver.t0" }\n'

        def node(place, name, tables, **options):
            config = write_config(
                place, mqtt + tables, None, "allow_simulated_models = true", node_id=name, **options
            )
            daemon = stack.enter_context(running(config, SteppedTime(time.time() if is_fleet else NOW)))
            wait_until(lambda: daemon.publisher.link.connected)
            return daemon

        self.cellar = node(
            folder, "cellar-1", cellar + ("" if is_fleet else bench), web=f'listen = "127.0.0.1:{self.port}"'
        )
        self.lab = node(folder / "lab", "lab", bench) if is_fleet else self.cellar

    def do(self, daemon, command):
        reply = daemon.submit(command).result(60)
        assert reply.ok, reply.message

    def work_for_a_year(self):
        curves = self.cellar.node.store.curves
        for number, each in enumerate(desk.BATCHES):
            start = self.cellar.node.clock.now() // HOUR * HOUR - 30 * DAY * (number + 1)
            for probe, series in each.batch.probes.items():
                hours = (start // HOUR + series.time_h).astype(np.int64)
                on_loop(
                    self.cellar, lambda p=probe, h=hours, s=series: curves.fill("A01", p, h, s.temperature)
                )
            dates = {"start": iso(start), "end": iso(start + 22 * DAY)}
            self.do(
                self.cellar,
                StartBatch(station="A01", charge=each.batch.charge, outcomes=each.batch.outcomes, **dates),
            )
        for reference, view in (("dark", VIEWS["scan dark"]), ("white", optics.white_tile)):
            self.instrument.view = view
            self.do(self.lab, TakeReference(station="bench", reference=reference))

    def before(self, line, printed):
        """What a person would do between two commands. Returns the line as they would type it."""
        self.instrument.view = next((view for words, view in VIEWS.items() if words in line), self.mash)
        if " restore " in line:
            self.cellar.stop()
            wait_until(lambda: subprocess.run(["flock", "-n", self.folder / "data", "true"]).returncode == 0)
        if line.endswith(" ID"):
            line = line.removesuffix("ID") + re.search(r"\b[0-9a-f]{8,}\b", printed)[0]
        return line.replace("8080", str(self.port)).replace(
            "curl ", "curl --fail-with-body -sS --noproxy '*' "
        )


class Shell:
    def __init__(self, folder):
        self.folder, self.variables = folder, ""
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "TZ": "UTC",
        }

    def start(self, line, **options):
        command = ["bash", "-c", f"{self.variables}exec {line}"]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, text=True, **options
        )

    def run(self, line):
        if re.match(r"\w+=", line):
            self.variables += f"{line}\n"
            return ""
        process = self.start(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        printed, told = process.communicate()
        assert process.returncode == 0, f"{line}\n{told}"
        return printed

    def collect(self, line, daemons):
        """It runs until it is stopped."""
        with self.start(line, stderr=subprocess.PIPE) as collector:
            try:
                assert "Collecting" in collector.stderr.readline()
                for daemon in daemons:
                    daemon.node.clock.source.advance(15)  # Its next health shows how far its numbers go.
                    settle(daemon)
                count = sum(on_loop(each, each.node.store.journal.last_id) for each in daemons)
                wait_for_count(str(self.folder / "site.db"), count)
            finally:
                collector.terminate()
                told = collector.stderr.read()
        assert collector.returncode == 0, told


def runnable(page):
    return [line for line in commands(page) if not NOT_HERE.match(line)]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_the_commands_on_a_page_work(page, files, tmp_path):
    folder, name = shutil.copytree(files, tmp_path / "desk"), Path(page).stem
    for file_name, text in blocks(page, "csv") + blocks(page, "toml"):
        if file_name:
            (folder / file_name).write_text(text, encoding="utf-8")
    shell, printed = Shell(folder), ""
    with contextlib.ExitStack() as stack:
        site = Site(folder, stack, name == "fleet") if name in NEEDS_A_SITE else None
        if name == "fleet":
            site.work_for_a_year()
        if name == "spectrometer":
            site.do(site.cellar, StartBatch(station="A01"))
        for line in runnable(page):
            if re.match(r"fermsense-lab collect +#", line):
                shell.collect(line, (site.cellar, site.lab))
            else:
                printed = shell.run(site.before(line, printed) if site else line)
