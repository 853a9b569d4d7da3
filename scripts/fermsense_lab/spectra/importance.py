"""Which parts of the axis a model's answers rest on."""

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.spectra.model import SpectraModel

BANDS = 48


def importance(model: SpectraModel, values: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each band's middle, and how far decisions move when its shape is swapped for another sample's."""
    points = len(model.axis)
    width = min(max(2 * points // BANDS, 5), points)
    starts = np.unique(np.linspace(0, points - width, BANDS).round().astype(int))
    # A straight line through the band is baseline, not shape, and a taper avoids making steps.
    line = np.vander(np.arange(width), 2)
    to_shape = (np.eye(width) - line @ np.linalg.pinv(line)) * np.hanning(width + 2)[1:-1]
    differences, usual = rng.permutation(values) - values, model.judge(values).decisions
    moves = []
    for start in starts:
        swapped = values.copy()
        swapped[:, start : start + width] += differences[:, start : start + width] @ to_shape
        moves.append(np.sqrt(np.mean((model.judge(swapped).decisions - usual) ** 2)))
    return model.axis[starts + width // 2], np.array(moves) / (max(moves) or 1.0)
