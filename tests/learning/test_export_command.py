"""`fermsense-lab export --tflite` on the demonstration model of each station."""

import csv
import io

import pytest

from fermsense import model_files

SIMULATIONS = {
    "reactor": ["reactor", "--batches", 1, "--every", 60],
    "moisture": ["spectra", "mash", "--samples", 10],
    "starch": ["spectra", "potato", "corn", "foreign", "--samples", 12],
}


def simulated_data(lab, name, folder):
    if name == "pit":
        lab("simulate", "pit", folder, "--batches", 4, "--seed", 99)
        return [folder / "curves.csv", "--batches", folder / "batches.csv"]
    (folder / "data.csv").write_text(lab("simulate", *SIMULATIONS[name], "--seed", 99).stdout)
    return [folder / "data.csv"]


@pytest.mark.parametrize("name", ["pit", *SIMULATIONS])
def test_predictions_agree_with_the_plain_models(name, cli, lab, tmp_path, pytestconfig):
    plain, lite = pytestconfig.rootpath / "models" / f"{name}-demo.npz", tmp_path / "model.tflite"
    lab("export", "--tflite", plain, "-o", lite)
    data, card = simulated_data(lab, name, tmp_path), model_files.load_any(plain).card

    def answers(model):
        rows = csv.DictReader(io.StringIO(cli("predict", model, *data, "--unchecked").stdout))
        return zip(*((row["status"], row["prediction"]) for row in rows), strict=True)

    (statuses, expected), (lite_statuses, predictions) = answers(plain), answers(lite)
    assert "ok" in statuses
    assert lite_statuses == statuses
    if card.classes:
        assert predictions == expected
    else:
        limit = card.scores["rmse"] / 100
        assert list(map(float, predictions)) == pytest.approx(list(map(float, expected)), abs=limit)


def test_a_file_that_is_no_model_is_refused(lab, tmp_path):
    (tmp_path / "batches.csv").write_text("batch,yield\n")
    assert "not a model file" in lab("export", "--tflite", tmp_path / "batches.csv", expect=2).stderr
