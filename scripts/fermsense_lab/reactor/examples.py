"""Lab values paired with the features at their sampling times: what every part is fitted to."""

from dataclasses import dataclass, fields

import numpy as np

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.data import ReactorRun
from fermsense.analysis.reactor.estimator import interpolate
from fermsense.analysis.reactor.features import History, Recipe

TIME_BLOCKS = 6
MAX_FOLDS = 8
_FEWEST_TO_LEARN_FROM = 3
# No range counts as narrower than this share of its values, so a held set point may still be nudged.
_NARROWEST_RANGE = 0.02


@dataclass(frozen=True)
class Examples:
    """A row per lab value, by batch and then by time. The last of `features` is the age."""

    batch: Ints
    time_h: Floats
    value: Floats
    features: Floats
    # Each feature's extremes over the stretch of the log that led up to the sample.
    low: Floats
    high: Floats

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: Mask | Ints) -> "Examples":
        return Examples(*(getattr(self, each.name)[rows] for each in fields(self)))

    @property
    def age_h(self) -> Floats:
        return self.features[:, -1]

    def groups(self) -> Ints:
        """What is left out together: whole batches or, where one has nearly every sample, blocks of time."""
        codes: Ints = np.unique(self.batch, return_inverse=True)[1]
        if len(self) - np.bincount(codes).max() >= _FEWEST_TO_LEARN_FROM:
            return codes
        return np.arange(len(self)) * min(TIME_BLOCKS, len(self)) // len(self)

    def folds(self) -> list[Mask]:
        """The held-out rows of each round of cross-validation."""
        folds = self.groups() % MAX_FOLDS
        return [folds == fold for fold in range(folds.max() + 1)]

    def thinned(self, most: int) -> "Examples":
        """At most that many rows, spread evenly but not periodically, so that all ages stay covered."""
        if len(self) <= most:
            return self
        edges = np.linspace(0, len(self), most + 1).astype(np.int64)
        return self[np.random.default_rng(0).integers(edges[:-1], edges[1:])]

    def ranges(self) -> tuple[Floats, Floats]:
        """Each feature's lowest and highest value, but for the age."""
        low, high = self.low.min(axis=0), self.high.max(axis=0)
        narrowest = np.maximum(_NARROWEST_RANGE * np.abs(high), 1e-9)
        spare = np.maximum(narrowest - (high - low), 0) / 2
        return low - spare, high + spare


def gather(runs: list[ReactorRun], recipe: Recipe) -> Examples:
    """Features are NaN where the log has no reading near a sample."""
    each = [_of_run(index, run, recipe) for index, run in enumerate(runs)]
    return Examples(
        *(np.concatenate([getattr(run, field.name) for run in each]) for field in fields(Examples))
    )


def _of_run(index: int, run: ReactorRun, recipe: Recipe) -> Examples:
    log, time_h = History(recipe).extend(run.time_h, run.inputs), run.lab.time_h
    sampled = np.column_stack([interpolate(time_h, run.time_h, each, recipe.max_gap_h) for each in log.T])
    starts = np.searchsorted(run.time_h, np.r_[-np.inf, time_h[:-1]]).clip(max=len(log) - 1)
    low, high = (extreme(extreme.reduceat(log, starts), sampled) for extreme in (np.fmin, np.fmax))
    age_h = np.zeros(len(time_h)) if recipe.continuous else time_h
    return Examples(np.full(len(time_h), index), time_h, run.lab.value, np.c_[sampled, age_h], low, high)
