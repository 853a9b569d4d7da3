from dataclasses import replace

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.bench_yield import grades_of, with_outcomes, yields_of
from fermsense import model_files
from fermsense.analysis.calibration import winners
from fermsense.analysis.data import CHARGE
from fermsense.analysis.pit.curve import until
from fermsense.analysis.pit.features import HEIGHTS, describe
from fermsense.analysis.pit.model import PitModel
from fermsense.errors import InputError
from fermsense.files.pits import PitRecords
from fermsense.simulator.pit import Site, simulate
from fermsense_lab.learning.lssvm import LSSVMRegressor
from fermsense_lab.learning.scores import accuracy, rmse
from fermsense_lab.pit.kernels import MOST_VECTORS, Space
from fermsense_lab.pit.records import write_records
from fermsense_lab.pit.report import write_report
from fermsense_lab.pit.search import search
from fermsense_lab.pit.targets import Target, define_target
from fermsense_lab.pit.training import train


@pytest.fixture(scope="module")
def batches():
    return [each.batch for each in simulate(220, 31, Site.random(31))]


@pytest.fixture(scope="module")
def short(batches):
    """Five days of one probe: a single stage, which trains quickly."""
    return [replace(batch, probes={"": until(batch.probes["middle"], 120)}) for batch in batches[::4]]


def test_the_default_halves_m3s_errors_on_grades(batches):
    known, new = batches[::2], batches[1::2]
    past = yields_of(known)
    records = with_outcomes(known, "grade", grades_of(past, past))
    findings = train(records, "grade")
    ours, m3 = (
        [model.predict(batch, True) for batch in new]
        for model in (findings.model, train(records, "grade", method="paper").model)
    )
    right, m3_right = (
        accuracy(grades_of(yields_of(new), past), [each.prediction for each in results])
        for results in (ours, m3)
    )
    assert 1 - right <= (1 - m3_right) / 2
    assert np.mean([each.confidence for each in ours]) == pytest.approx(right, abs=0.1)
    assert findings.model.card.classes == ("low", "medium", "high")
    assert [stage.window.last_h / 24 for stage in findings.model.stages[:-1]] == [5, 10, 15, 20, 30]
    assert "confusion" in write_report(findings, "en", trained=True).html()


def test_the_paper_method_is_scikit_learns_svm_on_m3(batches):
    known = batches[:60]
    grades = grades_of(yields_of(known), yields_of(known))
    x = np.array(
        [
            [*(abs(describe(b.probes["middle"])[h]) for h in HEIGHTS), *map(b.charge.get, CHARGE[:3])]
            for b in known
        ]
    )
    ranks = [("low", "medium", "high").index(grade) for grade in grades]
    svm = make_pipeline(StandardScaler(), SVC(C=2, gamma=0.5, decision_function_shape="ovo")).fit(x, ranks)
    (stage,) = train(with_outcomes(known, "grade", grades), "grade", method="paper").model.stages
    assert stage.machine.decide(x) == pytest.approx(svm.decision_function(x), abs=1e-9)


def test_shuffled_yields_are_no_better_than_guessing(short):
    findings = train(
        with_outcomes(short, "yield", np.random.default_rng(0).permutation(yields_of(short)).tolist()),
        "yield",
    )
    assert any("no better than guessing" in english for english, _ in findings.warnings())
    assert "no better than guessing" in findings.model.predict(short[0]).reason


def test_unusable_batches_and_slips_are_listed_and_other_outcomes_stay_out(short):
    batches = [
        replace(batch, outcomes=batch.outcomes | {"litres": 9 * batch.outcomes["yield"]}) for batch in short
    ]
    batches[0] = replace(batches[0], outcomes={})
    batches[1] = replace(batches[1], outcomes={"yield": 412.0})
    batches[2] = replace(batches[2], probes={"": until(batches[2].probes[""], 30)})
    batches[3] = replace(batches[3], charge=batches[3].charge | {"moisture": 5.4})
    batches[4] = replace(batches[4], charge={})
    findings = train(PitRecords(batches, []), "yield")
    assert {name for name, _ in findings.dataset.skipped} >= {batch.name for batch in batches[:3]}
    assert [name for name, _ in findings.dataset.remarks] == [batches[3].name]
    assert findings.model.charge == CHARGE
    assert findings.headline.beats_guessing


def test_the_command_is_repeatable_and_warns_of_few_batches(lab, short, tmp_path):
    curves, table = write_records(tmp_path, short[:24])
    for name in ("a.npz", "b.npz"):
        options = ("--target", "yield", "--grades", 2, "--inputs", "starch,acidity", "-o", tmp_path / name)
        result = lab("train", "pit", curves, "--batches", table, *options)
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert "Too few batches" in result.stderr
    assert "Inputs: starch, acidity, curve." in result.stderr
    assert "accuracy_m3" in result.stdout
    assert "M1: the fitted curve" in (tmp_path / "a.html").read_text()
    answer = model_files.load(tmp_path / "a.npz", PitModel).predict(short[0])
    assert answer.simulated
    assert answer.prediction in ("low", "high")


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (6, {}, "too few batches: 6"),
        (30, {"inputs": ["yield"]}, "an outcome cannot be an input"),
        (30, {"inputs": ["colour"]}, "choose from the columns"),
        (30, {"grades": ["10", "90"]}, "leaves too few batches"),
        (30, {"grades": ["bad", "good"]}, "takes a count"),
    ],
)
def test_refusals_name_the_cause(short, count, options, cause):
    with pytest.raises(InputError, match=cause):
        train(PitRecords(short[:count], []), "yield", **options)


def test_simulate_never_replaces_a_file(lab, tmp_path):
    lab("simulate", "pit", tmp_path, "--batches", 1)
    assert "exists already" in lab("simulate", "pit", tmp_path, "--batches", 1, expect=2).stderr


def test_the_order_of_grades():
    assert define_target("等级", ["优", "差", "良"] * 4).classes == ("差", "良", "优")
    assert define_target("grade", [1.0, 2.0, 3.0] * 4, ["3", "2", "1"]).classes == ("3", "2", "1")
    assert not define_target("grade", ["x", "y"] * 4).ordered
    assert define_target("grade", ["A", "B"] * 4 + ["typo"]).classes == ("B", "A")


def test_with_every_row_as_a_vector_it_is_the_ordinary_lssvm():
    x, y = np.split(np.random.default_rng(0).normal(size=(40, 4)), [3], axis=1)
    machine = Space("", "rbf", np.zeros(3), np.ones(3), 0.2).lssvm(x, y, 30.0, np.arange(40))
    assert machine.decide(x)[:, 0] == pytest.approx(
        LSSVMRegressor(g=30, gamma=0.2).fit(x, y[:, 0]).predict(x), abs=1e-6
    )


def test_many_batches_do_not_grow_the_model():
    x = np.random.default_rng(0).normal(size=(1100, 3))
    y = np.sin(x[:, 0]) + x[:, 1]
    machine = search(x[:1000], y[:1000], Target("y")).machine
    assert all(len(member.weights) <= MOST_VECTORS for member in machine.members)
    assert rmse(y[1000:], machine.decide(x[1000:])[:, 0]) < 0.1


def test_grades_that_lie_on_no_scale_are_learnt_too():
    x = np.random.default_rng(0).normal(size=(300, 3))
    labels = 2 * (x[:, 0] > 0) + (x[:, 1] > 0)
    machine = search(
        x[:120], labels[:120].astype(float), Target("kind", tuple("wxyz"), ordered=False)
    ).machine
    assert accuracy(labels[120:], winners(machine.decide(x[120:]))) > 0.85
