"""Each kind of machine as a graph, arranged to lose few digits in single precision.

An LSSVM's weights are large and nearly cancel, so what they multiply must be small and accurate. The parts of
an RBF kernel that are neither are summed here beforehand, in double precision.
"""

import numpy as np

from fermsense.analysis.machines import KernelMachine, LinearMachine
from fermsense_lab.tflite.graph import Graph

# An RBF kernel counts as wide while γ|v|² stays below this for every vector.
_WIDE = 9.0
# A larger exponent then means a row so far from every vector that its kernels are zero.
_LARGEST_EXPONENT = 60.0
_DOUBLINGS = 8


def graph_of(machine: KernelMachine | LinearMachine) -> Graph:
    """From one standardised row to its decisions."""
    graph = Graph(machine.centre.size)
    if isinstance(machine, LinearMachine):
        graph.dense(graph.input, machine.weights, machine.bias)
    elif machine.kernel == "linear":
        graph.dense(graph.input, machine.vectors.T @ machine.weights, machine.bias)
    elif machine.kernel != "rbf":
        _polynomial_or_sigmoid(graph, machine)
    elif machine.gamma * np.square(machine.vectors).sum(axis=1).max() <= _WIDE:
        _wide_rbf(graph, machine)
    else:
        _narrow_rbf(graph, machine)
    return graph


def _polynomial_or_sigmoid(graph: Graph, machine: KernelMachine) -> None:
    offsets = np.full(len(machine.vectors), machine.coef0)
    products = graph.dense(graph.input, machine.gamma * machine.vectors.T, offsets)
    if machine.kernel == "poly":
        kernels = graph.apply_number("POW", products, machine.degree)
    else:
        kernels = graph.apply("TANH", products)
    graph.dense(kernels, machine.weights, machine.bias)


def _narrow_rbf(graph: Graph, machine: KernelMachine) -> None:
    """K = 1 - 2t / (1 + t), with t = tanh(γ|z - v|² / 2). The 1 joins the bias."""
    squares = graph.row_sums(graph.apply("SQUARED_DIFFERENCE", graph.constant(machine.vectors), graph.input))
    t = graph.apply("TANH", graph.apply_number("MUL", squares, machine.gamma / 2))
    shortfall = graph.apply("DIV", t, graph.apply_number("ADD", t, 1))
    graph.dense(shortfall, -2 * machine.weights, machine.bias + machine.weights.sum(axis=0))


def _wide_rbf(graph: Graph, machine: KernelMachine) -> None:
    """K = exp(-γ|z|²) · exp(-γ|v|²) · (1 + p + r), with p = 2γ z·v. The 1 and p make a linear machine."""
    gamma, row = machine.gamma, graph.input
    weights = machine.weights * np.exp(-gamma * np.square(machine.vectors).sum(axis=1, keepdims=True))
    slopes = 2 * gamma * machine.vectors.T
    linear = graph.dense(row, slopes @ weights, weights.sum(axis=0))
    remainders = _exp_remainder(graph, graph.dense(row, slopes, np.zeros(len(weights))))
    total = graph.apply("ADD", linear, graph.dense(remainders, weights, np.zeros_like(machine.bias)))
    fading = graph.apply(
        "EXP", graph.apply_number("MUL", graph.row_sums(graph.apply("MUL", row, row)), -gamma)
    )
    graph.apply("ADD", graph.apply("MUL", total, fading), graph.constant(machine.bias))


def _exp_remainder(graph: Graph, p: int) -> int:
    """r = exp(p) - 1 - p without subtracting: a series for a small h, then r(2h) = 2r + (h + r)²."""
    p = graph.apply_number("MAXIMUM", graph.apply_number("MINIMUM", p, _LARGEST_EXPONENT), -_LARGEST_EXPONENT)
    h = graph.apply_number("MUL", p, 2.0**-_DOUBLINGS)
    r = graph.apply_number("MUL", h, 1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2):
        r = graph.apply("MUL", graph.apply_number("ADD", r, coefficient), h)
    r = graph.apply("MUL", r, h)
    for _ in range(_DOUBLINGS):
        growth = graph.apply("ADD", h, r)
        r = graph.apply("ADD", graph.apply("ADD", r, r), graph.apply("MUL", growth, growth))
        h = graph.apply("ADD", h, h)
    return r
