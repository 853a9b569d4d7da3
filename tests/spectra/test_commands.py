import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from fermsense.files.spectra_output import write_spectra
from fermsense.model_files import load_any
from fermsense_lab.spectra.simulate import AXIS, mashes, starches
from tests.support.nodes import DEMO_MODELS

MOISTURE, STARCH = DEMO_MODELS / "moisture-demo.npz", DEMO_MODELS / "starch-demo.npz"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table(tmp_path):
    def write(name, spectra):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as stream:
            write_spectra(stream, [spectra])
        return tmp_path / name

    return write


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def scores(result):
    return {row["score"]: float(row["value"]) for row in rows(result)}


def on_second_instrument(spectra):
    """Its axis is out by 2 nm, and it has its own gain and ripple."""
    shifted = np.array([np.interp(AXIS + 2, AXIS, row) for row in spectra.values])
    return replace(spectra, values=1.02 * shifted + 0.004 * np.sin(AXIS / 40))


def test_a_number_from_simulation_to_prediction(lab, cli, tmp_path):
    data = tmp_path / "mash.csv"
    data.write_text(lab("simulate", "spectra", "mash", "--samples", 30).stdout)
    data.write_text(data.read_text().replace("S004,", "<S004>,1"))
    trained = lab(
        "train",
        "spectra",
        data,
        "--target",
        "moisture",
        "--unit",
        "%",
        "--inputs",
        "1000-1650",
        "-o",
        "m.npz",
    )
    assert scores(trained)["rpd"] > 5
    assert "Outliers were left out: <S004> (1" in trained.stderr
    model = load_any(tmp_path / "m.npz")
    assert (model.card.unit, model.card.simulated, model.card.inputs) == ("%", True, ("1000-1650 nm",))
    report = (tmp_path / "m.html").read_text(encoding="utf-8")
    for words in (
        "RMSEP",
        "RPD",
        "&lt;S004&gt;",
        "wavelengths that matter",
        "PLS",
        "SVM sigmoid",
        "simulated",
    ):
        assert words in report
    first = rows(cli("predict", "m.npz", data))[0]
    assert float(first["low"]) < float(first["prediction"]) < float(first["high"])


def test_the_published_method_compares_four_kernels_with_the_nearest_cluster(lab, table, rng, tmp_path):
    data = table("starch.csv", starches(["potato", "corn"], 16, 1, rng))
    trained = lab(
        "train", "spectra", data, "--target", "kind", "--method", "paper", "--language", "zh", "-o", "m.npz"
    )
    assert scores(trained)["accuracy"] == 1
    assert scores(trained)["left_out_refused"] > 0.9
    assert load_any(tmp_path / "m.npz").card.method.startswith("SVM")
    report = (tmp_path / "m.html").read_text(encoding="utf-8")
    for words in ("SVM linear", "SVM poly", "SVM rbf", "SVM sigmoid", "最近聚类", "树状图"):
        assert words in report


def test_one_class_makes_a_gate_and_the_same_file_every_time(lab, cli, table, rng, tmp_path):
    data = table("corn.csv", starches(["corn"], 20, 1, rng))
    for name in ("a.npz", "b.npz"):
        lab("train", "spectra", data, "--target", "kind", "-o", name)
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    answers = rows(cli("predict", "a.npz", table("new.csv", starches(["corn", "potato"], 2, 1, rng))))
    assert [(row["prediction"], row["status"]) for row in answers] == [("corn starch", "ok"), ("", "outside")]


@pytest.mark.parametrize(
    ("inputs", "message"), [("water", "such as 950-1650"), ("2000-2200", "cover 920-1680 nm")]
)
def test_bad_ranges_are_explained(lab, table, rng, inputs, message):
    data = table("mash.csv", mashes(10, 1, rng))
    assert (
        message
        in lab("train", "spectra", data, "--target", "starch", "--inputs", inputs, "-o", "m", expect=2).stderr
    )


def test_unlabelled_spectra_fall_into_their_kinds(lab, table, rng, tmp_path):
    spectra = replace(starches(["potato", "corn", "foreign"], 12, 2, rng), columns={})
    data = table("unknown.csv", spectra)
    assert [row["cluster"] for row in rows(lab("cluster", data, "--clusters", 3))] == ["1", "2", "3"] * 4
    assert [row["cluster"] for row in rows(lab("cluster", data))] == ["1", "1", "2"] * 4
    assert "dendrogram" in (tmp_path / "clusters.html").read_text(encoding="utf-8")


def test_evaluate_scores_unknown_classes_apart(lab, table, rng):
    found = scores(
        lab("evaluate", STARCH, table("new.csv", starches(["potato", "corn", "cassava"], 30, 1, rng)))
    )
    assert (found["spectra"], found["accuracy"], found["unknown_refused"]) == (20, 1, 1)


@pytest.mark.parametrize("paired", [True, False])
def test_a_transferred_model_answers_on_the_second_instrument(lab, table, rng, paired):
    standards = mashes(10, 1, rng)
    first = ["--first", table("first.csv", standards)] if paired else []
    second = table("second.csv", on_second_instrument(standards))
    later = table("later.csv", on_second_instrument(mashes(100, 1, rng)))
    moved = scores(lab("transfer", MOISTURE, second, *first, "-o", "moved.npz"))
    assert moved["error_after"] < moved["error_before"] / 2
    before, after = (scores(lab("evaluate", model, later)) for model in (MOISTURE, "moved.npz"))
    assert before["accepted"] == 0
    assert after["accepted"] >= 0.9
    assert after["rmse"] < min(0.6, before["rmse"] / 2)
    assert after["coverage"] > 0.75
    assert "transferred already" in lab("transfer", "moved.npz", second, "-o", "again.npz", expect=2).stderr


def test_a_transferred_classifier_still_refuses_cassava(lab, table, rng):
    standards = starches(["potato", "corn"], 10, 1, rng)
    first, second = table("first.csv", standards), table("second.csv", on_second_instrument(standards))
    assert "needs --first" in lab("transfer", STARCH, second, "-o", "moved.npz", expect=2).stderr
    lab("transfer", STARCH, second, "--first", first, "-o", "moved.npz")
    later = table("later.csv", on_second_instrument(starches(["potato", "corn", "cassava"], 60, 1, rng)))
    found = scores(lab("evaluate", "moved.npz", later))
    assert min(found["accuracy"], found["accepted"], found["unknown_refused"]) >= 0.9


def test_too_few_standards_or_another_material_cannot_transfer(lab, table, rng):
    few = table("few.csv", mashes(3, 1, rng))
    assert "3 have a complete spectrum" in lab("transfer", MOISTURE, few, "-o", "m.npz", expect=2).stderr
    talc = table("talc.csv", replace(starches(["foreign"], 10, 1, rng), columns=mashes(10, 1, rng).columns))
    assert "too far for a transfer" in lab("transfer", MOISTURE, talc, "-o", "m.npz", expect=2).stderr
