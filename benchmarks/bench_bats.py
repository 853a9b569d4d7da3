"""The bat algorithms.

**Speed.** 480 lab values from twenty simulated batches, the paper's five inputs, 50 bats and all 300
iterations. NiaPy's bat algorithm minimises the training error with one plain solve a trial, the cheapest
fitness it could have. Ours leaves each batch out. Held-out error is on ten more simulated batches.

**IBA against BA.** Medians of 20 seeds, both with the paper's settings. The test functions have ten
dimensions and their minimum, zero, is moved off the centre of the box. The LSSVM is tuned on the same 480
samples. "Seeds won" counts those on which IBA ended strictly lower, against those on which BA did.
"""

import numpy as np
from niapy.algorithms.basic import BatAlgorithm
from niapy.problems import Problem
from niapy.task import Task

from benchmarks.figures import Figure, cpu_seconds
from fermsense.analysis.machines import squared_distances
from fermsense.simulator.reactor import TARGET, simulate
from fermsense_lab.learning.lssvm import LSSVMRegressor, solve
from fermsense_lab.learning.scores import rmse
from fermsense_lab.reactor.bats import ALGORITHMS, minimise
from fermsense_lab.reactor.dataset import prepare
from fermsense_lab.reactor.tuning import PAPER_RANGE, Landscape, tune, tune_as_published

SEEDS = range(20)
DIMENSIONS = 10


def ackley(x):
    ripples = np.exp(np.cos(2 * np.pi * x).mean(axis=1))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) - ripples


def griewank(x):
    return 1 + (x**2).sum(axis=1) / 4000 - np.cos(x / np.sqrt(np.arange(1, DIMENSIONS + 1))).prod(axis=1)


# Each function, and half the width of its usual box.
FUNCTIONS = {
    "Sphere": (lambda x: (x**2).sum(axis=1), 5.12),
    "Rosenbrock": (
        lambda x: (100 * (x[:, 1:] + 1 - (x[:, :-1] + 1) ** 2) ** 2 + x[:, :-1] ** 2).sum(axis=1),
        2.048,
    ),
    "Rastrigin": (lambda x: (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1), 5.12),
    "Ackley": (ackley, 32.768),
    "Griewank": (griewank, 600.0),
}


class PlainSolves(Problem):
    def __init__(self, x, y):
        super().__init__(2, *PAPER_RANGE)
        self.distances, self.y = squared_distances(x, x), y

    def _evaluate(self, position):
        g, sigma = position
        # The floor spares the baseline, as it spares us, slow denormal numbers.
        kernel = np.exp(np.maximum(self.distances / (-2 * sigma**2), -50))
        return np.mean((solve(kernel, self.y, g)[0] / g) ** 2)


def samples():
    """(x, y, batch) for training and for testing, scaled as the paper's procedure scales them."""
    examples = prepare([simulate(seed).log(str(seed), 30) for seed in range(30)], TARGET).paper_examples
    examples = examples[examples.time_h > 0]
    seen, unseen = examples[examples.batch < 20], examples[examples.batch >= 20]
    least, span = seen.features.min(axis=0), np.ptp(seen.features, axis=0)
    return [(((each.features - least) / span)[:, :-1], each.value, each.batch) for each in (seen, unseen)]


def duel(what, iba, ba):
    yield Figure(f"IBA, {what}", np.median(iba), "", np.median(ba), "BA")
    yield Figure(f"IBA, {what}: seeds won", np.less(iba, ba).sum(), "", np.less(ba, iba).sum(), "BA")


def measure():
    (x, y, batches), (new_x, new_y, _) = samples()

    def held_out(g, sigma):
        return rmse(new_y, LSSVMRegressor(g=g, gamma=1 / (2 * sigma**2)).fit(x, y).predict(new_x))

    def our_search():
        landscape = Landscape(x, y, batches)
        return landscape, tune(landscape)

    bats = BatAlgorithm(
        population_size=50, loudness=0.5, pulse_rate=0.5, alpha=0.95, gamma=0.9, max_frequency=10, seed=0
    )
    their_s, (theirs, _) = cpu_seconds(bats.run, Task(PlainSolves(x, y), max_iters=300))
    our_s, (landscape, tuned) = cpu_seconds(our_search)
    ours, niapy = held_out(tuned.g, tuned.sigma), held_out(*theirs)
    yield Figure(
        "Tuning on 480 simulated samples", our_s, "s", their_s, "NiaPy", "≤ 0.05", our_s <= their_s / 20
    )
    yield Figure("Its held-out RMSE (simulated)", ours, "g/L", niapy, "NiaPy", "≤ 1", ours <= niapy)

    for name, (function, half) in FUNCTIONS.items():
        box = np.full(DIMENSIONS, -1.3 * half), np.full(DIMENSIONS, 0.7 * half)
        ends = (
            [minimise(function, *box, each, seed=seed).convergence[-1] for seed in SEEDS]
            for each in ALGORITHMS
        )
        yield from duel(name, *ends)

    published = Landscape(x, y)
    for name, search in (
        ("our LSSVM tuning", lambda each, seed: tune(landscape, algorithm=each, seed=seed)),
        ("the paper's LSSVM tuning", lambda each, seed: tune_as_published(published, each, seed)),
    ):
        found = [[search(each, seed) for seed in SEEDS] for each in ALGORITHMS]
        yield from duel(
            f"{name}, held-out RMSE (simulated)", *([held_out(t.g, t.sigma) for t in side] for side in found)
        )
        iba, ba = (np.median([each.convergence.argmin() for each in side]) for side in found)
        yield Figure(f"IBA, {name}: iterations to its best", iba, "", ba, "BA")
