"""From one-against-one decisions, (..., pairs), to a class and how likely it is to be right."""

import math

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Ints


def pair_signs(pairs: int) -> Floats:
    """(pairs, classes): +1 for each pair's first class and -1 for its second."""
    classes = (1 + math.isqrt(1 + 8 * pairs)) // 2
    first, second = np.triu_indices(classes, 1)
    if len(first) != pairs:
        raise ValueError(f"no number of classes has {pairs} pairs")
    identity = np.eye(classes)
    return identity[first] - identity[second]


def class_scores(decisions: Floats) -> Floats:
    """Each class's votes, plus less than half a vote for its margins, as in scikit-learn."""
    signs = pair_signs(decisions.shape[-1])
    first_wins = (decisions >= 0).astype(np.float64)
    margins = decisions @ signs
    votes = first_wins @ np.maximum(signs, 0) + (1 - first_wins) @ np.maximum(-signs, 0)
    scores: Floats = votes + margins / (3 * (np.abs(margins) + 1))
    return scores


def winners(decisions: Floats) -> Ints:
    """The index of the class with most votes; margins break a tie."""
    chosen: Ints = class_scores(decisions).argmax(axis=-1)
    return chosen


class Confidence(Struct, frozen=True):
    """Reads `slope` times a decision as that pair's log odds, and couples the pairs in closed form."""

    slope: float

    def probabilities(self, decisions: Floats) -> Floats:
        """(..., classes), summing to one."""
        signs = pair_signs(decisions.shape[-1])
        odds = np.exp(np.clip(self.slope * decisions, -200, 200))
        against = (1 / odds) @ np.maximum(signs, 0) + odds @ np.maximum(-signs, 0)
        shares = 1 / (1 + against)
        probabilities: Floats = shares / shares.sum(axis=-1, keepdims=True)
        return probabilities

    def choose(self, decisions: Floats) -> tuple[Ints, Floats]:
        """Each row's winning class, and its probability."""
        chosen = winners(decisions)
        return chosen, np.take_along_axis(self.probabilities(decisions), chosen[..., None], -1)[..., 0]
