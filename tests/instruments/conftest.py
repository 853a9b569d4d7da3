import threading
import time
import tomllib

import msgspec
import pytest

from fermsense.instruments import drivers


@pytest.fixture
def port(tmp_path):
    return tmp_path / "port"


@pytest.fixture
def instrument(port):
    """Settings from the keys of an `[[instrument]]` table."""

    def instrument(text="", driver="modbus", **keys):
        table = {"id": "it", "port": str(port), "driver": driver} | tomllib.loads(text) | keys
        return msgspec.convert(table, drivers.Settings)

    return instrument


class Host:
    """Runs `serve` on a thread, on a clock that skips the waits."""

    def __init__(self, *instruments):
        self.stopping = False
        self.skipped = 0.0
        self.readings, self.problems = [], []
        self._thread = threading.Thread(target=drivers.serve, args=(instruments, self))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self._thread.join()

    def monotonic(self):
        return self.skipped

    def wait(self, seconds):
        self.skipped += seconds
        time.sleep(0.005)

    def deliver(self, instrument, reading):
        self.readings.append((instrument, reading))

    def report(self, instrument, problem):
        self.problems.append(problem)


@pytest.fixture
def serving():
    return Host
