import pytest

from fermsense import model_files
from fermsense.analysis.reactor.model import ReactorModel
from fermsense.simulator.reactor import simulate
from fermsense_lab.reactor.dataset import prepare
from fermsense_lab.reactor.training import train
from tests.support.nodes import DEMO_MODELS
from tests.support.reactors import chemostat


@pytest.fixture(scope="session")
def model():
    return model_files.load(DEMO_MODELS / "reactor-demo.npz", ReactorModel)


@pytest.fixture(scope="session")
def culture():
    """A batch that the demonstration model has not seen."""
    return simulate(100)


@pytest.fixture(scope="session")
def continuous_model():
    return train(prepare([chemostat(hours=200)], "cells")).model
