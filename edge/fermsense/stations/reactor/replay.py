"""Brings a new estimator up to date from the store, after a restart, a new model or a corrected batch."""

import itertools

import numpy as np

from fermsense.analysis.reactor.estimator import Estimator
from fermsense.analysis.reactor.model import ReactorModel
from fermsense.clock import HOUR
from fermsense.stations.batches import Batch
from fermsense.stations.reactor.records import Cycle, LabInfo, LabValue, age_h, of_batch
from fermsense.store import Store

_CYCLES_AT_ONCE = 256


def caught_up(store: Store, batch: Batch, model: ReactorModel, now: float) -> Estimator:
    """An estimator that has seen what it needs of the batch before `now`."""
    estimator = Estimator(model)
    since = batch.time + HOUR * model.replay_from_h(age_h(batch, now))
    for record in of_batch(store, LabValue, batch, since):
        tell(estimator, record.info(batch))
    cycles = of_batch(store, Cycle, batch, since, now)
    while some := list(itertools.islice(cycles, _CYCLES_AT_ONCE)):
        time_h = np.array([age_h(batch, cycle.time) for cycle in some])
        names = model.recipe.inputs
        estimator.extend(
            time_h, {name: np.array([each.inputs.get(name, np.nan) for each in some]) for name in names}
        )
    return estimator


def tell(estimator: Estimator, lab: LabInfo) -> None:
    """A model is corrected only by values of what it estimates."""
    if lab.target == estimator.target:
        estimator.add_lab(lab.time_h, lab.value, lab.available_h)
