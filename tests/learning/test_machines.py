import numpy as np
import pytest

from fermsense.analysis.machines import Average
from tests.support.toy_model import KERNELS, kernel_machine


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("gamma", [1e-4, 0.2, 5.0, 1e4])
def test_rbf_follows_its_definition_near_and_far_one_row_or_many(gamma, outputs):
    machine = kernel_machine("rbf", outputs, gamma=gamma)
    standardised = np.vstack([machine.vectors[:5] + 0.003, np.full((1, 4), 8.0), np.full((1, 4), 1e6)])
    squares = ((standardised[:, None] - machine.vectors) ** 2).sum(axis=2)
    expected = np.exp(-gamma * squares) @ machine.weights + machine.bias
    rows = standardised * machine.scale + machine.centre
    np.testing.assert_allclose(machine.decide(rows), expected, atol=1e-10)
    np.testing.assert_allclose(np.vstack([machine.decide(row[None]) for row in rows]), expected, atol=1e-10)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_missing_input_never_becomes_a_number(kernel):
    assert np.isnan(kernel_machine(kernel).decide(np.array([[1, np.nan, 1, 1]]))).all()


def test_tables_of_any_length_are_scored():
    machine, rows = kernel_machine("rbf"), np.random.default_rng(0).normal(size=(10_000, 4))
    np.testing.assert_allclose(machine.decide(rows)[-3:], machine.decide(rows[-3:]))
    assert machine.decide(rows[:0]).shape == (0, 1)


def test_an_average_weighs_its_members():
    first, second, rows = kernel_machine("rbf", 3), kernel_machine("poly", 3), np.eye(4)
    average = Average(members=(first, second), weights=np.array([0.25, 0.75]))
    np.testing.assert_allclose(average.decide(rows), 0.25 * first.decide(rows) + 0.75 * second.decide(rows))
