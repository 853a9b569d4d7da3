import numpy as np
import pytest

from fermsense_lab.learning.lssvm import LSSVMRegressor
from fermsense_lab.reactor.bats import ALGORITHMS, Settings, minimise
from fermsense_lab.reactor.ranking import consistent_correlation
from fermsense_lab.reactor.tuning import Landscape, tune, tune_as_published

BOX = np.full(3, -5.0), np.full(3, 5.0)


def bowl(positions):
    assert (np.abs(positions) <= 5).all()
    return ((positions - [1, -2, 3]) ** 2).sum(axis=1)


@pytest.fixture(scope="module")
def noisy_wave():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, (60, 1))
    return x, 10 * np.sin(6 * x[:, 0]) + random.normal(0, 2, 60), np.arange(60) % 4


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_bats_find_a_minimum_and_repeat_their_flight_by_seed(algorithm):
    found, again, other = (minimise(bowl, *BOX, algorithm, seed=seed) for seed in (1, 1, 2))
    assert found.position == pytest.approx([1, -2, 3], abs=0.05)
    assert found.convergence[-1] == bowl(found.position[None])[0]
    assert len(found.convergence) == 301
    assert (np.diff(found.convergence) <= 0).all()
    assert found.convergence.tolist() == again.convergence.tolist() != other.convergence.tolist()


def test_the_search_stops_once_it_is_good_enough():
    convergence = minimise(bowl, *BOX, settings=Settings(good_enough=0.05)).convergence
    assert convergence[-1] <= 0.05 < convergence[-2]


def test_the_landscape_equals_plain_refits(noisy_wave):
    x, y, groups = noisy_wave
    lssvm, position = LSSVMRegressor(g=100, gamma=50), np.array([[100, 0.1]])
    assert Landscape(x, y)(position) == pytest.approx(np.mean((lssvm.fit(x, y).predict(x) - y) ** 2))
    misses = [lssvm.fit(x[~out], y[~out]).predict(x[out]) - y[out] for out in groups == np.arange(4)[:, None]]
    assert Landscape(x, y, groups)(position) == pytest.approx(np.mean(np.square(misses)))


def test_the_papers_fitness_overfits_and_leaving_groups_out_does_not(noisy_wave):
    x, y, groups = noisy_wave
    published, ours = tune_as_published(Landscape(x, y)), tune(Landscape(x, y, groups))
    assert (published.g, published.sigma) == pytest.approx((1000, 0.01))
    assert 0.1 < ours.sigma < 1


def test_consistent_correlation_by_hand():
    steps = np.array([1.0, -2.0, 3.0])
    assert consistent_correlation(40 * steps, steps) == pytest.approx(1)
    assert consistent_correlation(-steps, steps) == pytest.approx(-1)
    assert consistent_correlation(0 * steps, steps) == 0
    assert consistent_correlation(np.ones(3), steps) == pytest.approx((1 / 1.5 - 1 + 1 / 1.5) / 3)
