"""The demonstration model on batches that it has never seen."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from benchmarks.bench_yield import interval_scores, simulated_gain, yields_of
from fermsense import model_files
from fermsense.analysis.data import Series
from fermsense.analysis.pit.cleaning import clean
from fermsense.analysis.pit.curve import until
from fermsense.analysis.pit.model import PitModel
from fermsense.errors import InputError
from fermsense.files.pits import PitRecords
from fermsense.simulator.pit import Site, simulate
from fermsense_lab.pit.advice import Adviser
from fermsense_lab.pit.evaluate import evaluate

DEMO = Path(__file__).resolve().parents[2] / "models/pit-demo.npz"


@pytest.fixture(scope="module")
def model():
    return model_files.load(DEMO, PitModel)


@pytest.fixture(scope="module")
def kinds():
    return [each.batch for each in simulate(["healthy", "overheated", "stalled"], seed=4, day_of_year=100)]


@pytest.fixture(scope="module")
def new():
    return [each.batch for each in simulate(150, seed=21)]


@pytest.fixture(scope="module")
def adviser(model):
    return Adviser(model.past)


def changed(batch, change):
    return replace(batch, probes={name: change(series) for name, series in batch.probes.items()})


def on_day(batch, day):
    return changed(batch, lambda series: until(series, 24 * day))


def test_intervals_cover_about_nine_in_ten_also_with_inputs_missing(model, new):
    error, covered = interval_scores(yields_of(new), [model.predict(batch, unchecked=True) for batch in new])
    assert error < 0.4 * yields_of(new).std()
    # One model on 150 batches: chance alone gives a standard deviation of 3 points.
    assert 83 <= covered <= 97
    lacking = [replace(batch, probes={"top": batch.probes["top"]}, charge={}) for batch in new]
    assert 83 <= interval_scores(yields_of(new), [model.predict(each, True) for each in lacking])[1] <= 98


def test_mishaps_are_poor_and_leave_the_band_by_day_15(model, kinds):
    running = [on_day(batch, 15) for batch in kinds]
    assert [model.forecast(batch).poor for batch in running] == [False, True, True]
    departures = [model.band("middle").departures(clean(batch.probes["middle"])) for batch in running]
    assert [{each.side for each in found} for found in departures] == [set(), {"above"}, {"below"}]
    assert model.predict(running[0]).simulated


@pytest.mark.parametrize(("age", "day"), [(4.5, None), (5, 5), (9.9, 5), (16, 15), (50, 30), (60, 60)])
def test_the_latest_stage_reached_answers(model, kinds, age, day):
    forecast = model.forecast(on_day(kinds[0], age))
    assert forecast.day == pytest.approx(day, abs=0.3)
    assert forecast.final == (day == 60)
    assert forecast.result.status == ("ok" if day else "too_little_data")


def test_a_forecast_ignores_later_readings_and_the_outcome(model, kinds):
    heated = changed(
        on_day(kinds[0], 14), lambda s: Series(s.time_h, s.temperature + np.maximum(s.time_h - 240, 0) / 20)
    )
    assert model.predict(replace(heated, outcomes={"yield": 1.0})) == model.predict(on_day(kinds[0], 10))


@pytest.mark.parametrize("age_days", [14.5, 16, 60])
def test_a_curve_that_has_stopped_is_not_current(model, kinds, age_days):
    result = model.predict(on_day(kinds[0], 12), age_h=24 * age_days)
    assert (result.status, result.prediction) == ("too_little_data", None)
    assert "after day 12" in result.reason


def test_a_missing_value_or_depth_is_a_fallback_with_a_wider_interval(model, kinds):
    batch, whole = kinds[0], model.predict(kinds[0])
    dead = replace(batch, probes=batch.probes | {"top": until(batch.probes["top"], 500)})
    unmeasured = replace(
        batch, charge={name: value for name, value in batch.charge.items() if name != "starch"}
    )
    lone = replace(batch, probes={"": batch.probes["middle"]})
    for lacking, named in ((dead, "the top probe"), (unmeasured, "starch"), (lone, "stands in for middle")):
        result = model.predict(lacking)
        assert result.status == "fallback"
        assert named in result.reason
        assert result.high - result.low > whole.high - whole.low
        assert result.low < whole.prediction < result.high


def test_unknown_probes_get_no_answer(model, kinds):
    result = model.predict(replace(kinds[0], probes=dict(zip("abc", kinds[0].probes.values(), strict=True))))
    assert result.status == "too_little_data"
    assert "top, middle, bottom" in result.reason


def test_a_strange_batch_is_outside(model, kinds):
    wet = replace(kinds[0], charge=kinds[0].charge | {"moisture": 75.0})
    assert (model.predict(wet).status, model.predict(wet).prediction) == ("outside", None)
    assert "moisture is 75" in model.predict(wet).reason
    assert model.predict(wet, unchecked=True).prediction is not None
    assert (
        model.predict(changed(kinds[0], lambda s: Series(s.time_h, s.temperature + 20))).status == "outside"
    )
    assert model.predict(replace(wet, charge={"moisture": np.inf}), unchecked=True).prediction is None


def test_evaluate_scores_new_batches_by_day(model, new):
    scores, report = evaluate(model, PitRecords(new[:40], [("<lost>", "no curve")]), "zh")
    assert scores["rmse"] < scores["rmse_m3"] / 2
    assert scores["rmse_day_5"] < scores["rmse_guess"]
    assert all(text in report.html() for text in ("方法比较", "曲线树", "&lt;lost&gt;"))


def test_evaluate_needs_outcomes(model, kinds):
    with pytest.raises(InputError, match="--batches"):
        evaluate(model, PitRecords([replace(kinds[0], outcomes={})], []))


@pytest.mark.parametrize("day", [20, 200])
def test_following_the_advice_raises_the_simulated_yield(adviser, day):
    gain, expected = simulated_gain(Site(), adviser, day, seed=0)
    assert gain > 0.5
    assert gain == pytest.approx(expected, abs=1.5)


def test_advice_keeps_to_limits_and_proposes_nothing_when_all_is_fixed(adviser):
    advice = adviser.advise(17, {"moisture": 53}, {"starch": (19.5, 22), "acidity": (1.8, 1.8)})
    assert advice.current["moisture"] == 53
    assert 19.5 <= advice.proposed["starch"] <= 22
    assert advice.proposed["acidity"] == 1.8
    assert 0 < advice.low < advice.gain < advice.high
    fixed = adviser.advise(17, {}, {name: (value, value) for name, value in advice.current.items()})
    assert (fixed.proposed, fixed.gain) == (advice.current, 0)


@pytest.mark.parametrize("season", ["ground", "date"])
def test_the_seasons_effect_is_not_credited_to_the_charge(model, season):
    values = model.past.values.copy()
    outcome = 50 - 0.5 * values[:, -1] + np.random.default_rng(0).normal(0, 1, len(values))
    if season == "date":
        values[:, -1] = np.nan
    adviser = Adviser(structs.replace(model.past, values=values, outcome=outcome))
    advice = adviser.advise(adviser.seasons[0], {}, {})
    assert advice.proposed == advice.current
    assert advice.reason


def test_the_advise_command(lab):
    result = lab(
        "advise", DEMO, "--ground-temperature", 22, "--limit", "入窖淀粉=20:", "--current", "moisture=53"
    )
    rows = {row["quantity"]: row for row in csv.DictReader(io.StringIO(result.stdout))}
    assert list(rows) == ["moisture", "acidity", "starch", "charge_temperature", "yield"]
    assert float(rows["starch"]["proposed"]) >= 20
    assert float(rows["yield"]["low"]) > 0
    assert "association in past records" in result.stderr


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--limit", "moisture=56:53", "lowest first"),
        ("--limit", "moisture=70:80", "past charges ran from"),
        ("--limit", "sugar=1:2", "advice covers moisture"),
        ("--current", "starch=nan", "should look like"),
        ("--ground-temperature", "45", "no past batch"),
    ],
)
def test_advise_refuses_what_the_records_cannot_support(lab, option, value, cause):
    assert cause in lab("advise", DEMO, option, value, expect=2).stderr
