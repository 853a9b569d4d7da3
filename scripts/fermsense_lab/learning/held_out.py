"""What an LSSVM would predict for each group had that group been left out: exact, and with no refitting.

Let C be the block of the system's inverse that maps y to α. The residuals of a left-out group I are then
`solve(C[I, I], α[I])`. One eigendecomposition of the kernel matrix gives C for every g.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from fermsense.analysis.arrays import Floats, Ints
from fermsense_lab.learning.lssvm import pair_targets


class Groups:
    """Rows that are left out together, gathered by size so that equal groups are solved at once."""

    def __init__(self, names: ArrayLike) -> None:
        _, self.codes, sizes = np.unique(np.asarray(names), return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            raise ValueError("leaving a group out needs at least two groups")
        rows, starts = np.argsort(self.codes, kind="stable"), np.cumsum(sizes) - sizes
        self.by_size: list[Ints] = [
            rows[starts[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)
        ]


def _grouped(groups: ArrayLike | Groups | None, rows: int) -> Groups:
    return groups if isinstance(groups, Groups) else Groups(np.arange(rows) if groups is None else groups)


def _solve_blocks(blocks: Floats, ones: Floats, total: Floats, alpha: Floats) -> Floats:
    """Residuals from blocks of H⁻¹, where H = K + I/g, `ones` is H⁻¹1 and `total` is 1ᵀH⁻¹1."""
    blocks = blocks - ones[..., :, None] * ones[..., None, :] / total
    return alpha / blocks if blocks.shape[-1] == 1 else np.asarray(np.linalg.solve(blocks, alpha), float)


class LSSVMPath:
    """Every LSSVM on one kernel matrix. Without `groups` each row is left out by itself.

    `weights` must be positive, and mean what `sample_weight` means to the estimators.
    """

    def __init__(
        self, kernel: Floats, groups: ArrayLike | Groups | None = None, weights: Floats | None = None
    ) -> None:
        self._groups = _grouped(groups, len(kernel))
        root = np.ones(len(kernel)) if weights is None else np.sqrt(weights)
        self.eigenvalues, vectors = np.linalg.eigh(kernel * root * root[:, None])
        # H⁻¹ is basis · diag(1 / (eigenvalues + 1/g)) · basisᵀ.
        self._basis = vectors * root[:, None]

    def residuals(self, y: Floats, gs: ArrayLike) -> Floats:
        """Actual less held-out prediction: (len(gs), *y.shape), for `y` of shape (n,) or (n, k)."""
        gains = self._gains(gs)
        alpha, _, ones = self._fit(y.reshape(len(y), -1), gains)
        total = ones.sum(axis=1).reshape(-1, 1, 1, 1)
        residuals = np.empty_like(alpha)
        for rows in self._groups.by_size:
            for some, blocks in self._blocks(rows, gains):
                residuals[some, rows] = _solve_blocks(
                    blocks, ones[some, rows], total[some], alpha[some, rows]
                )
        return residuals.reshape(len(gains), *y.shape)

    def solve(self, y: Floats, g: float) -> tuple[Floats, Floats]:
        """α and b of the machine trained on every row."""
        alpha, bias, _ = self._fit(y.reshape(len(y), -1), self._gains(g))
        return alpha.reshape(y.shape), bias.reshape(y.shape[1:])

    def predict(self, y: Floats, gs: ArrayLike, cross: Floats, without: ArrayLike | None = None) -> Floats:
        """(len(gs), m) for m other rows, whose kernel with the training rows is `cross`, (m, n).

        `without` is (m, n), and marks the one group, if any, to leave out when predicting each row.
        """
        gains = self._gains(gs)
        alpha, bias, ones = self._fit(y[:, None], gains)
        predictions: Floats = alpha[..., 0] @ cross.T + bias
        if without is None or not np.any(without):
            return predictions
        # Leaving a group out is the same as moving its targets onto their held-out predictions.
        projected, shares = cross @ self._basis, ones / ones.sum(axis=1, keepdims=True)
        for index, residuals in enumerate(self.residuals(y, gs)):
            influence = (projected * gains[index]) @ self._basis.T
            influence += np.outer(1 - influence.sum(axis=1), shares[index])
            predictions[index] -= (influence * np.asarray(without)) @ residuals
        return predictions

    def _gains(self, gs: ArrayLike) -> Floats:
        gains: Floats = 1 / (self.eigenvalues + 1 / np.asarray(gs, float).reshape(-1, 1))
        return gains

    def _fit(self, y: Floats, gains: Floats) -> tuple[Floats, Floats, Floats]:
        """α (G, n, k), b (G, k) and H⁻¹1 (G, n), for G values of g."""
        mean = y.mean(axis=0)
        projected = np.column_stack([np.ones(len(y)), y - mean]).T @ self._basis
        scaled = (gains[:, None, :] * projected).reshape(-1, len(y))
        solved = (scaled @ self._basis.T).reshape(len(gains), -1, len(y)).transpose(0, 2, 1)
        ones, targets = solved[..., :1], solved[..., 1:]
        bias = targets.sum(axis=1) / ones.sum(axis=1)
        return targets - ones * bias[:, None], bias + mean, ones[..., 0]

    def _blocks(self, rows: Ints, gains: Floats) -> Iterator[tuple[slice, Floats]]:
        """The diagonal blocks of H⁻¹, (G, groups, size, size): for all g at once where they are small."""
        basis = self._basis[rows]
        count, size, n = basis.shape
        if size <= 4:
            products = (basis[:, :, None, :] * basis[:, None, :, :]).reshape(-1, n)
            yield slice(None), (gains @ products.T).reshape(-1, count, size, size)
        else:
            for index, gain in enumerate(gains):
                yield slice(index, index + 1), ((basis * gain) @ basis.transpose(0, 2, 1))[None]


def residuals_at(kernel: Floats, y: Floats, g: float, groups: ArrayLike | Groups | None = None) -> Floats:
    """`LSSVMPath.residuals` for a single g, several times faster, by Cholesky factorisation."""
    system = kernel.copy()
    system.flat[:: len(system) + 1] += 1 / g
    factor, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
    if failed:  # not positive definite, as a sigmoid kernel may be
        return np.asarray(LSSVMPath(kernel, groups).residuals(y, g)[0])
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T  # H⁻¹ = root · rootᵀ
    targets = y.reshape(len(y), -1)
    solved = root @ (root.T @ np.column_stack([np.ones(len(y)), targets - targets.mean(axis=0)]))
    ones, total = solved[:, 0], solved[:, 0].sum()
    alpha = solved[:, 1:] - np.outer(ones, solved[:, 1:].sum(axis=0) / total)
    residuals: Floats = np.empty_like(alpha)
    for rows in _grouped(groups, len(y)).by_size:
        part = root[rows]
        residuals[rows] = _solve_blocks(part @ part.transpose(0, 2, 1), ones[rows], total, alpha[rows])
    return residuals.reshape(y.shape)


def held_out_decisions(
    kernel: Floats,
    labels: Ints,
    gs: ArrayLike,
    groups: ArrayLike | Groups | None = None,
    weights: Floats | None = None,
) -> Floats:
    """(len(gs), n, pairs): each row's one-against-one decisions with its group left out.

    `labels` count from 0. A pair that has no other group to learn from decides 0.
    """
    codes = _grouped(groups, len(labels)).codes
    targets = pair_targets(labels, int(labels.max()) + 1)
    decisions = np.zeros((np.size(gs), *targets.shape))
    for pair, target in enumerate(targets.T):
        rows, others = np.flatnonzero(target), np.flatnonzero(target == 0)
        if not rows.size or np.ptp(codes[rows]) == 0:
            continue
        path = LSSVMPath(kernel[np.ix_(rows, rows)], codes[rows], None if weights is None else weights[rows])
        decisions[:, rows, pair] = target[rows] - path.residuals(target[rows], gs)
        if others.size:
            same_group = codes[others, None] == codes[rows]
            cross = kernel[np.ix_(others, rows)]
            decisions[:, others, pair] = path.predict(target[rows], gs, cross, same_group)
    return decisions
