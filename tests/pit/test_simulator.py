import numpy as np

from fermsense.simulator.pit import Site, simulate


def test_each_kind_is_true_to_its_name():
    healthy, overheated, stalled = simulate(["healthy", "overheated", "stalled"], day_of_year=100)
    assert 32 < healthy.truth["middle"].temperature.max() < 36
    assert overheated.truth["middle"].temperature.max() > 38
    assert np.ptp(stalled.truth["middle"].temperature[: 14 * 24]) < 3.5
    assert healthy.expected_yield > 5 + max(overheated.expected_yield, stalled.expected_yield)


def test_yields_are_the_trades_and_lowest_in_summer():
    winter, summer = (simulate(20, day_of_year=day, faults=False) for day in (15, 200))
    assert (
        33
        < np.median([each.expected_yield for each in summer])
        < 42
        < np.median([each.expected_yield for each in winter])
        < 48
    )


def test_the_truth_marks_exactly_the_false_readings():
    for each in simulate(5, seed=3):
        read, false = each.batch.probes["bottom"], each.false["bottom"]
        error = np.abs(read.temperature - each.truth["bottom"].temperature[read.time_h.astype(int)])
        assert error[~false].max() < 0.4
        assert np.median(error[false]) > 0.4


def test_a_seed_repeats_and_sites_differ():
    first, again, elsewhere = (simulate(1, 5, site, days=5)[0] for site in (Site(), Site(), Site.random(1)))
    assert (first.batch.probes["top"].temperature == again.batch.probes["top"].temperature).all()
    assert first.expected_yield == again.expected_yield != elsewhere.expected_yield
