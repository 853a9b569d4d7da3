"""Confidence, intervals, scores and the gate, against cases whose answer is known."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn.metrics import r2_score, root_mean_squared_error

from fermsense.analysis.calibration import Confidence, pair_signs
from fermsense_lab.learning import scores
from fermsense_lab.learning.calibration import fit_confidence, half_width
from fermsense_lab.learning.novelty import fit_gate


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("classes", [2, 4])
def test_confidence_recovers_the_true_probabilities(random, classes):
    logits = random.normal(0, 2, (3000, classes))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    decisions = logits @ pair_signs(classes * (classes - 1) // 2).T / 50
    confidence = fit_confidence(decisions, labels)
    np.testing.assert_allclose(confidence.probabilities(decisions), softmax(logits, axis=1), atol=0.03)
    np.testing.assert_array_equal(confidence.choose(decisions)[0], logits.argmax(axis=1))


def test_a_few_right_answers_do_not_give_certainty_even_with_replicates():
    labels = np.arange(80) % 2
    decisions = 1.0 - 2 * labels[:, None]
    confidence = fit_confidence(decisions, labels, groups=np.arange(80) % 8)
    assert confidence.choose(decisions)[1] == pytest.approx(0.9, abs=0.001)


def test_useless_decisions_give_the_confidence_of_a_guess(random):
    decisions = random.normal(size=(600, 3))
    assert fit_confidence(decisions, random.integers(3, size=600)).choose(decisions)[1].mean() < 0.37


def test_extreme_decisions_still_give_probabilities():
    assert Confidence(5.0).probabilities(np.array([[1e9, -1e9, 1e9]])).sum() == pytest.approx(1)


def test_intervals_from_few_residuals_cover_nine_in_ten(random):
    trials = random.standard_t(3, (4000, 20))
    assert np.mean([abs(new) <= half_width(seen) for new, *seen in trials]) == pytest.approx(0.9, abs=0.015)


def test_scores_agree_with_other_libraries(random):
    actual = random.normal(40, 2, 50)
    predicted = actual + random.normal(1, 0.5, 50)
    assert scores.rmse(actual, predicted) == pytest.approx(root_mean_squared_error(actual, predicted))
    assert scores.r_squared(actual, predicted) == pytest.approx(r2_score(actual, predicted))
    assert scores.bias(actual, predicted) == pytest.approx(1, abs=0.2)
    wilson = binomtest(17, 20).proportion_ci(method="wilson")
    estimate = scores.accuracy_interval(["a"] * 20, ["a"] * 17 + ["b"] * 3)
    assert estimate == pytest.approx((0.85, wilson.low, wilson.high))
    assert f"{estimate:.0%}" == "85% (64% – 95%)"


def test_copies_within_a_group_do_not_narrow_an_interval(random):
    errors = random.normal(size=12)
    copied = scores.rmse_interval(np.zeros(120), np.repeat(errors, 10), groups=np.arange(120) // 10)
    assert copied == pytest.approx(scores.rmse_interval(np.zeros(12), errors))


def test_only_a_real_gain_beats_a_rival(random):
    losses, rival = random.exponential(size=(2, 200))
    assert scores.beats(losses / 2, rival)
    assert not scores.beats(random.permutation(rival) - 0.01, rival)


def batches(random, count):
    """Ten rows to a batch. `echo` follows `level`, and `set_point` never moves."""
    level = np.repeat(random.normal(30, 2, count), 10)
    noise = random.normal(0, 0.2, (2, len(level)))
    return np.column_stack([level + noise[0], level + noise[1], np.full(len(level), 400.0)])


def test_the_gate_passes_new_batches_like_the_old(random):
    gates = [fit_gate(batches(random, 15), groups=np.arange(150) // 10) for _ in range(20)]
    assert np.mean([gate.outside(batches(random, 100)) for gate in gates]) < 0.02


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ([45, 44, 400], "level is 45, and training had"),
        ([30, 30, 450], "set_point is 450, and training had 400 to 400"),
        ([27, 33, 400], "does not go with the other inputs"),
        ([30, np.nan, 400], "echo is missing"),
    ],
)
def test_the_gate_stops_a_strange_row_and_says_why(random, row, reason):
    gate = fit_gate(batches(random, 100), groups=np.arange(1000) // 10)
    assert gate.outside(np.array([row, [30, 30, 400.1]])).tolist() == [True, False]
    assert reason in gate.reason(np.array(row, float), ["level", "echo", "set_point"])
