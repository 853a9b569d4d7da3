"""LSSVMs whose size on the Pi does not grow with the number of training batches."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.machines import KernelMachine, LinearMachine, kernel_matrix

MOST_VECTORS = 400
# The values of the LSSVM's g that are tried.
GS = np.logspace(-2, 4, 13)


@dataclass(frozen=True)
class Space:
    """A kernel on inputs with a given centre and scale."""

    name: str
    kernel: Literal["linear", "rbf"]
    centre: Floats
    scale: Floats
    gamma: float = 1.0

    def standardise(self, x: Floats) -> Floats:
        return (x - self.centre) / self.scale

    def gram(self, x: Floats, others: Floats | None = None) -> Floats:
        z = self.standardise(x)
        return kernel_matrix(self.kernel, z, z if others is None else self.standardise(others), self.gamma)

    def lssvm(self, x: Floats, y: Floats, g: float, vectors: Ints) -> KernelMachine | LinearMachine:
        """A machine for each column of `y`, where NaN leaves a row out.

        Every row is learnt from, but only the rows `vectors` carry weights (fixed-size LSSVM). With all
        rows as vectors this is the ordinary LSSVM.
        """
        if self.kernel == "linear":
            weights, bias = _ridge(self.standardise(x), y, g)
            return LinearMachine(centre=self.centre, scale=self.scale, weights=weights, bias=bias)
        sizes, directions = np.linalg.eigh(self.gram(x[vectors]))
        kept = sizes > 1e-12 * sizes[-1]
        to_features = directions[:, kept] / np.sqrt(sizes[kept])
        weights, bias = _ridge(self.gram(x, x[vectors]) @ to_features, y, g)
        return KernelMachine(
            centre=self.centre,
            scale=self.scale,
            kernel="rbf",
            gamma=self.gamma,
            vectors=self.standardise(x[vectors]),
            weights=to_features @ weights,
            bias=bias,
        )


def _ridge(features: Floats, y: Floats, g: float) -> tuple[Floats, Floats]:
    weights, bias = [], []
    for column in y.T:
        known = ~np.isnan(column)
        middle, level = features[known].mean(axis=0), column[known].mean()
        centred = features[known] - middle
        normal = centred.T @ centred + np.eye(len(middle)) / g
        weights.append(np.linalg.solve(normal, centred.T @ (column[known] - level)))
        bias.append(level - middle @ weights[-1])
    return np.column_stack(weights), np.array(bias)
