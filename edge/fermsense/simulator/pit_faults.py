"""What goes wrong between the grain and the log, with a record of which readings are false."""

import numpy as np

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.data import Series

SPIKE_SHARE = 0.012
SENTINELS = (0.0, 85.0, -127.0)


def add_faults(true: Series, air: Floats, rng: np.random.Generator) -> tuple[Series, Mask]:
    """Hourly readings as a faulty probe logs them, and which are altered. `air` is the cellar's air."""
    values = true.temperature.copy()
    count = len(values)

    def stretch(shortest: int, longest: int) -> slice:
        start = int(rng.integers(count))
        return slice(start, start + int(rng.integers(shortest, longest + 1)))

    if rng.random() < 0.15:
        frozen = stretch(6, 24)
        values[frozen] = values[frozen.start]
    if rng.random() < 0.4:
        _pull_out(values, air, stretch(4, 30), lag_h=rng.uniform(0.2, 1.0))
    if rng.random() < 0.3:
        late = rng.integers(1, 5)
        values[:late] = air[:late]
    if rng.random() < 0.3:
        early = rng.integers(1, 7)
        values[-early:] = air[-early:]
    spikes = np.flatnonzero(rng.random(count) < SPIKE_SHARE)
    values[spikes] += rng.choice([-1, 1], len(spikes)) * rng.uniform(1.5, 15, len(spikes))
    for _ in range(rng.poisson(1.5)):
        values[stretch(1, 4)] = rng.choice(SENTINELS)

    heard = rng.random(count) > 0.01
    for _ in range(rng.poisson(0.7)):
        heard[stretch(3, 36)] = False
    values = values.round(2)
    return Series(true.time_h[heard], values[heard]), (values != true.temperature.round(2))[heard]


def _pull_out(values: Floats, air: Floats, out: slice, lag_h: float) -> None:
    """The probe lies in the cellar for a while, and takes time to follow each move."""
    offset = np.zeros(len(values))
    offset[out] = (air - values)[out]
    response = np.exp(-np.arange(6) / lag_h)
    values += np.convolve(offset, response / response.sum())[: len(values)]
