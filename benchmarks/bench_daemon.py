"""The daemon's cost.

`fermsense run` with 100 simulated pits on day 60, a model on each, a year of polls stored, and the page and
MQTT on. A libmodbus device on a pseudo-terminal serves 300 changing registers, polled each second, and
Mosquitto is on loopback. The bare loop is pyserial, one synced SQLite commit and one message per poll. Both
are watched through `/proc` for a minute after they settle; the daemon's CPU figure also has its hourly work
spread over it. Memory is read after the page has been used. Start-up times are medians of five, with compiled
bytecode.

The memory target is missed. Python and the libraries take about 40 MiB before any of our code loads; our code
adds about 6, and the model, the pits, the threads and the first use of BLAS the rest. About 21 MiB of the
total is libraries' files, which the system shares and can drop, so the private part is given too.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from benchmarks.figures import Figure, cpu_seconds
from benchmarks.stored_history import cellar_config, store_history
from fermsense.clock import HOUR
from fermsense.simulator.time import SteppedTime
from fermsense.times import parse_time
from tests.support.libmodbus import LibmodbusDevice
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.nodes import START, DaemonProcess, SteppedNode, reading
from tests.support.waiting import free_port, wait_until

PITS, REGISTERS, WATCH_S = 100, 300, 60
FERMSENSE = Path(sys.executable).with_name("fermsense")
BARE = "bare loop"
LIBRARIES = """
import sqlite3, sys, fermsense, numpy, paho.mqtt.client, serial, msgspec, click, bottle, waitress
sys.stdin.read()"""


def usage(pid):
    """CPU seconds, bytes written to disk, resident MiB, and private MiB."""
    fields = dict(
        line.split(":")
        for name in ("io", "status")
        for line in Path(f"/proc/{pid}/{name}").read_text().splitlines()
        if line.count(":") == 1
    )
    cpu = (
        sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir())
        / 1e9
    )
    resident, private = (int(fields[name].split()[0]) / 1024 for name in ("VmRSS", "RssAnon"))
    return cpu, int(fields["write_bytes"]), resident, private


def libraries_mib():
    with subprocess.Popen([sys.executable, "-c", LIBRARIES], stdin=subprocess.PIPE) as idle:
        time.sleep(2)
        return usage(idle.pid)[2]


def watch(pid, device, subscriber):
    """CPU seconds per 1,000 readings, and bytes written per reading."""
    chance, before, polls = random.Random(0), usage(pid), len(subscriber.payloads("readings"))
    for _ in range(WATCH_S):
        device.set(0, [10 * chance.randrange(200, 350) for _ in range(REGISTERS)])
        time.sleep(1)
    after, readings = usage(pid), REGISTERS * (len(subscriber.payloads("readings")) - polls)
    return 1000 * (after[0] - before[0]) / readings, (after[1] - before[1]) / readings


def seconds_for(*command):
    def once():
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(5))


def first_reading_s(daemon, subscriber):
    subscriber.messages.clear()
    start = time.perf_counter()
    daemon.start(wait=False)
    wait_until(lambda: subscriber.payloads("readings"), pause=0.003)
    taken = time.perf_counter() - start
    wait_until(lambda: daemon.status() and daemon.health()["broker"]["backlog"] == 0)
    daemon.stop()
    time.sleep(0.3)
    return taken


def hourly_cpu_s(folder, count, poll_s):
    """Taking in an hour's polls, then cleaning, features, forecast and their commits."""
    store_history(folder, count, 60, START, poll_s=HOUR)
    chance = random.Random(0)
    with SteppedNode(cellar_config(folder, count), SteppedTime(START)) as cellar:
        for _ in range(HOUR // poll_s):
            values = [round(chance.uniform(25, 26), 1) for _ in range(3 * count)]
            cellar.node.take("receiver", reading(values), cellar.time.monotonic())
            cellar.node.commit_polls()
            cellar.time.advance(poll_s)
        return cpu_seconds(cellar.settle)[0]


def megabytes_a_day(folder):
    """Written, and kept, over six hours at a poll a minute."""
    store_history(folder, PITS, 60, START, poll_s=HOUR)
    chance = random.Random(0)
    with SteppedNode(cellar_config(folder, PITS), SteppedTime(START)) as cellar:
        pages = cellar.node.store.connection.execute
        before = usage(os.getpid())[1], pages("PRAGMA page_count").fetchone()[0]
        for _ in range(360):
            cellar.poll([round(chance.uniform(25, 27), 1) for _ in range(REGISTERS)], then=60)
            # As the outbox does after each acknowledgement.
            journal = cellar.node.store.journal
            cellar.node.recorder.write(lambda: journal.mark_sent(journal.last_id(), {}, set()))  # noqa: B023
        written, kept = (
            usage(os.getpid())[1] - before[0],
            1024 * (pages("PRAGMA page_count").fetchone()[0] - before[1]),
        )
    return 4 * written / 1e6, 4 * kept / 1e6


def measure():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folder = Path(scratch)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        hourly = hourly_cpu_s(folder / "hourly", PITS, 60)
        yield Figure(
            "Hourly work, 100 simulated pits on day 60", hourly, "CPU s", target="under 1", met=hourly < 1
        )
        yield Figure(
            "The same for 1,000 pits",
            hourly_cpu_s(folder / "many", 10 * PITS, 60),
            "CPU s",
            hourly,
            "100 pits",
        )
        written, kept = megabytes_a_day(folder / "daily")
        yield Figure("Disk writes at a poll a minute", written, "MB a day")
        yield Figure("Database growth at a poll a minute, before any poll expires", kept, "MB a day")
        yield from live(folder, hourly_cpu_s(folder / "fast", PITS, 1))


def live(folder, hourly_s):
    store_history(folder / "node", PITS, 365, time.time())
    with (
        LibmodbusDevice(folder) as device,
        Mosquitto(folder / "broker") as broker,
        Subscriber(broker, "fermsense/+/readings/#") as subscriber,
    ):
        device.set(0, [2500] * REGISTERS)
        with subprocess.Popen(
            [sys.executable, Path(__file__).with_name("bare_loop.py"), device.port, str(broker.port), folder]
        ) as bare:
            time.sleep(3)
            bare_cpu, bare_bytes = watch(bare.pid, device, subscriber)
            bare_mib = usage(bare.pid)[2]
            bare.kill()

        page = f"127.0.0.1:{free_port()}"
        config = cellar_config(folder / "node", PITS, device.port, 1, broker, f'listen = "{page}"')
        with DaemonProcess(config) as daemon:
            daemon.stop()
            subscriber.messages.clear()
            daemon.start()
            time.sleep(5)
            cpu, written = watch(daemon.process.pid, device, subscriber)
            times = [parse_time(each["time"]) for each in subscriber.heard("readings")]
            for path in ("", "api/overview", "api/outlines", "api/pit?station=P0", "metrics"):
                urllib.request.urlopen(f"http://{page}/{path}").read()
            mib, private_mib = usage(daemon.process.pid)[2:]
            python_s = seconds_for(sys.executable, "-c", "pass")
            commands = {
                name: seconds_for(FERMSENSE, *name.split(), *extra)
                for name, extra in (("--help", ()), ("status", ("-c", config)))
            }
            daemon.stop()
            start_s = statistics.median(first_reading_s(daemon, subscriber) for _ in range(5))

    cpu += 1000 * hourly_s / (HOUR * REGISTERS)
    late = round(times[-1] - times[0]) + 1 - len(times)
    import_s = seconds_for(sys.executable, "-c", "import fermsense, numpy, paho.mqtt.client")
    yield Figure("Resident memory", mib, "MiB", bare_mib, BARE, "at most 48", mib <= 48)
    yield Figure("The same", mib, "MiB", libraries_mib(), "importing the libraries")
    yield Figure("Its private part", private_mib, "MiB")
    yield Figure("CPU per 1,000 readings", cpu, "s", bare_cpu, BARE, "at most 6 times", cpu <= 6 * bare_cpu)
    yield Figure("Disk writes per reading", written, "bytes", bare_bytes, BARE, "at most 60", written <= 60)
    yield Figure(
        "Polls missed, from the start through an analysis of every pit",
        max(late, 0),
        target="none",
        met=late <= 0,
    )
    yield Figure(
        "Start to first published reading",
        start_s,
        "s",
        import_s,
        "importing NumPy and paho",
        "at most 3 times",
        start_s <= 3 * import_s,
    )
    for name, taken in commands.items():
        yield Figure(
            f"`fermsense {name}`",
            taken,
            "s",
            python_s,
            "bare Python",
            "at most 10 times",
            taken <= 10 * python_s,
        )
