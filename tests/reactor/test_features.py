import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.analysis.reactor.features import History, Recipe, Term

TERMS = (Term("x"), Term("x", 1.5), Term("x", 0, 2), Term("x", 1, 3), Term("x", total=True))
COUNTER = (Term("feed_total", 0, 2), Term("feed_total", total=True))


def features(terms, time_h, values, max_gap_h=1.0):
    history = History(Recipe(terms=terms, continuous=False, max_gap_h=max_gap_h))
    return history.extend(np.asarray(time_h, float), {terms[0].input: np.asarray(values, float)})


@pytest.mark.parametrize("every_h", [1 / 60, 0.5])
def test_terms_of_a_ramp_are_the_same_at_any_rate(every_h):
    time_h = np.linspace(0, 10, round(10 / every_h) + 1)
    assert features(TERMS, time_h, 2 * time_h)[-1] == pytest.approx([20, 17, 18, 15, 100])


def test_the_first_row_has_every_term():
    assert features(TERMS, [0.25], [4])[0] == pytest.approx([4, 4, 4, 4, 1])


def test_a_counter_gives_its_rate_whatever_its_offset_and_across_a_reset():
    time_h = np.arange(11.0)
    assert features(COUNTER, time_h, 500 + 3 * time_h)[-1] == pytest.approx([3, 30])
    assert features(COUNTER, time_h, np.where(time_h < 9, 3 * time_h, 3 * time_h - 24))[-1] == pytest.approx(
        [3, 30]
    )


def test_terms_that_mostly_cover_an_outage_are_unknown():
    time_h = np.r_[0:11, 14:20]
    known = np.isfinite(features(TERMS, time_h, np.ones(len(time_h))))
    assert known[time_h == 14].tolist() == [[True, False, False, False, True]]
    assert known[-1].all()
    assert np.isnan(features(TERMS, [30], [1])[0, -1])


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.01, 0.4, 1, 7]), st.floats(-100, 100) | st.just(np.nan)),
        min_size=1,
        max_size=25,
    ),
    st.sampled_from([TERMS, COUNTER]),
)
def test_a_row_at_a_time_equals_all_at_once_so_no_row_sees_a_later_one(rows, terms):
    steps, values = np.array(rows).T
    time_h = np.cumsum(steps)
    history = History(Recipe(terms=terms, continuous=False, max_gap_h=1.1))
    singly = [history.extend(time_h[[at]], {terms[0].input: values[[at]]})[0] for at in range(len(rows))]
    np.testing.assert_allclose(singly, features(terms, time_h, values, 1.1), atol=1e-8)
