"""The fault campaign.

All on simulated pits. Kills are SIGKILL at random moments of polls, commands, model swaps, first starts and a
migration; after each, every acknowledged commit must be there and SQLite's integrity check must pass. The
outage is 60 days of 100 pits at a poll a minute, drained to Mosquitto on loopback. The year is 100 pits in
back-to-back batches with a model and the default retention; to keep it short it polls hourly and analyses
daily, and the `daemon` section has the disk figures for a poll a minute.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.stored_history import cellar_config, store_history
from fermsense.clock import HOUR
from fermsense.commands import EndBatch, StartBatch
from fermsense.memory import resident_mb
from fermsense.simulator.pit import simulate
from fermsense.store import Keep, Store
from tests.support.cellars import cellar_for, polls
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.nodes import DEMO_MODELS, DaemonProcess
from tests.support.waiting import wait_until

PITS = 100


def kills(folder):
    done = subprocess.run(
        [sys.executable, "-m", "tests.faults.kills", folder, "200", "2027"],
        capture_output=True,
        text=True,
        check=False,
    )
    yield Figure(
        "Kills survived", 200 * (done.returncode == 0), target="200 of 200", met=done.returncode == 0
    )
    yield Figure("Acknowledged commits found again after them", int(done.stdout or 0))


def outage(folder):
    store_history(folder, PITS, 60, time.time())
    with Store.open(folder / "data") as store:
        store.meta.set("sent", 0)
        backlog = store.journal.last_id()
    with Mosquitto(folder / "broker") as broker, Subscriber(broker) as subscriber:
        order, first_state = [], []

        def hear(_client, _data, message):
            if "/readings/" in message.topic:
                order.append(int(message.payload.split(b",")[1].removeprefix(b'"seq":')))
            elif "/state/" in message.topic and not first_state:
                first_state.append(len(order))

        subscriber.client.on_message = hear
        with DaemonProcess(cellar_config(folder, PITS, broker=broker)) as daemon:
            started, memory = time.perf_counter(), []
            wait_until(
                lambda: memory.append(daemon.health()["memory_mb"]) or len(order) >= backlog,
                timeout=900,
                pause=1,
            )
            taken = time.perf_counter() - started
    in_order = order[:backlog] == list(range(1, backlog + 1))
    yield Figure("Polls delivered after a 60-day outage", backlog, target="all, in order", met=in_order)
    yield Figure("Time to drain them", taken, "s")
    yield Figure("Old polls sent before the first current state", first_state[0])
    yield Figure("Most memory while draining", max(memory), "MiB", memory[1], "after a second")


def year(folder):
    batches = simulate(["healthy"] * PITS, seed=2027)
    hours, marks = polls(batches), []
    with cellar_for(folder, batches, DEMO_MODELS / "pit-demo.npz", "analyse_every_h = 24") as cellar:
        store = cellar.node.store
        for _ in range(6):
            for values in hours:
                cellar.poll(values, then=HOUR)
            for number, each in enumerate(batches):
                cellar.do(EndBatch(station=f"P{number}", outcomes=each.batch.outcomes))
                cellar.do(StartBatch(station=f"P{number}", charge=each.batch.charge))
            kept = sum(1 for _ in store.journal.during(Keep.POLL, 0, 2e9))
            marks.append((resident_mb(), store.path.stat().st_size / 1e6, kept))
    early, late = marks[1], marks[-1]
    yield Figure(
        "Memory after a year, test harness included",
        late[0],
        "MiB",
        early[0],
        "day 120",
        "flat",
        late[0] < early[0] + 2,
    )
    yield Figure(
        "Raw polls held after a year", late[2], "", early[2], "day 120", "flat", late[2] <= early[2] + 1
    )
    yield Figure("Database after a year", late[1], "MB", early[1], "day 120")


def measure():
    for part in (kills, outage, year):
        with tempfile.TemporaryDirectory(dir="/dev/shm" if part is year else "/var/tmp") as folder:
            yield from part(Path(folder))
