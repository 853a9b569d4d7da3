import csv
import io
import math
import random
from pathlib import Path

import pytest

from fermsense import model_files
from fermsense.files.output import write_csv
from fermsense.files.pits import read_pit_batches
from fermsense.files.spectra import read_spectra
from fermsense.simulator.reactor import TARGET

MODELS = Path(__file__).resolve().parents[2] / "models"
PIT, REACTOR, STARCH = (MODELS / f"{name}-demo.npz" for name in ("pit", "reactor", "starch"))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def table(rows, without=()):
    header = [name for name in rows[0] if name not in without]
    stream = io.StringIO()
    write_csv(stream, header, ([row[name] for name in header] for row in rows))
    return stream.getvalue()


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    lab("simulate", "pit", folder, "--batches", 6, "--seed", 5)
    return folder / "curves.csv", folder / "batches.csv"


@pytest.fixture(scope="module")
def log(lab):
    return rows_of(lab("simulate", "reactor", "--batches", 2, "--every", 60, "--seed", 50).stdout)


def test_a_row_per_pit_batch_with_the_models_own_answer(cli, site):
    result = cli("predict", PIT, site[0], "--batches", site[1], "--unchecked")
    model = model_files.load_any(PIT)
    expected = {batch.name: model.predict(batch, True) for batch in read_pit_batches(*site).batches}
    assert result.stdout.startswith("batch,prediction,status,low,high\n")
    assert {row["batch"]: float(row["prediction"]) for row in rows_of(result.stdout)} == pytest.approx(
        {name: answer.prediction for name, answer in expected.items()}
    )
    assert "simulated data" in result.stderr


def test_batches_that_cannot_be_answered_keep_their_rows(cli, write):
    curves = write("batch,time_h,temperature\nZ,0,20\n=1+1,0,ERR\nA,0,20\n")
    result = cli("predict", PIT, curves, "--unchecked")
    assert result.stdout.splitlines()[1:] == [f"{name},,too_little_data,," for name in ("Z", "'=1+1", "A")]
    assert "=1+1: too_little_data (it has no temperature readings)" in result.stderr


def test_outside_has_a_prediction_only_if_unchecked(cli, write, site):
    hot = [
        row | {"temperature": 2 * float(row["temperature"] or "nan")}
        for row in rows_of(site[0].read_text())[:4000]
    ]
    path = write(table(hot))
    checked, unchecked = (
        rows_of(cli("predict", PIT, path, *flag).stdout)[0] for flag in ([], ["--unchecked"])
    )
    assert (checked["status"], checked["prediction"], checked["low"]) == ("outside", "", "")
    assert (unchecked["status"], math.isfinite(float(unchecked["prediction"]))) == ("outside", True)


def test_reactor_rows_keep_the_inputs_order(cli, write, log):
    shuffled = random.Random(0).sample(log, len(log))
    answers = {
        (row["batch"], row["time_h"]): row
        for row in rows_of(cli("predict", REACTOR, write(table(log))).stdout)
    }
    again = rows_of(cli("predict", REACTOR, write(table(shuffled))).stdout)
    assert again == [answers[row["batch"], row["time_h"]] for row in shuffled]


def test_the_target_is_ignored_unless_its_times_are_known(cli, write, log):
    def predict(rows, *flags, without=()):
        return cli("predict", REACTOR, write(table(rows, ("available_h", *without))), *flags).stdout

    plain = predict(log, without=[TARGET])
    assert predict(log) == predict([row | {TARGET: "pending"} for row in log]) == plain
    delayed = predict(log, "--lab-delay", 3)
    assert delayed.splitlines()[:4] == plain.splitlines()[:4]
    assert delayed != plain
    stated = [row | {"available_h": float(row["time_h"]) + 3} for row in log]
    assert cli("predict", REACTOR, write(table(stated))).stdout == delayed


def test_a_lab_sheet_of_its_own(cli, write, log):
    together = cli("predict", REACTOR, write(table(log, ["available_h"])), "--lab-delay", 1).stdout
    sheet = write(table([{key: row[key] for key in ("batch", "time_h", TARGET)} for row in log]), "lab.csv")
    online = write(table(log, [TARGET, "available_h"]))
    assert cli("predict", REACTOR, online, "--lab", sheet, "--lab-delay", 1).stdout == together
    assert "lab.csv: not used" in cli("predict", REACTOR, online, "--lab", sheet).stderr


def test_spectra_in_any_units_get_the_same_answers(cli, lab, write, tmp_path):
    path = write(lab("simulate", "spectra", "potato", "corn", "--samples", 2, "--seed", 9).stdout)
    spectra = read_spectra(path)
    points = zip(1e7 / spectra.axis, 100 * 10 ** -spectra.values[0], strict=True)
    other = write(
        "Wavenumber (cm-1);%R\n" + "".join(f"{x};{y}\n" for x, y in points).replace(".", ","), "b.csv"
    )
    *rows, converted = rows_of(cli("predict", STARCH, path, other).stdout)
    assert list(converted) == ["sample", "prediction", "status", "confidence"]
    assert [row["sample"] for row in rows] == spectra.samples
    assert [row["prediction"] for row in rows] == spectra.columns["kind"]
    assert float(converted["confidence"]) == pytest.approx(float(rows[0]["confidence"]))
    assert rows_of(lab("evaluate", STARCH, path, "-o", tmp_path / "report.html").stdout)


def test_bad_input_exits_with_2_and_prints_no_rows(cli, write, log):
    path = write(table(log))
    for arguments, message in [
        ([REACTOR, write(table(log, ["light_lux"]), "dark.csv")], "dark.csv: batch"),
        ([REACTOR, path, "--batches", path], "--batches is for pit models"),
        ([PIT, path, "--lab-delay", 0], "--lab-delay is for reactor models"),
        ([REACTOR, path, "--lab-delay", "nan"], "number of hours"),
        ([REACTOR, path, "--timezone", "Mars"], "not a time zone"),
        ([REACTOR, path, "--encoding", "hex"], "not an encoding"),
        ([STARCH, write("sample,1100,1102\na,1,2\n", "narrow.csv")], "narrow.csv: The spectra cover"),
        ([path, REACTOR], "Cannot use"),
    ]:
        result = cli("predict", *arguments, expect=2)
        assert (result.stdout, message in result.stderr) == ("", True), result.stderr


def test_evaluate_scores_and_reports(lab, write, tmp_path, site, log):
    for model, *data in ((PIT, site[0], "--batches", site[1]), (REACTOR, write(table(log)))):
        report = tmp_path / f"{model.stem}.html"
        scores = rows_of(lab("evaluate", model, *data, "--report", report, "--language", "zh").stdout)
        assert 0 < {row["score"]: float(row["value"]) for row in scores}["rmse"] < 5
        assert "模型" in report.read_text()
    assert "give --batches" in lab("evaluate", PIT, site[0], expect=2).stderr
