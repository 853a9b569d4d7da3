"""Collecting a site of 10,000 pits.

100 simulated publishers, each a real journal, outbox and MQTT link, stand for 100 pits with three probes.
For a minute they send at ten times the real rate: a poll of 300 channels every 6 s, and each pit's hourly
report every 6 minutes. Mosquitto runs on loopback with its default queue and no persistence. `fermsense-lab
collect` is killed after 15 s and stays away for 10; the broker is stopped at 22 s, with that queue in it,
and again at 40 s. SQLite and PostgreSQL collect side by side, both syncing every commit. The baseline is
the same collector with `--no-resend`, which is what a persistent MQTT session alone gives.

For speed, a collector then drains 5,000 queued polls. Its baseline is the usual script: a paho callback
that inserts each message into SQLite and commits. That ratio depends on how quickly the disk syncs.
"""

import contextlib
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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
POLL_S, REPORT_S, DURATION_S = 6.0, 360.0, 60.0
QUEUED = 5000
rng = np.random.default_rng(0)


class CollectorProcess:
    def __init__(self, broker, address, *options):
        self.address = address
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


def timetable(nodes, broker, collectors):
    """Everything that happens, as (second, function, arguments)."""
    probes = simulate(1, days=20)[0].batch.probes
    report = CurveAnalysed(batch="B1", age_h=480, features={name: describe(s) for name, s in probes.items()})
    yield from ((at, work, ()) for at, work in [(22, broker.stop), (24, broker.start)])
    yield from ((at, work, ()) for at, work in [(40, broker.stop), (43, broker.start)])
    for each in collectors:
        yield from [(15, each.kill, ()), (25, each.start, ())]
    for name in NODES:
        for at in np.arange(rng.uniform(0, POLL_S), DURATION_S, POLL_S):
            yield at, nodes.add, (name, "readings/receiver", poll())
        for pit, at in enumerate(rng.uniform(0, REPORT_S, PITS_EACH)):
            if at < DURATION_S:
                yield at, nodes.add, (name, f"events/P{pit}", report, 1, Keep.PROGRESS)


def through_restarts(folder, postgres):
    settings = "allow_anonymous true\nmax_queued_messages 1000"
    with (
        Mosquitto(folder / "broker", settings, persistent=False) as broker,
        contextlib.ExitStack() as closing,
    ):
        collectors = {}
        for name, *arguments in (
            ("SQLite", str(folder / "site.db")),
            ("PostgreSQL", postgres.new_database()),
            ("baseline", str(folder / "plain.db"), "--no-resend"),
        ):
            collectors[name] = CollectorProcess(broker, *arguments)
            closing.callback(collectors[name].kill)
        nodes = closing.enter_context(Publishers(broker, NODES))
        steps = sorted(timetable(nodes, broker, collectors.values()), key=lambda step: step[0])
        start = time.monotonic()
        for at, work, arguments in steps:
            time.sleep(max(start + at - time.monotonic(), 0))
            work(*arguments)
        end, sent = time.monotonic(), set(nodes.numbers())
        baseline = collectors.pop("baseline")
        for each in collectors.values():
            with contextlib.suppress(AssertionError):
                wait_for_count(each.address, len(sent), timeout=60)
        behind_s = time.monotonic() - end

        yield Figure("Messages sent, simulated", len(sent))
        plain_lost = len(sent - set(collected(baseline.address)))
        for name, each in collectors.items():
            stored = collected(each.address)
            lost, doubled = len(sent - set(stored)), len(stored) - len(set(stored))
            yield Figure(f"Lost, {name}, simulated", lost, "", plain_lost, "no resending", "0", lost == 0)
            yield Figure(f"Doubled, {name}, simulated", doubled, target="0", met=doubled == 0)
            yield Figure(f"Collector's peak memory, {name}, simulated", each.resident_mib(), "MiB")
        yield Figure("From the last message sent until both have all, simulated", behind_s, "s")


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
    with tempfile.TemporaryDirectory() as name, Postgres(fsync=True) as postgres:
        folder = Path(name)
        yield from through_restarts(folder, postgres)
        usual = usual_rate(folder)
        for kind, address in (("SQLite", str(folder / "quick.db")), ("PostgreSQL", postgres.new_database())):
            rate = our_rate(folder, address)
            yield Figure(f"Draining a queue into {kind}, simulated", rate, "polls/s", usual, "a commit each")
