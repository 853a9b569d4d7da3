import pickle
from dataclasses import replace

import numpy as np
import pytest

from fermsense.analysis.data import LabValues
from fermsense.analysis.reactor.correction import Errors, judge
from fermsense.analysis.reactor.estimator import Estimator
from fermsense.errors import InputError
from fermsense.simulator.reactor import simulate
from fermsense_lab.learning.scores import rmse
from tests.support.reactors import changed, chemostat, predictions, with_lab_delay


def test_the_simulator_keeps_to_the_papers_ranges_and_its_cells_shade_the_light():
    ranges = {
        "temperature_c": (25, 34),
        "ph": (6, 8),
        "light_lux": (2000, 5000),
        "air_vvm": (0.2, 0.6),
        "glucose_g_l_h": (0.01, 0.015),
        "stirrer_rpm": (350, 450),
        "pressure_mpa": (0.04, 0.06),
    }
    for culture in map(simulate, range(20)):
        assert (len(culture.inputs), culture.time_h[-1]) == (9, 48)
        for name, (low, high) in ranges.items():
            assert low <= culture.inputs[name].min() <= culture.inputs[name].max() <= high, name
        assert np.corrcoef(culture.cells, culture.inputs["light_lux"])[0, 1] < -0.98


@pytest.mark.parametrize("every_min", [1, 7, 30])
def test_the_demonstration_model_answers_every_row_at_any_polling_interval(model, culture, every_min):
    results = model.predict(culture.log("new", every_min))
    assert {(each.status, each.simulated) for each in results} == {("ok", True)}
    assert rmse(culture.cells[::every_min], predictions(results)) < 0.07


def test_no_answer_depends_on_later_rows_or_on_lab_values_not_yet_known(model, culture):
    run = with_lab_delay(culture.log("new", 20), 1.0)
    later = {name: np.where(run.time_h > 20.5, 1.1 * values, values) for name, values in run.inputs.items()}
    other = with_lab_delay(changed(run, **later), 1.0, np.where(run.lab.time_h > 19.5, 9.0, run.lab.value))
    first, second = (predictions(model.predict(each)) for each in (run, other))
    np.testing.assert_array_equal(first[run.time_h <= 20.5], second[run.time_h <= 20.5])
    assert (first != second)[run.time_h > 21].all()


def test_lab_values_are_ignored_unless_it_is_said_when_they_were_known(model, culture):
    run = culture.log("new", 30)
    assert model.predict(run) == model.predict(replace(run, lab=LabValues(np.empty(0), np.empty(0))))


def test_lab_values_remove_the_error_of_a_fouled_light_sensor(model, culture):
    run = culture.log("new", 30)
    fouled = changed(run, light_lux=run.inputs["light_lux"] * (1 - 0.001 * run.time_h))
    plain, corrected = (predictions(model.predict(each)) for each in (fouled, with_lab_delay(fouled, 0.5)))
    assert rmse(culture.cells[::30], corrected) < 0.7 * rmse(culture.cells[::30], plain)


@pytest.mark.parametrize("factor", [10, 0.1, 0, -1, 1e12])
@pytest.mark.parametrize("which", [0, 1, 12])
def test_one_mistyped_lab_value_does_not_derail_it(model, culture, which, factor):
    run = culture.log("new", 30)
    typed, left_out = run.lab.value.copy(), run.lab.value.copy()
    typed[which], left_out[which] = factor * typed[which], np.nan
    got, expected = (predictions(model.predict(with_lab_delay(run, 0.5, each))) for each in (typed, left_out))
    np.testing.assert_allclose(got, expected, atol=0.01)


def test_a_jump_is_believed_once_a_second_value_bears_it_out():
    errors = Errors(fixed=1, relative=0, noise=0.05, rough_h=20, smooth_h=20)
    time_h, residuals = np.arange(5.0), np.array([0.1, 0.0, 0.1, 12.0, 12.2])
    assert abs(judge(errors, time_h[:4], residuals[:4]).at(3.5)[0]) < 0.2
    confirmed = judge(errors, time_h, residuals)
    assert confirmed.believed.all()
    assert confirmed.at(4.5)[0] == pytest.approx(12.1, abs=0.3)
    assert confirmed.at(4.5)[1] < confirmed.at(40)[1]


