from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from fermsense import model_files
from fermsense.cli.program import Program
from fermsense_lab import progress
from fermsense_lab.cli.options import training_options
from fermsense_lab.report import Report
from tests.support.toy_model import ToyModel, toy_model


@click.command()
@training_options
def toy(training):
    inputs = tuple(progress.track(training.inputs, "Reading"))
    training.save(toy_model(inputs=inputs), Report("Toy", training.language), [Path("data.csv"), None])


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("batch,yield\n")
    return lambda *options: CliRunner().invoke(Program(commands=[toy]), ["toy", "--target", "y", *options])


def test_training_writes_a_repeatable_model_with_provenance_and_a_report_beside_it(train):
    options = ["--inputs", "水分， acidity", "--inputs", "starch", "--simulated", "--language", "zh"]
    result = train("-o", "new/model.npz", *options)
    card = model_files.load(Path("new/model.npz"), ToyModel).card
    assert (result.exit_code, result.stdout) == (0, "")
    assert (card.inputs, card.simulated) == (("水分", "acidity", "starch"), True)
    assert card.provenance["data"] == "data.csv"
    assert card.id in Path("new/model.html").read_text(encoding="utf-8")
    assert card.id in train("-o", "again.npz", *options).stderr
    Path("data.csv").write_text("batch,grade\n")
    assert card.id not in train("-o", "again.npz", *options).stderr


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["-o", "data.csv"], "exists and is not a .npz"),
        (["-o", "model.npz", "--report", "data.csv"], "exists and is not a .html"),
        (["-o", "model.html"], "both the model and its report"),
        (["-o", "model.tflite"], "export --tflite"),
        (["-o", ""], "file name"),
    ],
)
def test_a_slip_in_the_file_names_harms_nothing(train, options, reason):
    result = train(*options)
    assert result.exit_code == 2
    assert reason in result.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["batch,yield\n"]
