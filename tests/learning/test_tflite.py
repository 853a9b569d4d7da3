"""Set TFLITE_PYTHON to another environment's Python to score with its interpreter, such as tflite-runtime."""

import importlib.util
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from fermsense import model_files
from fermsense.analysis.calibration import winners
from fermsense.analysis.machines import Average, KernelMachine, Network
from fermsense.analysis.model_file import encode
from fermsense.analysis.trees import parts_of
from fermsense.errors import ModelError
from fermsense_lab.learning.export import to_machine
from fermsense_lab.learning.lssvm import LSSVMClassifier, LSSVMRegressor
from fermsense_lab.tflite.export import to_tflite
from tests.support.toy_model import KERNELS, ToyModel, kernel_machine, toy_model

RANDOM = np.random.default_rng(0)
TRAIN, TEST = RANDOM.normal(size=(2, 200, 4))
NOISE = 0.1
Y = 40 + TRAIN[:, 0] ** 2 + TRAIN[:, 1] + RANDOM.normal(0, NOISE, 200)

SCORE = """
import pickle, sys, numpy
from fermsense import model_files
from tests.support.toy_model import ToyModel
data, rows = pickle.load(sys.stdin.buffer)
pickle.dump(model_files.from_bytes(data, ToyModel).raw_outputs(numpy.array(rows)).tolist(), sys.stdout.buffer)
"""


def exported(model):
    result = to_tflite(model)
    return encode(result.model, result.network)


@pytest.fixture
def on_device(pytestconfig):
    """Scores a file in a process of its own, which must say nothing on standard error."""

    def score(data):
        root = pytestconfig.rootpath
        done = subprocess.run(
            [os.environ.get("TFLITE_PYTHON", sys.executable), "-c", SCORE],
            input=pickle.dumps((data, TEST.tolist())),
            env=os.environ | {"PYTHONPATH": f"{root}{os.pathsep}{root / 'edge'}"},
            capture_output=True,
        )
        assert done.stderr.decode() == ""
        return np.array(pickle.loads(done.stdout))

    return score


def test_numbers_stay_within_a_hundredth_of_the_models_error(on_device):
    regressors = [LSSVMRegressor(kernel, gamma=0.05, coef0=0.5) for kernel in KERNELS]
    # A wide kernel, whose large weights nearly cancel, and a narrow one.
    regressors += [LSSVMRegressor(g=1e6, gamma=0.001), LSSVMRegressor(gamma=2.0)]
    machines = [to_machine(each.fit(TRAIN, Y)) for each in regressors]
    model = toy_model(*machines, toy_model().stages[0].machine, scores={"rmse": NOISE})
    assert np.abs(on_device(exported(model)) - model.raw_outputs(TEST)).max() < NOISE / 100


@pytest.mark.parametrize("gamma", [0.01, 0.5, 50.0])
def test_rows_far_from_the_training_data_are_scored_too(gamma):
    model = toy_model(kernel_machine("rbf", gamma=gamma))
    rows = TEST * np.geomspace(1, 1e4, len(TEST))[:, None]
    outputs = model_files.from_bytes(exported(model), ToyModel).raw_outputs(rows)
    np.testing.assert_allclose(outputs, model.raw_outputs(rows), atol=1e-4)


def test_classes_agree(on_device):
    grades = np.digitize(Y, [40.3, 41.5])
    fitted = [LSSVMClassifier(kernel, gamma=0.05).fit(TRAIN, grades) for kernel in KERNELS]
    decisions = on_device(exported(toy_model(*map(to_machine, fitted), classes=("低", "中", "高"))))
    for classifier, its_decisions in zip(fitted, np.hsplit(decisions, len(fitted)), strict=True):
        np.testing.assert_array_equal(winners(its_decisions), classifier.predict(TEST))


def test_the_file_is_repeatable_and_scores_only_through_the_interpreter():
    data = exported(toy_model())
    model = model_files.from_bytes(data, ToyModel)
    assert data == exported(toy_model())
    assert (len(list(parts_of(model, Network))), list(parts_of(model, KernelMachine))) == (6, [])
    assert np.isnan(model.raw_outputs(np.full((1, 4), np.nan))).all()
    with pytest.raises(ModelError, match="already"):
        to_tflite(model)


def test_any_program_can_open_the_whole_file():
    from ai_edge_litert.interpreter import Interpreter

    signatures = Interpreter(model_content=exported(toy_model())).get_signature_list()
    assert signatures["machine_5"] == {"inputs": ["x"], "outputs": ["y"]}


def test_an_export_that_single_precision_would_spoil_is_refused():
    machine = to_machine(LSSVMRegressor(g=1e12, gamma=0.02).fit(TRAIN, Y))
    with pytest.raises(ModelError, match=r"single precision.*keep to the \.npz"):
        to_tflite(toy_model(machine, scores={"rmse": NOISE}))


def test_an_offset_common_to_all_classes_does_not_hide_rounding():
    machine = kernel_machine("rbf", outputs=2, bias=np.full(2, 1e6))
    with pytest.raises(ModelError, match="single precision"):
        to_tflite(toy_model(machine, classes=("corn", "potato")))


def test_rounding_that_the_rest_of_the_model_magnifies_is_refused():
    machine = kernel_machine("rbf")
    opposite = kernel_machine("rbf", scale=2 * machine.scale, vectors=machine.vectors / 2, gamma=0.8000001)
    with pytest.raises(ModelError, match="single precision"):
        to_tflite(toy_model(Average(members=(machine, opposite), weights=np.array([1.0, -1.0]) * 1e6)))


def test_a_member_counts_by_its_weight_in_an_average():
    sound, shaky = (to_machine(LSSVMRegressor(g=g, gamma=1e-4).fit(TRAIN, Y)) for g in (10, 1e11))

    def mix(share):
        average = Average(members=(sound, shaky), weights=np.array([1 - share, share]))
        return toy_model(average, scores={"rmse": NOISE})

    with pytest.raises(ModelError, match="single precision"):
        to_tflite(mix(0.9))
    outputs = model_files.from_bytes(exported(mix(0.005)), ToyModel).raw_outputs(TEST)
    assert np.abs(outputs - mix(0.005).raw_outputs(TEST)).max() < NOISE / 100


def test_a_damaged_network_never_reaches_the_interpreter():
    data = bytearray(exported(toy_model()))
    data[40] ^= 0xFF
    with pytest.raises(ModelError, match="checksum"):
        model_files.from_bytes(bytes(data), ToyModel)


def test_a_missing_interpreter_is_explained(monkeypatch):
    data = exported(toy_model())
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r"extra \[tflite\]"):
        model_files.from_bytes(data, ToyModel)


def test_an_interpreter_that_will_not_start_is_not_blamed_on_the_file(monkeypatch):
    data = exported(toy_model())
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(ModelError, match="does not start with NumPy"):
        model_files.from_bytes(data, ToyModel)
