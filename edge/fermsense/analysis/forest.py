"""Regression trees as plain arrays."""

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.machines import require_shape

MAX_DEPTH = 32


class Forest(Struct, frozen=True, kw_only=True, tag_field="machine", tag="forest"):
    """The mean of several trees, whose nodes are numbered through. A leaf is its own child on both sides."""

    roots: Ints
    depth: int
    # For each node: the input that it tests, its children at or below and above its threshold, its value.
    inputs: Ints
    thresholds: Floats
    children: Ints
    values: Floats

    def __post_init__(self) -> None:
        nodes = len(self.values)
        if not (self.inputs.shape == self.thresholds.shape == (nodes,) and self.children.shape == (nodes, 2)):
            raise ValueError("a forest needs an input, a threshold and two children for each value")
        links = np.append(self.roots, self.children)
        if not (self.roots.size and 0 <= links.min() <= links.max() < nodes and self.depth <= MAX_DEPTH):
            raise ValueError(f"a forest's trees must keep to its nodes, and to a depth of {MAX_DEPTH}")
        require_shape("a forest", self.values, (nodes,))

    def decide(self, x: Floats) -> Floats:
        rows, nodes = np.arange(len(x))[:, None], np.tile(self.roots, (len(x), 1))
        for _ in range(self.depth):
            above = x[rows, self.inputs[nodes]] > self.thresholds[nodes]
            nodes = self.children[nodes, above.astype(np.int64)]
        decisions: Floats = self.values[nodes].mean(axis=1, keepdims=True)
        return decisions
