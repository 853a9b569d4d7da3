"""The page's API, at the usual size and at ten times it.

The usual site is simulated: 100 pits of three probes with a year of batches, curves, forecasts, alarms, notes
and one-minute polls, a reactor on one endless run with a cycle every ten minutes, and 1,000 scanned samples.
The large site has 1,000 pits, and ten times the reactor cycles, samples, alarms and notes; its polls, which
only the download reads, are ten minutes apart, so there are as many readings. The real daemon serves both
over loopback with the demonstration's pit model. A time is the median CPU time of a whole request, client
included; the overview's target is on the wall clock.
"""

import statistics
import tempfile
import threading
import time
from pathlib import Path

from benchmarks.figures import Figure, cpu_seconds
from benchmarks.stored_history import BATCH_DAYS, cellar_config, store_history
from fermsense.clock import DAY, HOUR
from fermsense.commands import AddNote
from fermsense.result import Result
from fermsense.simulator.time import SteppedTime
from fermsense.stations.alarms import Alarm
from fermsense.stations.batches import Batch
from fermsense.stations.notes import Note
from fermsense.stations.pit.history import Forecast
from fermsense.stations.reactor.records import Cycle, Estimate, LabValue
from fermsense.stations.spectrometer.records import Sample, Scan, StoredSample, StoredScan
from fermsense.store import Store
from fermsense.times import iso
from tests.support.benches import bench_tables
from tests.support.nodes import START, reading, running
from tests.support.waiting import free_port, wait_until
from tests.web.plant import Client

PITS, DAYS, YEAR_S = 100, 365, 365 * DAY
ROUTES = {
    "/api/overview": {},
    "/api/outlines": {},
    "/api/pit": {"station": "P0"},
    "/api/reactor": {"station": "R1"},
    "/api/samples": {"station": "bench"},
    "/api/sample": {"station": "bench", "sample": "S0"},
    "/api/batches": {"station": "P0"},
    "/api/notes": {"station": "P0"},
    "/api/alarms": {},
    "/api/models": {},
    "/api/export/batches.csv": {},
    "/api/export/curves.csv": {"station": "P0"},
    "/metrics": {},
}
COMMAND = "POST /api/commands (a note)"


def through_the_year(count):
    return enumerate(START - YEAR_S + YEAR_S * n / count for n in range(count))


def records(scale):
    result = Result(status="ok", target="yield", model="bench", prediction=42.0, low=40.0, high=44.0)
    for pit in (f"P{n}" for n in range(PITS * scale)):
        for n, when in through_the_year(30):
            yield Alarm(station=pit, key=f"{pit}/{n}", time=when, cause="low_battery", cleared_at=when + DAY)
    for n, when in through_the_year(DAYS):
        age_h = 24 * (n - DAYS + BATCH_DAYS)
        yield Forecast(station="P0", key=str(n), time=when, batch="P0-1", age_h=age_h, result=result)
    for n, when in through_the_year(DAYS * scale):
        yield Note(station="P0", key=str(n), time=when, text="The seal is sound.")
        yield LabValue(station="R1", key=str(n), time=when, target="cells", value=1.0, entered_at=when)
    yield Batch(station="R1", key="endless", time=START - YEAR_S, station_kind="reactor")
    inputs, estimate = {f"input{n}": 1.2345 for n in range(9)}, Estimate(1.0, "ok", 0.9, 1.1, "bench")
    for n, when in through_the_year(DAYS * 144 * scale):
        yield Cycle(station="R1", key=f"{n:08}", time=when, inputs=inputs, estimate=estimate)
    points = [900 + 3.5 * n for n in range(228)]
    for n, when in through_the_year(1000 * scale):
        raw = {
            "serial": "1",
            "setup": "",
            "wavelengths": points,
            "counts": [points] * 3,
            "absorbance": points,
        }
        yield StoredScan(station="bench", key=str(n), time=when, scan=Scan(id=str(n), role="sample", **raw))
        sample = Sample(name=f"S{n}", scans=(str(n),), repacks=1, results=(result,))
        yield StoredSample(station="bench", key=sample.name, time=when, sample=sample)


def build(folder, scale, port):
    config = cellar_config(folder, PITS * scale, web=f'listen = "127.0.0.1:{port}"')
    with config.open("a") as file:
        file.write(
            '[[reactor]]\nid = "R1"\ninputs = { feed = "receiver.t0" }\n' + bench_tables("/nonexistent/nir")
        )
    store_history(folder, PITS * scale, DAYS, START, poll_s=60 * scale)
    with Store.open(folder / "data") as store, store.transaction():
        for record in records(scale):
            store.records.put(record)
    return config


def timed(request, repeats=7):
    """The median CPU and wall-clock milliseconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        cpu_s, answer = cpu_seconds(request)
        times.append((1000 * cpu_s, 1000 * (time.perf_counter() - started)))
        assert answer.status == 200, answer.body
    return [statistics.median(column) for column in zip(*times, strict=True)]


def commit_ms(daemon):
    """How long the loop takes to store something that arrives from outside."""
    times = []
    for _ in range(40):
        time.sleep(0.02)
        started = time.perf_counter()
        assert daemon.submit(AddNote(station="P1", text="tick")).result().ok
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def commit_ms_during_export(daemon, client):
    query = {"since": iso(START - 4 * DAY)}
    export = threading.Thread(target=client.get, args=["/api/export/readings.csv"], kwargs=query)
    export.start()
    busy_ms = commit_ms(daemon)
    assert export.is_alive(), "the export was too short to tell"
    export.join()
    return busy_ms


def pits_shown(client):
    pits = client.get("/api/overview").json["stations"][:-2]
    return sum(bool(pit["result"] and pit["probes"]["top"]["temperature"]) for pit in pits)


def measure_site(scale):
    with tempfile.TemporaryDirectory() as folder:
        client, clock = Client(free_port()), SteppedTime(START + HOUR / 60)
        with running(build(Path(folder), scale, client.port), clock) as daemon:
            node = daemon.node
            wait_until(lambda: node.channels.heard("receiver") is not None)
            daemon.post(lambda: node.take("receiver", reading([25.0] * 3 * PITS * scale), clock.monotonic()))
            clock.advance(node.stations["P0"].tick_s)
            wait_until(lambda: pits_shown(client) == PITS * scale and not node.busy, timeout=300, pause=1)
            times = {path: timed(lambda p=path: client.get(p, **ROUTES[p])) for path in ROUTES}
            times[COMMAND] = timed(lambda: client.do("add_note", station="P1", text="tick"))
            return times, (commit_ms(daemon), commit_ms_during_export(daemon, client)) if scale == 1 else None


def measure():
    (usual, (idle_ms, busy_ms)), (large, _) = measure_site(1), measure_site(10)
    wall_ms = usual["/api/overview"][1]
    yield Figure(
        "Overview of 100 simulated pits, a year stored", wall_ms, "ms", target="under 100", met=wall_ms < 100
    )
    yield Figure("Storing a command during a long export", busy_ms, "ms", idle_ms, "no export")
    for route, (cpu_ms, _) in usual.items():
        yield Figure(f"`{route}`, ten times the size", large[route][0], "ms", cpu_ms, "usual size")
