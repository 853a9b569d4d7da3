"""Reactor runs for tests and benchmarks."""

from dataclasses import replace

import numpy as np

from fermsense.analysis.data import LabValues, ReactorRun


def chemostat(hours, every_h=0.25, seed=0):
    """A continuous run whose cells follow the feed of two hours ago, and the heat."""
    random = np.random.default_rng(seed)
    time_h = np.arange(0, hours, every_h)

    def waves(*periods_h):
        phases = random.uniform(0, 7, len(periods_h))
        return lambda t: sum(np.sin(2 * np.pi * t / h + p) for h, p in zip(periods_h, phases, strict=True))

    feed, heat = waves(17, 29, 43), waves(13, 37)
    inputs = {"feed": 5 + feed(time_h), "heat": 30 + heat(time_h)}
    sampled = np.arange(1.0, hours - 1, 2)
    cells = 10 + feed(sampled - 2) + 0.2 * heat(sampled) + random.normal(0, 0.05, len(sampled))
    return ReactorRun("run", time_h, inputs, LabValues(sampled, cells))


def with_lab_delay(run, delay_h, values=None):
    lab = run.lab
    return replace(
        run, lab=LabValues(lab.time_h, lab.value if values is None else values, lab.time_h + delay_h)
    )


def changed(run, **inputs):
    return replace(run, inputs=run.inputs | inputs)


def predictions(results):
    return np.array([each.prediction for each in results], float)
