import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.bench_cleaning import detection, faulty_curves, heap_errors
from fermsense.analysis.data import Series
from fermsense.analysis.pit.cleaning import clean, judge_readings
from fermsense.analysis.pit.curve import hourly, until
from fermsense.analysis.pit.features import describe
from fermsense.analysis.pit.habits import median_of_five
from fermsense.files.pits import read_pit_batches
from fermsense_lab.learning.scores import rmse

HOURS = np.arange(1440.0)
NOISE = np.random.default_rng(0).normal(0, 0.08, 24 * 90)


def shape(hours):
    days = hours / 24
    return 20 + 13 / (1 + np.exp((9 - days) / 2.2)) - 0.2 * np.logaddexp(0, (days - 25) / 2)


def noisy(hours, true):
    return Series(hours, true + NOISE[: len(hours)])


def test_an_hour_is_the_median_of_its_readings_in_any_order():
    series = hourly(
        Series(np.array([1.5, 0.1, 0.9, 0.5, 1.2, 2.9999999, 4.0]), np.array([4, 1, 90, 2, 3, 7, np.nan]))
    )
    assert series.time_h.tolist() == [0, 1, 3]
    assert series.temperature.tolist() == [2, 3.5, 7]
    assert hourly(series).temperature.tolist() == [2, 3.5, 7]


def test_until_stops_before_the_hour():
    assert until(Series(HOURS, HOURS), 120).time_h[-1] == 119


@given(st.lists(st.integers(-9, 9), min_size=5, max_size=30))
def test_the_running_median_is_numpys(values):
    windows = np.lib.stride_tricks.sliding_window_view(values, 5)
    assert median_of_five(np.array(values, float)).tolist() == np.median(windows, axis=1).tolist()


def test_simulated_faults_are_found_and_true_readings_are_not():
    curves = faulty_curves([11, 12], 15)
    cleaned = [clean(read) for read, _, _ in curves]
    found, _, flagged = detection(curves, cleaned)
    assert found >= 0.99
    assert flagged < 0.005
    errors = [
        rmse(true.temperature, each.at(true.time_h))
        for each, (_, true, _) in zip(cleaned, curves, strict=True)
    ]
    assert np.mean(errors) < 0.03


@pytest.mark.parametrize(
    ("hours", "value"),
    [
        (slice(0, 1), 45),
        (slice(0, 24), 12),
        (slice(30, 54), 30),
        (slice(200, 248), 15),
        (slice(500, 600), 0),
        (slice(700, 703), 85),
        (slice(-3, None), 45),
        (slice(-5, None), 60),
        (slice(-72, None), 15),
    ],
)
def test_a_false_stretch_is_rejected_whole_and_the_input_is_untouched(hours, value):
    series = noisy(HOURS, shape(HOURS))
    series.temperature[hours] = value + NOISE[:1440][hours]
    stored = series.temperature.copy()
    curve = clean(series)
    assert HOURS[curve.outlier].tolist() == HOURS[hours].tolist()
    assert np.abs(curve.temperature - shape(curve.time_h)).max() < 0.15
    assert (series.temperature == stored).all()


def test_a_frozen_value_and_a_smooth_dip_are_rejected():
    series = noisy(HOURS, shape(HOURS) - 4 * np.exp(-(((HOURS - 800) / 7) ** 2)))
    series.temperature[200:224] = series.temperature[200]
    curve = clean(series)
    assert curve.outlier[210:224].all()
    assert curve.outlier[793:808].all()
    assert rmse(shape(HOURS), curve.temperature) < 0.1


@pytest.mark.parametrize(
    "rise",
    [
        0.5 * np.maximum(HOURS - 1427, 0),
        1.5 * np.maximum(HOURS - 1433, 0),
        0.1 * np.maximum(HOURS - 1380, 0),
        6.0 * (HOURS >= 1434),
        5.0 * (HOURS > 700),
        6 * np.exp(-(((HOURS - 600) / 12) ** 2)),
        np.clip(np.minimum(HOURS - 600, 650 - HOURS), 0, 6),
    ],
)
def test_a_sustained_rise_is_kept(rise):
    true = shape(HOURS) + rise
    curve = clean(noisy(HOURS, true))
    assert not curve.outlier.any()
    highest = len(rise) - 1 - rise[::-1].argmax()
    assert curve.temperature[highest] == pytest.approx(true[highest], abs=0.8)


