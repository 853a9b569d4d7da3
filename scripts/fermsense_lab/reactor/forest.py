"""Randomised trees on how a run departs from the age curve. They err in other places than a kernel does."""

import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import ExtraTreesRegressor

from fermsense.analysis.forest import Forest
from fermsense.analysis.reactor.experts import Part
from fermsense_lab.reactor.examples import Examples
from fermsense_lab.reactor.kernels import SUPPORT_ROWS


def fit_forest(examples: Examples, age_curve: Part, seed: int) -> Part:
    some = examples.thinned(SUPPORT_ROWS)
    x = some.features
    trees = ExtraTreesRegressor(40, max_depth=8, min_samples_leaf=5, max_features=0.3, random_state=seed)
    forest = to_forest(trees.fit(x, some.value - age_curve.estimate(x)))
    columns = np.arange(x.shape[1])
    return replace(age_curve, columns=columns, low=x.min(axis=0), high=x.max(axis=0), machine=forest)


def to_forest(fitted: ExtraTreesRegressor) -> Forest:
    trees = [each.tree_ for each in fitted.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
    return Forest(
        roots=roots,
        depth=max(tree.max_depth for tree in trees),
        inputs=np.concatenate([tree.feature for tree in trees]).clip(min=0),
        thresholds=np.concatenate([tree.threshold for tree in trees]),
        children=np.concatenate(children),
        values=np.concatenate([tree.value.ravel() for tree in trees]),
    )
