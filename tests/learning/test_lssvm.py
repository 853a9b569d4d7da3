import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.estimator_checks import parametrize_with_checks

from fermsense.analysis.machines import kernel_matrix
from fermsense_lab.learning.held_out import LSSVMPath, held_out_decisions, residuals_at
from fermsense_lab.learning.lssvm import LSSVMClassifier, LSSVMRegressor
from tests.support.toy_model import KERNELS

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(36, 3))
Y = 40 + np.sin(X[:, 0]) + RANDOM.normal(0, 0.1, 36)
WEIGHTS = RANDOM.uniform(0.2, 3, 36)
K = kernel_matrix("rbf", X, X, 0.3)
GS = [0.1, 1000]
GROUPINGS = {
    "single rows": np.arange(36),
    "replicates": np.arange(36) // 3,
    "unequal and shuffled": RANDOM.permutation(np.repeat(list("abcdefg"), [1, 1, 2, 4, 5, 5, 18])),
}
each_grouping = pytest.mark.parametrize("groups", GROUPINGS.values(), ids=GROUPINGS)


@parametrize_with_checks([LSSVMRegressor(), LSSVMClassifier()])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    check(estimator)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_solution_meets_the_published_equations(kernel):
    fitted = LSSVMRegressor(kernel, g=7, gamma=0.3, coef0=1).fit(X, Y)
    matrix = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.3, coef0=1, degree=3)
    alpha = fitted.dual_coef_
    assert alpha.sum() == pytest.approx(0, abs=1e-9)
    np.testing.assert_allclose(fitted.intercept_ + matrix @ alpha + alpha / 7, Y)
    np.testing.assert_allclose(fitted.predict(X), Y - alpha / 7)


@pytest.mark.parametrize("wrong", [{"kernel": "cubic"}, {"g": 0}, {"gamma": "scale"}, {"degree": 2.5}])
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
        LSSVMRegressor(**wrong).fit(X, Y)


def refitted(estimator, method, y, groups, weights=None, kernel=K):
    """Each row's prediction from really training without its group."""
    predictions = {}
    for name in set(groups):
        kept = groups != name
        estimator.fit(kernel[np.ix_(kept, kept)], y[kept], None if weights is None else weights[kept])
        values = getattr(estimator, method)(kernel[np.ix_(~kept, kept)])
        predictions.update(zip(np.flatnonzero(~kept), values, strict=True))
    return np.array([predictions[row] for row in range(len(y))])


@each_grouping
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_held_out_residuals_equal_refitting(groups, weights):
    residuals = LSSVMPath(K, groups, weights).residuals(Y, GS)
    for g, ours in zip(GS, residuals, strict=True):
        expected = Y - refitted(LSSVMRegressor("precomputed", g), "predict", Y, groups, weights)
        np.testing.assert_allclose(ours, expected, atol=1e-8)


@each_grouping
@pytest.mark.parametrize("kernel", [K, kernel_matrix("sigmoid", X, X)], ids=["rbf", "indefinite"])
def test_the_shortcut_for_one_g_equals_refitting_for_several_targets(groups, kernel):
    expected = Y - refitted(LSSVMRegressor("precomputed", 10), "predict", Y, groups, kernel=kernel)
    residuals = residuals_at(kernel, np.column_stack([Y, -2 * Y]), 10, groups)
    np.testing.assert_allclose(residuals, np.column_stack([expected, -2 * expected]), atol=1e-7)


@each_grouping
def test_held_out_pair_decisions_equal_refitting(groups):
    labels = np.arange(36) % 4
    for g, ours in zip(GS, held_out_decisions(K, labels, GS, groups, WEIGHTS), strict=True):
        expected = refitted(LSSVMClassifier("precomputed", g), "pair_decisions", labels, groups, WEIGHTS)
        np.testing.assert_allclose(ours, expected, atol=1e-8)


def test_the_path_solves_and_predicts_as_the_estimator_does():
    fitted, path = LSSVMRegressor(g=5, gamma=0.3).fit(X, Y), LSSVMPath(K)
    alpha, bias = path.solve(Y, 5)
    np.testing.assert_allclose([*alpha, bias], [*fitted.dual_coef_, fitted.intercept_])
    np.testing.assert_allclose(path.predict(Y, [5], K[:4])[0], fitted.predict(X[:4]))


def test_one_group_cannot_be_left_out():
    with pytest.raises(ValueError, match="two groups"):
        LSSVMPath(K, np.zeros(36))
