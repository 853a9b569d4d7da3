"""What a released version stored must open, whole, in every later one."""

import csv
import json
import math
import zipfile
from pathlib import Path

import pytest

from tests.support.nodes import SteppedNode, pits, receiver, write_config

RELEASES = sorted(Path(__file__).parent.glob("*.zip"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def folder(request, tmp_path, monkeypatch):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def same(now, then):
    """Numbers may differ as processors do."""
    return now == then or math.isclose(float(now), float(then), rel_tol=1e-3)


def test_every_table_and_prediction_is_as_it_was(folder, cli, lab):
    """Later versions may add columns."""
    for command, printed in json.loads((folder / "expected.json").read_text()).items():
        program, *arguments = command.split()
        run = cli if program == "fermsense" else lab
        then, now = (list(csv.DictReader(text.splitlines())) for text in (printed, run(*arguments).stdout))
        assert then
        for new, old in zip(now, then, strict=True):
            assert all(same(new[name], old[name]) for name in old), (command, new, old)


def test_a_node_carries_on_with_its_batch_and_deployed_model(folder):
    config = write_config(folder, receiver() + pits("A02"), node="allow_simulated_models = true")
    with SteppedNode(config) as cellar:
        cellar.advance(21 * 86_400)
        state = cellar.state("A02")
        assert (state.running, state.batch.start) == (True, "2027-01-01T00:00:00Z")
        assert state.shadow.status in ("ok", "fallback", "outside")