def test_a_missing_reading_gives_a_fallback_on_that_row_only(model, culture):
    run = culture.log("new", 30)
    gap = run.time_h == 20
    results = model.predict(changed(run, light_lux=np.where(gap, np.nan, run.inputs["light_lux"])))
    assert [each.status for each in results] == np.where(gap, "fallback", "ok").tolist()
    assert "light_lux" in results[40].reason
    assert results[40].low < culture.cells[1200] < results[40].high


def test_a_wild_reading_spoils_only_its_own_row(model, culture):
    run = culture.log("new", 2)
    spike = run.time_h == 20
    results = model.predict(changed(run, light_lux=np.where(spike, 6.5e6, run.inputs["light_lux"])))
    assert [each.status for each in results] == np.where(spike, "fallback", "ok").tolist()
    assert np.abs(predictions(results) - culture.cells[::2]).max() < 0.3


def test_an_overlong_batch_gets_the_age_curve_and_at_last_no_answer(model):
    run = simulate(100, hours=130).log("long", 60)
    results = model.predict(run)
    assert [results[hour].status for hour in (48, 96, 130)] == ["ok", "fallback", "outside"]
    assert results[96].high - results[96].low > 3 * (results[48].high - results[48].low)
    assert results[130].prediction is None
    assert model.predict(run, unchecked=True)[130].prediction > 0


def test_an_absent_column_is_named(model, culture):
    run = culture.log("new", 60)
    with pytest.raises(InputError, match=r"batch new.* ph;"):
        model.predict(replace(run, inputs={name: x for name, x in run.inputs.items() if name != "ph"}))


def test_a_continuous_model_knows_nothing_of_age(continuous_model):
    run = chemostat(hours=100, seed=1)
    results = continuous_model.predict(run)
    later = continuous_model.predict(replace(run, time_h=run.time_h + 7000))
    np.testing.assert_allclose(predictions(later), predictions(results))
    assert rmse(run.lab.value[5:], predictions(results)[4::8][5 : len(run.lab.value)]) < 0.15


def test_a_continuous_model_falls_back_on_a_line_and_then_says_nothing(continuous_model):
    run = chemostat(hours=10, seed=1)
    shifts = {8: "fallback", 1000: "outside", np.nan: "too_little_data"}
    for shift, status in shifts.items():
        last = continuous_model.predict(changed(run, **{name: x + shift for name, x in run.inputs.items()}))[
            -1
        ]
        assert (last.status, last.prediction is None) == (status, status != "fallback")


def test_an_estimator_holds_no_more_on_day_300_than_on_day_10(continuous_model):
    run, estimator, sizes = chemostat(hours=300 * 24, every_h=2), Estimator(continuous_model), []
    for rows in np.split(np.arange(len(run.time_h)), 30):
        estimator.add_lab(run.time_h[rows[-9]], 10.0, run.time_h[rows[-5]])
        estimator.extend(run.time_h[rows], {name: values[rows] for name, values in run.inputs.items()})
        sizes.append(len(pickle.dumps(estimator)))
    assert sizes[-1] <= 1.01 * sizes[1]


def test_healthy_batches_raise_no_drift(model):
    for seed in range(100, 110):
        run, estimator = with_lab_delay(simulate(seed).log("new", 60), 0.5), Estimator(model)
        for sample in zip(run.lab.time_h, run.lab.value, run.lab.available_h, strict=True):
            estimator.add_lab(*sample)
        for row, time_h in enumerate(run.time_h):
            estimator.step(time_h, {name: values[row] for name, values in run.inputs.items()})
            assert not estimator.drifting


def test_a_wrong_first_reading_is_soon_forgotten(model, culture):
    run = culture.log("new", 1)
    left_over = {name: np.r_[values[-1], values[1:]] for name, values in run.inputs.items()}
    results = model.predict(changed(run, **left_over))
    assert np.abs(predictions(results) - culture.cells)[60:].max() < 0.2
