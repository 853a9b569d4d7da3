import pytest

from tests.support.mosquitto import Mosquitto
from tests.support.nodes import SteppedNode, pits, receiver, write_config


@pytest.fixture
def cellar(tmp_path):
    """One pit, A01, polled by hand."""
    with SteppedNode(write_config(tmp_path, receiver() + pits("A01"))) as node:
        yield node


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as running:
        yield running
