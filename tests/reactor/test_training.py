import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from fermsense import model_files
from fermsense.analysis.data import LabValues
from fermsense.analysis.reactor.model import ReactorModel
from fermsense.errors import InputError
from fermsense.files.reactors import read_reactor_runs
from fermsense.simulator.reactor import INPUTS, TARGET, simulate
from fermsense_lab.learning.scores import rmse
from fermsense_lab.reactor.dataset import prepare
from fermsense_lab.reactor.evaluate import evaluate
from fermsense_lab.reactor.training import train
from tests.support.reactors import changed, chemostat, predictions


@pytest.fixture(scope="module")
def runs():
    return [simulate(seed).log(f"R{seed}", 30) for seed in range(4)]


@pytest.fixture(scope="module")
def table(lab, tmp_path_factory):
    path = tmp_path_factory.mktemp("reactor") / "log.csv"
    path.write_text(lab("simulate", "reactor", "--batches", 4, "--every", 30).stdout)
    return path


def relabelled(run, values):
    return replace(run, lab=LabValues(run.lab.time_h, values))


def test_from_simulated_records_to_a_report_and_predictions(lab, cli, table):
    path = table.with_name("cells.npz")
    trained = lab("train", "reactor", table, "--target", TARGET, "-o", path)
    errors = {row["method"]: float(row["rmse"]) for row in csv.DictReader(io.StringIO(trained.stdout))}
    assert errors["This model"] < errors["Age curve"]
    assert "By consistent correlation degree: " in trained.stderr
    assert f"Inputs: {', '.join(INPUTS)}." in trained.stderr
    report = path.with_suffix(".html").read_text()
    assert all(words in report for words in ("R003", "BA-LSSVM", "Largest relative error", "simulated data"))
    assert cli("predict", path, table).stdout.count(",ok,") == 4 * 97


def test_the_papers_method_takes_five_current_readings_and_has_no_fallback(lab, table):
    path = table.with_name("paper.npz")
    lab("train", "reactor", table, "--target", TARGET, "-o", path, "--method", "paper", "--language", "zh")
    model = model_files.load(path, ReactorModel)
    assert len(model.recipe.terms) == len(model.card.inputs) == 5
    assert (model.recipe.reach_h, len(model.experts)) == (0, 1)
    assert "一致关联度" in path.with_suffix(".html").read_text()


def test_held_out_scores_are_not_flattered_by_inputs_that_only_name_the_batch():
    random = np.random.default_rng(0)
    runs = []
    for seed in range(6):
        run = simulate(seed).log(str(seed), 120)
        labels = {f"x{n}": random.normal() + random.normal(0, 0.01, 25) for n in range(3)}
        runs.append(relabelled(replace(run, inputs=labels), 10 + (-1) ** seed + random.normal(0, 0.01, 25)))
    assert train(prepare(runs, "y")).model.card.scores["rmse"] > 0.7


def test_the_same_seed_gives_the_same_model(runs):
    first, second = (train(prepare(runs[:2], TARGET), seed=3).model for _ in range(2))
    assert first.predict(runs[3]) == second.predict(runs[3])


def test_sparse_and_constant_columns_are_no_inputs_unless_asked_for(runs):
    sparse = np.where(np.arange(97) % 2 == 1, np.arange(97.0), np.nan)
    wider = [changed(run, glucose_assay=sparse, set_point=np.ones(97)) for run in runs]
    assert prepare(wider, TARGET).left_out == {"glucose_assay": "mostly empty", "set_point": "constant"}
    assert prepare(wider, TARGET, ("ph", "glucose_assay")).recipe.inputs == ("ph", "glucose_assay")


@pytest.mark.parametrize(("which", "factor"), [(12, 10), (20, 0.1), (24, 10)])
def test_a_slipped_decimal_point_is_left_out_and_named(runs, which, factor):
    values = runs[0].lab.value.copy()
    values[which] *= factor
    assert prepare([relabelled(runs[0], values), *runs[1:]], TARGET).mistyped == [
        ("R0", 2 * which, values[which])
    ]
    assert prepare(runs, TARGET).mistyped == []


