"""What is predicted: a number, a grade, or a number cut into grades."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.calibration import winners
from fermsense.errors import InputError
from fermsense.files.names import key_of, listing
from fermsense_lab.learning import scores

MOST_GRADES = 8
FEWEST_OF_A_GRADE = 4
POOR_SHARE = 0.2
# Scales whose order needs no telling, each from worst to best.
SCALES = (
    ("very low", "low", "mid", "middle", "medium", "normal", "high", "very high"),
    ("bad", "poor", "fair", "average", "medium", "normal", "ok", "good", "excellent"),
    ("f", "e", "d", "c", "b", "a"),
    ("不合格", "差", "低", "低产", "合格", "一般", "中", "中产", "良", "高", "高产", "好", "优", "优秀"),
    ("四级", "三级", "二级", "一级", "优级", "特级"),
    ("三等", "二等", "一等", "优等", "特等"),
    ("丁", "丙", "乙", "甲"),
)
CUT_NAMES = {2: ("low", "high"), 3: ("low", "medium", "high")}


@dataclass(frozen=True)
class Target:
    """Outcomes are held as floats: the number itself if there is one, or else the class's index."""

    name: str
    classes: tuple[str, ...] = ()
    cuts: tuple[float, ...] = ()
    # Whether a higher outcome is known to be a better one.
    ordered: bool = True

    @property
    def unit(self) -> str:
        return "%" if key_of(self.name) == "yield" and not self.classes else ""

    @property
    def numeric(self) -> bool:
        return bool(self.cuts) or not self.classes

    def encode(self, value: float | str) -> float | None:
        """None for a value that is not of this target's kind."""
        if self.numeric:
            return None if isinstance(value, str) else value
        return self.classes.index(_text(value)) if _text(value) in self.classes else None

    def labels(self, outcomes: Floats) -> Ints:
        return (np.searchsorted(self.cuts, outcomes, "right") if self.cuts else outcomes).astype(np.int64)

    def actual(self, outcomes: Floats) -> Floats:
        """What a prediction is compared with: numbers, or indices of classes."""
        return self.labels(outcomes).astype(float) if self.classes else outcomes

    def predicted(self, decisions: Floats) -> Floats:
        return winners(decisions).astype(float) if self.classes else decisions[:, 0]

    def losses(self, actual: Floats, predicted: Floats) -> Floats:
        return (actual != predicted).astype(float) if self.classes else (actual - predicted) ** 2

    def score(self, actual: Floats, predicted: Floats) -> scores.Estimate:
        """The share of right grades, or the RMSE."""
        return (scores.accuracy_interval if self.classes else scores.rmse_interval)(actual, predicted)

    def learnable(self, outcomes: Floats, fewest: int = FEWEST_OF_A_GRADE) -> bool:
        if not self.classes:
            return len(outcomes) >= 2 * fewest and bool(np.ptp(outcomes))
        return bool(np.bincount(self.labels(outcomes), minlength=len(self.classes)).min() >= fewest)

    def poor_below(self, outcomes: Floats) -> float | None:
        if not self.ordered:
            return None
        return 1.0 if self.classes else float(np.quantile(outcomes, POOR_SHARE))


def define_target(name: str, values: Sequence[float | str], grades: Sequence[str] = ()) -> Target:
    """`grades` is a count of equal grades, the numbers to cut at, or the names from worst to best."""
    numbers = np.array([value for value in values if not isinstance(value, str)])
    counts = Counter(map(_text, values))
    if len(numbers) == len(values) and not (len(grades) > 1 and counts.keys() <= set(grades)):
        return _cut(name, numbers, grades) if grades else Target(name)
    if grades and not counts.keys() <= set(grades):
        raise InputError(f"--grades must list every grade of {name} from worst to best: {listing(counts)}")
    common = sorted(grade for grade, count in counts.items() if count >= FEWEST_OF_A_GRADE)
    if not 2 <= len(common) <= MOST_GRADES:
        found = listing(f"{grade} ({count})" for grade, count in counts.most_common())
        raise InputError(
            f"too few batches, or too many grades: training needs 2 to {MOST_GRADES} grades with "
            f"{FEWEST_OF_A_GRADE} batches each, and {name} has {found}"
        )
    for scale in [[grade.lower() for grade in grades]] if grades else SCALES:
        if all(grade.lower() in scale for grade in common):
            return Target(name, tuple(sorted(common, key=lambda grade: scale.index(grade.lower()))))
    return Target(name, tuple(common), ordered=False)


def _text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _cut(name: str, numbers: Floats, grades: Sequence[str]) -> Target:
    try:
        cuts = sorted(map(float, grades))
    except ValueError:
        raise InputError(f"{name} is a number, so --grades takes a count (3) or the cuts (38,42)") from None
    if len(cuts) == 1 and grades[0].isdigit() and 2 <= cuts[0] <= MOST_GRADES:
        cuts = [float(f"{cut:.4g}") for cut in np.quantile(numbers, np.arange(1, cuts[0]) / cuts[0])]
    names = CUT_NAMES.get(len(cuts) + 1) or (
        f"under {cuts[0]:g}",
        *(f"{low:g} to {high:g}" for low, high in pairwise(cuts)),
        f"{cuts[-1]:g} or more",
    )
    target = Target(name, names, tuple(cuts))
    if len(names) > MOST_GRADES or not all(map(math.isfinite, cuts)) or not target.learnable(numbers):
        raise InputError(
            f"--grades {','.join(grades)} leaves too few batches in a grade: each of at most {MOST_GRADES} "
            f"needs {FEWEST_OF_A_GRADE}, and the {len(numbers)} values of {name} run from "
            f"{numbers.min():g} to {numbers.max():g}"
        )
    return target
