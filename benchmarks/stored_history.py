"""A cellar's database as it would be after months of work, made quickly. All of it is simulated."""

import random

import numpy as np

from fermsense.clock import DAY, HOUR
from fermsense.simulator.pit import simulate
from fermsense.stations.batches import Batch
from fermsense.store import Keep, Store
from fermsense.store.journal import pack
from tests.support.nodes import DEMO_MODELS, pits, reading, receiver, write_config

BATCH_DAYS = 60


def cellar_config(folder, count, port="/nonexistent/receiver", poll_s=60, broker=None, web="enabled = false"):
    names = (f"P{n}" for n in range(count))
    tables = receiver(port, 3 * count, poll_s) + pits(*names, extra=f'model = "{DEMO_MODELS}/pit-demo.npz"')
    node = "allow_simulated_models = true\nrtc = true\nretention_days = 4000"
    return write_config(folder, tables, broker, node, web)


def store_history(folder, count, days, now, poll_s=60):
    """Back-to-back batches in every pit, the last on day 60 at `now`, and every poll, all of them sent."""
    (folder / "data").mkdir(parents=True)
    this_hour, chance = int(now // HOUR), random.Random(0)
    batches = simulate(["healthy"] * count, seed=5)
    poll = pack(reading([round(chance.uniform(20, 35), 1) for _ in range(3 * count)]))
    with Store.open(folder / "data") as store, store.transaction():
        for back in reversed(range(1, days // BATCH_DAYS + 1)):
            first = this_hour - 24 * BATCH_DAYS * back
            for number, each in enumerate(batches):
                end = None if back == 1 else (first + 24 * BATCH_DAYS) * HOUR
                name, charge = f"P{number}", each.batch.charge
                batch = Batch(
                    station=name,
                    key=f"{name}-{back}",
                    time=first * HOUR,
                    station_kind="pit",
                    ended_at=end,
                    charge=charge,
                )
                store.records.put(batch)
                for probe, series in each.batch.probes.items():
                    plausible = (series.temperature > -20) & (series.temperature < 75)
                    hours = first + series.time_h[plausible].astype(np.int64)
                    store.curves.fill(name, probe, hours, series.temperature[plausible])
        for time in range(int(now - days * DAY), this_hour * HOUR, poll_s):
            store.journal.append("readings/receiver", time, "synced", Keep.POLL, poll)
        store.journal.mark_sent(store.journal.last_id(), {}, set())
        store.curves.mark_complete(this_hour)