def test_records_that_cannot_train_a_model_say_why(runs):
    few = [replace(run, lab=LabValues(run.lab.time_h[:2], run.lab.value[:2])) for run in runs]
    gappy = [changed(run, ph=np.where(run.time_h < 1, run.inputs["ph"], np.nan)) for run in runs]
    for given, inputs, message in [
        (few, (), "needs 10 values of cells_g_l, and there are 8"),
        (runs, ("oxygen",), "oxygen is not among"),
        (gappy, ("ph", "light_lux"), "ph is missing most"),
        ([relabelled(run, np.ones(25)) for run in runs], (), "nothing to learn"),
    ]:
        with pytest.raises(InputError, match=message):
            prepare(given, TARGET, inputs)


def test_one_lab_value_at_the_end_of_each_batch_is_enough():
    runs = [simulate(seed).log(str(seed), 60) for seed in range(12)]
    ends = [replace(run, lab=LabValues(run.lab.time_h[-1:], run.lab.value[-1:])) for run in runs]
    model = train(prepare(ends, TARGET, ("light_lux", "ph"))).model
    new = simulate(100)
    results = model.predict(new.log("new", 60))
    assert results[-1].prediction == pytest.approx(new.cells[-1], abs=0.3)
    assert results[5].status == "outside"


def test_evaluation_agrees_with_predict_and_the_intervals_hold(model):
    runs = [simulate(seed).log(f"<img>{seed}", 30) for seed in range(100, 112)]
    scores, report = evaluate(model, runs)
    estimates = [predictions(model.predict(run))[::4] for run in runs]
    assert scores["rmse"] == pytest.approx(rmse([run.lab.value for run in runs], estimates))
    assert 0.85 <= scores["coverage"] <= 0.99
    assert "<img>" not in report.html()


def test_a_controllers_export_and_its_lab_sheet_train_as_two_tables(lab, shared, tmp_path):
    folder, path = shared / "formats" / "bioreactor", tmp_path / "yeast.npz"
    said = lab(
        "train",
        "reactor",
        folder / "online.CSV",
        "--lab",
        folder / "offline.csv",
        "--target",
        "cX",
        "-o",
        path,
    )
    assert "continuous run" in said.stderr
    assert model_files.load(path, ReactorModel).card.scores["lab_values"] == 20


def test_on_real_yeast_batches_it_halves_the_papers_error(shared):
    runs = read_reactor_runs(shared / "data" / "reactor" / "yeast_mannheim.csv", target="cdw_g_l")
    trained = train(prepare(runs, "cdw_g_l"))
    errors = {key: rmse(trained.dataset.examples.value, each) for key, each in trained.held_out.items()}
    assert errors["model"] < errors["paper"] / 2


def test_inputs_that_are_familiar_alone_but_not_together_give_a_fallback():
    run = chemostat(hours=400, every_h=1)
    angle = run.inputs["feed"] * 2
    circle = {"a": np.cos(angle), "b": np.sin(angle)}
    on_a_circle = relabelled(
        replace(run, inputs=circle), np.tanh(5 * np.sin(angle[run.lab.time_h.astype(int)] - 0.8))
    )
    model = train(prepare([on_a_circle], "y")).model
    assert model.predict(on_a_circle)[-1].status == "ok"
    at_its_centre = model.predict(changed(on_a_circle, a=0 * angle, b=0 * angle))[-1]
    assert (at_its_centre.status, "together" in at_its_centre.reason) == ("fallback", True)


def test_a_second_batch_with_one_lab_value_is_no_obstacle(runs):
    barely = replace(runs[1], lab=LabValues(runs[1].lab.time_h[[5]], runs[1].lab.value[[5]]))
    assert train(prepare([runs[0], barely], TARGET)).model.card.scores["lab_values"] == 26
