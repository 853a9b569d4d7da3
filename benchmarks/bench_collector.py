"""Collecting a site of 10,000 pits.

100 simulated publishers, each a real journal, outbox and MQTT link, stand for 100 pits with three probes. For
36 s they send at ten times the real rate: a poll of 300 channels every 6 s, and each pit's hourly report
every 6 minutes. Mosquitto runs on loopback with its default queue and no persistence. `fermsense-lab collect`
is killed after 8 s and restarted at 16; the broker is restarted at 13 s, with the collector's queue in it,
and again at 24. Each database has a run of its own and syncs every commit. The baseline is a third run with
`--no-resend`, which is what a persistent MQTT session alone gives.

For speed, a collector then drains 5,000 queued polls. Its baseline is the usual script: a paho callback that
inserts each message into SQLite and commits. That ratio depends on how quickly the disk syncs.
"""

import contextlib
import logging
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.figures import Figure
from fermsense.analysis.pit.features import describe
from fermsense.simulator.pit import simulate
from fermsense.stations.pit.assessment import CurveAnalysed
from fermsense.store import Keep
from fermsense_lab.fleet.database import Database
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.nodes import reading
from tests.support.postgres import Postgres
from tests.support.sites import Publishers, collected, collecting, wait_for_count
from tests.support.waiting import wait_until

NODES = [f"cellar-{n}" for n in range(100)]
PITS_EACH = 100
POLL_S, REPORT_S, DURATION_S = 6.0, 360.0, 36.0
QUEUED = 5000
rng = np.random.default_rng(0)


class CollectorProcess:
    def __init__(self, broker, address, *options):
        program = [sys.executable, "-c", "from fermsense_lab.cli import main; main()"]
        self._command = [*program, "collect", "--broker", broker.url, "--database", address, *options]
        self.start()
        assert "Collecting" in self._process.stderr.readline()

    def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.PIPE, text=True)

    def kill(self):
        self._process.kill()
        self._process.communicate()

    def resident_mib(self):
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def poll():
    return reading(rng.uniform(15, 36, 3 * PITS_EACH).round(1).tolist())


def timetable(nodes, broker, collector):
    """Everything that happens, as (second, function, arguments)."""
    probes = simulate(1, days=20)[0].batch.probes
    report = CurveAnalysed(batch="B1", age_h=480, features={name: describe(s) for name, s in probes.items()})
    yield from [(8, collector.kill, ()), (16, collector.start, ())]
    for at in (13, 24):
        yield from [(at, broker.stop, ()), (at + 2, broker.start, ())]
    for name in NODES:
        for at in np.arange(rng.uniform(0, POLL_S), DURATION_S, POLL_S):
            yield at, nodes.add, (name, "readings/receiver", poll())
        for pit, at in enumerate(rng.uniform(0, REPORT_S, PITS_EACH)):
            if at < DURATION_S:
                yield at, nodes.add, (name, f"events/P{pit}", report, 1, Keep.PROGRESS)


class Run(NamedTuple):
    sent: int
    lost: int
    doubled: int
    behind_s: float
    memory_mib: float


def through_restarts(folder, address, *options, patience_s=60):
    settings = "allow_anonymous true\nmax_queued_messages 1000"
    with (
        Mosquitto(folder / "broker", settings, persistent=False) as broker,
        contextlib.ExitStack() as closing,
    ):
        collector = CollectorProcess(broker, address, *options)
        closing.callback(collector.kill)
        nodes = closing.enter_context(Publishers(broker, NODES))
        steps = sorted(timetable(nodes, broker, collector), key=lambda step: step[0])
        start = time.monotonic()
        for at, work, arguments in steps:
            time.sleep(max(start + at - time.monotonic(), 0))
            work(*arguments)
        end, sent = time.monotonic(), set(nodes.numbers())
        # Running out of patience is a result: what has not come by then counts as lost.
        with contextlib.suppress(AssertionError):
            wait_for_count(address, len(sent), patience_s)
        behind_s, stored = time.monotonic() - end, collected(address)
        lost, doubled = len(sent - set(stored)), len(stored) - len(set(stored))
        return Run(len(sent), lost, doubled, behind_s, collector.resident_mib())


def queue_polls(nodes):
    for name in nodes.nodes:
        nodes.add(name, "readings/receiver", poll(), QUEUED // len(nodes.nodes))
    nodes.wait_until_sent()


def our_rate(folder, address):
    Database(address).close()
    with Mosquitto(folder / "quick", persistent=False) as broker:
        with collecting(broker, address):
            pass
        with Publishers(broker, NODES[:10]) as nodes:
            queue_polls(nodes)
        start = time.monotonic()
        with collecting(broker, address):
            wait_for_count(address, QUEUED, timeout=120)
            return QUEUED / (time.monotonic() - start)


def usual_rate(folder):
    database = sqlite3.connect(folder / "usual.db", check_same_thread=False)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE m (topic, body)"
    )

    def insert(_client, _data, message):
        with database:
            database.execute("INSERT INTO m VALUES (?, ?)", (message.topic, message.payload))

    with (
        Mosquitto(folder / "quick", persistent=False) as broker,
        Subscriber(broker, "+/+/readings/+") as script,
    ):
        script.client.disconnect()
        script.client.loop_stop()
        script.client.on_message = insert
        with Publishers(broker, NODES[:10]) as nodes:
            queue_polls(nodes)
        start = time.monotonic()
        script.client.reconnect()
        script.client.loop_start()
        wait_until(lambda: database.total_changes >= QUEUED, timeout=300)
        return QUEUED / (time.monotonic() - start)


def measure():
    logging.getLogger("fermsense.mqtt.link").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name, Postgres(fsync=True) as postgres:
        folder = Path(name)
        plain = through_restarts(folder, str(folder / "plain.db"), "--no-resend", patience_s=5)
        usual = usual_rate(folder)
        for kind, addresses in {
            "SQLite": (str(folder / "site.db"), str(folder / "quick.db")),
            "PostgreSQL": (postgres.new_database(), postgres.new_database()),
        }.items():
            run = through_restarts(folder, addresses[0])
            lost = f"{kind}: lost of {run.sent:,} simulated messages"
            yield Figure(lost, run.lost, "", plain.lost, "no resending", "0", run.lost == 0)
            yield Figure(f"{kind}: doubled, simulated", run.doubled, target="0", met=run.doubled == 0)
            yield Figure(f"{kind}: from the last one sent until all are stored, simulated", run.behind_s, "s")
            yield Figure(f"{kind}: the collector's peak memory, simulated", run.memory_mib, "MiB")
            rate = our_rate(folder, addresses[1])
            yield Figure(f"{kind}: draining a queue, simulated", rate, "polls/s", usual, "a commit each")
