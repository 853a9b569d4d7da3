"""What makes a second instrument answer like the one that a model was trained on."""

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats


def distortions(values: Floats) -> Floats:
    """(rows, points, 3): how spectra change with gain, with a shift of the axis, and with resolution."""
    slope = np.gradient(values, axis=1)
    return np.stack([values, slope, np.gradient(slope, axis=1)], axis=-1)


class Transfer(Struct, frozen=True, kw_only=True):
    """A correction of each spectrum, and then a slope and bias on a predicted number."""

    offset: Floats
    # How much of each of the `distortions` is added.
    amounts: Floats
    slope: float = 1.0
    bias: float = 0.0

    def correct(self, values: Floats) -> Floats:
        return values + distortions(values) @ self.amounts + self.offset
