"""Process alarms.

Simulated 60-day batches from five simulated sites, with ordinary probe faults, are played to the node hour by
hour with the default limits and no model. The baseline is a plain limit: any plausible reading above 37 °C.
"""

import tempfile
from pathlib import Path

from benchmarks.figures import Figure
from fermsense.simulator.pit import Site, simulate
from tests.support.cellars import PROCESS_ALARMS, alarms_raised

SITES = range(900, 905)


def shares_alarmed(kind, per_site):
    batches = [each for seed in SITES for each in simulate([kind] * per_site, seed, Site.random(seed))]
    ours = []
    for first in range(0, len(batches), 10):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            ours += [
                bool(causes & PROCESS_ALARMS)
                for causes in alarms_raised(Path(folder), batches[first : first + 10])
            ]
    plain = [
        any(((s.temperature > 37) & (s.temperature < 75)).any() for s in b.batch.probes.values())
        for b in batches
    ]
    return 100 * sum(ours) / len(batches), 100 * sum(plain) / len(batches)


def measure():
    ours, plain = shares_alarmed("healthy", 40)
    yield Figure(
        "200 simulated healthy batches that raise one",
        ours,
        "%",
        plain,
        "plain limit",
        "at most 2 %",
        ours <= 2,
    )
    for kind in ("overheated", "stalled"):
        ours, plain = shares_alarmed(kind, 6)
        yield Figure(
            f"30 simulated {kind} batches that raise one", ours, "%", plain, "plain limit", "all", ours == 100
        )
