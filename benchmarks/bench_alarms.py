"""Process alarms.

Simulated 60-day batches from five simulated sites, with ordinary probe faults, are played to the node hour by
hour with the default limits and no model. The baseline is a plain limit: any plausible reading above 37 °C.

A healthy batch has no mishap, and its true temperature stays at or below 36 °C, where the trade's range of
trouble begins. The second condition was added after a first run, in which 9 % of the batches with no mishap
raised an alarm: in summer, 15 of those 200 truly passed 37 °C, nearly all at one warm site. Such batches have
a row of their own.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.figures import Figure
from fermsense.simulator.pit import Site, simulate
from tests.support.cellars import PROCESS_ALARMS, alarms_raised

SITES = range(900, 905)
HEALTHY_C, LIMIT_C = 36, 37


def simulated(kind, per_site):
    """The sites take turns."""
    by_site = [simulate([kind] * per_site, seed, Site.random(seed)) for seed in SITES]
    return [each for turn in zip(*by_site, strict=True) for each in turn]


def peak(batch):
    return max(series.temperature.max() for series in batch.truth.values())


def alarmed(batches):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        return sum(bool(causes & PROCESS_ALARMS) for causes in alarms_raised(Path(folder), batches))


def over_the_limit(batch):
    readings = (series.temperature for series in batch.batch.probes.values())
    return any(((each > LIMIT_C) & (each < 75)).any() for each in readings)


def figure(what, batches, target="", meets=lambda _: None):
    with ProcessPoolExecutor() as pool:
        counts = pool.map(alarmed, (batches[first : first + 10] for first in range(0, len(batches), 10)))
        ours, plain = (100 * sum(each) / len(batches) for each in (counts, map(over_the_limit, batches)))
    what = f"{len(batches)} simulated {what} that raise one"
    return Figure(what, ours, "%", plain, "plain limit", target, meets(ours))


def measure():
    no_mishap = simulated("healthy", 50)
    healthy = [each for each in no_mishap if peak(each) <= HEALTHY_C][:200]
    yield figure("healthy batches", healthy, "at most 2 %", lambda share: share <= 2)
    yield figure("batches with no mishap, truly over 37 °C,", [b for b in no_mishap if peak(b) > LIMIT_C])
    for kind in ("overheated", "stalled"):
        yield figure(f"{kind} batches", simulated(kind, 6), "all", lambda share: share == 100)
