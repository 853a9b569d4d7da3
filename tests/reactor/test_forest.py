import numpy as np
import pytest
from msgspec.structs import asdict
from sklearn.ensemble import ExtraTreesRegressor

from fermsense.analysis.forest import Forest
from fermsense_lab.reactor.forest import to_forest


def grown(seed, rows=200):
    random = np.random.default_rng(seed)
    x, unseen = random.normal([0, 1000, -5], [1, 50, 0.01], (2, rows, 3))
    y = np.sin(x[:, 0]) + x[:, 1] / 50
    trees = ExtraTreesRegressor(5, min_samples_leaf=2, max_depth=1 + 2 * seed, random_state=seed)
    return trees.fit(x, y), unseen


@pytest.mark.parametrize(("seed", "rows"), [(0, 200), (2, 200), (6, 200), (1, 3)])
def test_plain_arrays_answer_as_scikit_learn_does(seed, rows):
    fitted, unseen = grown(seed, rows)
    assert to_forest(fitted).decide(unseen)[:, 0] == pytest.approx(fitted.predict(unseen), abs=1e-9)


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("children", lambda children: children + 1),
        ("roots", lambda roots: roots - 1),
        ("depth", lambda _: 10**9),
        ("thresholds", lambda thresholds: thresholds[1:]),
        ("values", lambda values: values * np.nan),
    ],
)
def test_a_damaged_forest_is_refused(field, damage):
    fields = asdict(to_forest(grown(1)[0]))
    with pytest.raises(ValueError, match="a forest"):
        Forest(**fields | {field: damage(fields[field])})
