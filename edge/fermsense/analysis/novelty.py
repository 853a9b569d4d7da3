"""The gate that answers `outside` for a feature vector unlike those that a model was trained on."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.machines import require_shape


class Gate(Struct, kw_only=True):
    """Two tests: each input must be near its training range, and together they must be a likely mix."""

    low: Floats
    high: Floats
    # How far past `low` or `high` each input may go.
    margin: Floats
    centre: Floats
    # Maps `x - centre` to a space in which the limit of likely mixes is the unit sphere.
    whitening: Floats

    def __post_init__(self) -> None:
        for name in ("low", "high", "margin", "centre"):
            require_shape(name, getattr(self, name), (self.centre.size,))
        require_shape("whitening", self.whitening, (self.centre.size, self.centre.size))

    def overshoot(self, x: Floats) -> Floats:
        """How far each input is past its training range, in margins."""
        return np.maximum(np.maximum(self.low - x, x - self.high), 0) / self.margin

    def oddness(self, x: Floats) -> Floats:
        """Each row's Mahalanobis distance, as a share of its limit."""
        distance: Floats = np.sqrt(np.square((x - self.centre) @ self.whitening).sum(axis=-1))
        return distance

    def distance(self, x: Floats) -> Floats:
        """A number per row, which is above 1 outside the gate."""
        distance: Floats = np.maximum(self.oddness(x), self.overshoot(x).max(axis=-1))
        return distance

    def outside(self, x: Floats) -> Mask:
        """A row that lacks a value is outside too."""
        return ~(self.distance(x) <= 1)

    def reason(self, row: Floats, names: Sequence[str]) -> str:
        """Why one row is outside, naming the input most to blame."""
        overshoot = self.overshoot(row)
        worst = int(overshoot.argmax())
        if np.isnan(row[worst]):
            return f"{names[worst]} is missing"
        if overshoot[worst] > 0:
            trained = f"{self.low[worst]:.4g} to {self.high[worst]:.4g}"
            return f"{names[worst]} is {row[worst]:.4g}, and training had {trained}"
        offset = row - self.centre
        worst = int((offset * (self.whitening @ (offset @ self.whitening))).argmax())
        return f"{names[worst]} of {row[worst]:.4g} does not go with the other inputs as it did in training"
