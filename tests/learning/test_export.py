"""The daemon's scores against scikit-learn's."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, SVR

from fermsense.analysis.calibration import winners
from fermsense.analysis.model_file import decode, encode
from fermsense_lab.learning.export import standardisation, to_machine
from fermsense_lab.learning.lssvm import LSSVMClassifier, LSSVMRegressor
from tests.support.toy_model import KERNELS, ToyModel, toy_model

RANDOM = np.random.default_rng(0)
RAW = RANDOM.normal([1000, 0, -5, 30], [0.1, 1, 50, 2], (160, 4))
CENTRE, SCALE = standardisation(RAW)
TRAIN, TEST = np.split((RAW - CENTRE) / SCALE, 2)
Y = np.sin(TRAIN[:, 0]) + TRAIN[:, 1] + RANDOM.normal(0, 0.3, 80)


def on_device(fitted, **target):
    """Decisions after a trip through a model file, which must be the same a row at a time."""
    model = decode(encode(toy_model(to_machine(fitted, CENTRE, SCALE, **target))), ToyModel)
    decisions = model.raw_outputs(RAW[80:])
    assert_close(np.vstack([model.raw_outputs(row[None]) for row in RAW[80:]]), decisions)
    return decisions


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)


def grades(classes):
    return np.argsort(np.argsort(Y)) * classes // len(Y)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("kernel", KERNELS)
def test_svc(kernel, classes):
    svc = SVC(C=30, kernel=kernel, coef0=0.3, decision_function_shape="ovo").fit(TRAIN, grades(classes))
    decisions, theirs = on_device(svc), svc.decision_function(TEST)
    assert_close(decisions, -theirs[:, None] if classes == 2 else theirs)
    svc.set_params(decision_function_shape="ovr", break_ties=True)
    np.testing.assert_array_equal(winners(decisions), svc.predict(TEST))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS)
def test_lssvm_classifier(kernel, classes):
    lssvm = LSSVMClassifier(kernel, gamma=0.05).fit(TRAIN, grades(classes))
    assert_close(on_device(lssvm), lssvm.pair_decisions(TEST))


@pytest.mark.parametrize(
    "regressor",
    [
        *(SVR(kernel=kernel, C=10, coef0=0.3) for kernel in KERNELS),
        *(LSSVMRegressor(kernel, coef0=0.3) for kernel in KERNELS),
        SVR(epsilon=100),
        PLSRegression(2),
        Ridge(),
    ],
    ids=str,
)
def test_regressions_in_the_targets_own_unit(regressor):
    regressor.fit(TRAIN, Y)
    assert_close(
        on_device(regressor, target_centre=40, target_scale=3)[:, 0], 40 + 3 * regressor.predict(TEST)
    )


def test_an_estimator_that_would_be_misread_is_refused():
    with pytest.raises(TypeError, match="LogisticRegression"):
        to_machine(LogisticRegression().fit(TRAIN, grades(3)))


def test_a_constant_column_is_not_blown_up():
    assert standardisation(np.full((7, 1), 0.1))[1] == 1
