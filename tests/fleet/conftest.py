import pytest

from fermsense_lab.fleet.database import Database
from tests.support.mosquitto import Mosquitto
from tests.support.postgres import Postgres


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker") as started:
        yield started


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    """An empty site database of each kind."""
    in_file = request.param == "sqlite"
    found = str(tmp_path / "site.db") if in_file else request.getfixturevalue("postgres").new_database()
    Database(found).close()
    return found
