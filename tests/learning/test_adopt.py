"""A user's own networks: trained by scikit-learn on simulated spectra, and written as TensorFlow Lite."""

import csv
import io

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from fermsense.analysis.spectra.preprocessing import snv
from fermsense.simulator import spectra as simulator
from fermsense.tflite import Interpreter
from fermsense_lab.tflite import graph as graphs

AXIS = np.linspace(950, 1650, 71)
STARCHES = ["potato", "corn", "cassava"]


def table(path, materials, targets, rng, axis=AXIS):
    values = -np.log10([simulator.reflectance(material, axis, rng) for material in materials])
    rows = ([f"{path.stem}{index}", targets[index], *row] for index, row in enumerate(values))
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([["sample", "target", *axis], *rows])
    return values


def powders(path, kinds, rng, names=None, axis=AXIS):
    return table(path, [simulator.powder(kind, rng) for kind in kinds], names or kinds, rng, axis)


def write_network(folder, fitted, last=None):
    graph = graphs.Graph(len(AXIS))
    output = graph.dense(graph.input, np.atleast_2d(fitted.coef_).T, np.atleast_1d(fitted.intercept_))
    if last == "LOGISTIC":
        graph.apply(last, output)
    elif last == "SOFTMAX":
        powers = graph.apply("EXP", output)
        graph.apply("DIV", powers, graph.row_sums(powers))
    (folder / "own.tflite").write_bytes(graphs.write({"serving_default": graph}))


def prepare_classes(folder, kinds, last=None, names=None):
    rng, names = np.random.default_rng(0), names or kinds
    values = powders(folder / "train.csv", kinds * 15, rng, names * 15)
    powders(folder / "held.csv", kinds * 8, rng, names * 8)
    inputs = StandardScaler().fit_transform(snv(values))
    write_network(folder, LogisticRegression().fit(inputs, list(range(len(kinds))) * 15), last)


@pytest.fixture
def adopt(lab, tmp_path):
    def run(*options, network="own.tflite", held_out="held.csv", expect=0):
        files = [tmp_path / network, tmp_path / "train.csv", "--held-out", tmp_path / held_out]
        output = ["-o", tmp_path / "model.tflite"]
        return lab("adopt", *files, "--target", "target", *output, *options, expect=expect)

    return run


@pytest.fixture
def predict(cli, tmp_path):
    def run(name):
        result = cli("predict", tmp_path / "model.tflite", tmp_path / name)
        return list(csv.DictReader(io.StringIO(result.stdout)))

    return run


@pytest.mark.parametrize(
    ("names", "last"),
    [(STARCHES, None), (STARCHES, "SOFTMAX"), (STARCHES[:2], None), (["0", "1"], "LOGISTIC")],
)
def test_a_classifier_names_starch_and_refuses_a_foreign_powder(tmp_path, adopt, predict, names, last):
    prepare_classes(tmp_path, STARCHES[: len(names)], last, names)
    adopt("--classes", ",".join(names), "--snv", "--standardise")
    powders(tmp_path / "new.csv", ["potato", "corn", "foreign"], np.random.default_rng(1))
    rows = predict("new.csv")
    assert [row["status"] for row in rows] == ["ok", "ok", "outside"]
    assert [row["prediction"] for row in rows] == [*names[:2], ""]
    assert 0.6 < float(rows[0]["confidence"]) <= 1


def test_a_regression_gets_an_interval_and_needs_its_whole_range(tmp_path, cli, adopt, predict):
    rng = np.random.default_rng(0)
    moisture = rng.uniform(50, 58, 70)
    mashes = [simulator.mash(each, 1.8, 20, rng) for each in moisture]
    values = table(tmp_path / "train.csv", mashes[:40], moisture[:40], rng)
    unseen = table(tmp_path / "held.csv", mashes[40:], moisture[40:], rng)
    fitted = Ridge(1e-4).fit(values[:, ::-1], moisture[:40])
    write_network(tmp_path, fitted)
    assert "rmse," in adopt("--unit", "%", "--falling").stdout
    rows = predict("held.csv")
    answered = [index for index, row in enumerate(rows) if row["status"] == "ok"]
    assert len(answered) >= 27
    ours = [float(rows[index]["prediction"]) for index in answered]
    np.testing.assert_allclose(ours, fitted.predict(unseen[answered, ::-1]), atol=0.01)
    assert all(float(rows[index]["low"]) < float(rows[index]["high"]) for index in answered)
    powders(tmp_path / "narrow.csv", ["corn"], rng, axis=AXIS[20:])
    assert "950" in cli("predict", tmp_path / "model.tflite", tmp_path / "narrow.csv", expect=2).stderr


@pytest.mark.parametrize(
    ("classes", "files", "reason"),
    [
        ("corn,cassava,potato", {}, "no better than guessing"),
        ("potato,corn", {}, "have the classes cassava, corn, potato"),
        ("", {}, "--classes has none"),
        ("potato,corn,cassava", {"held_out": "train.csv"}, "among the training spectra"),
        ("potato,corn,cassava", {"network": "held.csv"}, "not a TensorFlow Lite file"),
        ("potato,corn,cassava", {"network": "cut.tflite"}, "interpreter cannot run it"),
        ("potato,corn,cassava", {"network": "small.tflite"}, "takes 2 numbers"),
    ],
)
def test_a_wrong_declaration_is_refused(tmp_path, adopt, classes, files, reason):
    prepare_classes(tmp_path, STARCHES)
    (tmp_path / "cut.tflite").write_bytes((tmp_path / "own.tflite").read_bytes()[:200])
    small = graphs.Graph(2)
    small.apply("TANH", small.input)
    (tmp_path / "small.tflite").write_bytes(graphs.write({"small": small}))
    assert reason in adopt("--classes", classes, "--snv", "--standardise", **files, expect=2).stderr
    assert not (tmp_path / "model.tflite").exists()


def test_a_quantised_network_with_a_channel_axis_takes_and_gives_real_numbers():
    graph = graphs.Graph(3)
    graph.apply("ADD", graph.input, graph.input)
    for tensor, step in zip(graph.tensors, [0.01, 0.02], strict=True):
        tensor.type, tensor.shape = schema.TensorType.INT8, [1, 3, 1]
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale, tensor.quantization.zeroPoint = [step], [-28]
    doubled = Interpreter(graphs.write({"twice": graph})).scorer()(np.array([[-0.5, 1.2, 99.0]]))
    np.testing.assert_allclose(doubled, [[-1.0, 2.4, 3.1]], atol=1e-6)