def test_a_final_rise_survives_a_false_last_reading():
    series = noisy(HOURS, shape(HOURS) + 5.0 * (HOURS >= 1428))
    series.temperature[-1] = 5
    assert HOURS[clean(series).outlier].tolist() == [1439]


@pytest.mark.parametrize("days", [2, 5, 20, 90])
@pytest.mark.parametrize("squeezed", [False, True])
def test_curves_of_any_length(days, squeezed):
    hours = np.arange(24.0 * days)
    true = shape(hours * 60 / days if squeezed else hours)
    curve = clean(noisy(hours, true))
    assert not curve.outlier.any()
    assert rmse(true, curve.temperature) < 0.08


@pytest.mark.parametrize("days", [4, 60])
def test_a_daily_swing_is_neither_followed_nor_flagged(days):
    hours = HOURS[: 24 * days]
    curve = clean(noisy(hours, shape(hours) + 2 * np.sin(hours * np.pi / 12 + 1)))
    assert not curve.outlier.any()
    assert np.abs(curve.temperature - shape(hours)).max() < 0.25


@pytest.mark.parametrize(
    "hours",
    [HOURS[::24], np.sort(np.random.default_rng(1).uniform(0, 1440, 500)), np.delete(HOURS, slice(150, 222))],
)
def test_uneven_sampling_and_gaps(hours):
    curve = clean(noisy(hours, shape(hours)))
    assert not curve.outlier.any()
    assert rmse(shape(curve.time_h), curve.temperature) < 0.07


def test_one_false_poll_in_an_hour_is_marked_by_itself():
    hours = np.arange(0, 300, 1 / 6)
    series = noisy(hours, shape(hours))
    series.temperature[[100, 901]] += 4
    cleaned, outlier = judge_readings(series, clean(series))
    assert np.flatnonzero(outlier).tolist() == [100, 901]
    assert rmse(shape(hours), cleaned) < 0.02


@given(
    st.lists(
        st.tuples(
            st.floats(-50, 200) | st.floats(0, 1e7), st.floats(15, 40) | st.floats(-200, 1e6) | st.just(20.0)
        ),
        max_size=80,
    )
)
def test_any_readings_give_finite_features_or_none(readings):
    series = Series(*np.array(sorted(readings)).reshape(-1, 2).T)
    assert all(value is None or math.isfinite(value) for value in describe(series).values())
    assert len(judge_readings(series, clean(series))[1]) == len(readings)


def test_the_heap_with_faults_stays_within_half_a_degree(shared):
    errors = heap_errors(shared / "data/temperature/litter_heap.csv", rounds=3, seed=1)
    assert len(errors) == 27
    assert max(errors) < 0.5


def test_the_heaps_removal_is_false_and_its_daily_swings_are_not(shared):
    batches = read_pit_batches(shared / "data/temperature/litter_heap.csv").batches
    curves = {batch.name: clean(batch.probes[""]) for batch in batches}
    assert curves["T11"].outlier[-1]
    assert curves["T31"].outlier[-1]
    assert max(curve.outlier.mean() for curve in curves.values()) < 0.01


def worst_error(hours, read):
    curve = clean(noisy(hours, read))
    return np.abs(curve.at(HOURS) - shape(HOURS)).max()


def test_a_probe_that_went_out_during_a_gap_costs_only_those_hours():
    read = shape(HOURS)
    read[1138:1153] = 18 - 0.4 * np.arange(15)
    heard = (HOURS < 1108) | (HOURS >= 1138)
    assert worst_error(HOURS[heard], read[heard]) < 0.3


def test_a_probe_that_came_back_without_a_jump_does_not_cost_the_start():
    read = shape(HOURS)
    read[38:54] -= np.linspace(4.5, 0, 16)
    assert worst_error(HOURS, read) < 0.3


def test_a_probe_still_warming_to_the_pit_does_not_set_the_start():
    read = shape(HOURS)
    read[:4] -= (2.4, 1.8, 1.2, 0.6)
    assert worst_error(HOURS, read) < 0.3
