"""The campaign's short form: a fiftieth of each parser's inputs."""

import pytest

from tests.fuzz.campaign import PARSERS, run


@pytest.mark.parametrize("name", PARSERS)
def test_a_damaged_input_is_accepted_or_refused_and_nothing_else(shared, name):
    tally = run(name, max(PARSERS[name].inputs // 50, 10))
    assert not tally.faults, "\n".join(tally.faults.values())
    assert 0 < tally.accepted < tally.inputs
