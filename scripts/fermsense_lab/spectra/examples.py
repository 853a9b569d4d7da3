"""Labelled spectra, and ways to divide them that never part a sample's replicates."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fermsense.analysis.arrays import Floats, Ints, Mask
from fermsense.analysis.data import Spectra
from fermsense.analysis.spectra.axis import FRACTIONS, in_units, span
from fermsense.errors import InputError

FEWEST_POINTS = 5
FEWEST_SAMPLES = 8
FEWEST_PER_CLASS = 3
MOST_CLASSES = 50


@dataclass(frozen=True)
class Examples:
    """`y` holds numbers or, where there are `classes`, their indices. Rows of one group are replicates."""

    target: str
    axis: Floats
    values: Floats
    y: Floats
    samples: list[str]
    groups: Ints
    classes: tuple[str, ...] = ()
    x_unit: str = ""
    y_unit: str = ""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def labels(self) -> Ints:
        """Each row's class; 0 throughout for a number."""
        return self.y.astype(np.int64) if self.classes else np.zeros(len(self), np.int64)

    @property
    def targets(self) -> Floats:
        """What least squares aims at: the number, or a column per class that is 1 for its rows."""
        return np.eye(len(self.classes))[self.labels] if self.classes else self.y[:, None]

    @property
    def sample_count(self) -> int:
        return len(np.unique(self.groups))

    def samples_per_class(self) -> Ints:
        firsts = np.unique(self.groups, return_index=True)[1]
        return np.bincount(self.labels[firsts], minlength=len(self.classes))

    def take(self, rows: Mask) -> Self:
        samples = [self.samples[row] for row in np.flatnonzero(rows)]
        return replace(
            self, values=self.values[rows], y=self.y[rows], samples=samples, groups=self.groups[rows]
        )

    def without_class(self, label: int) -> Self:
        rest = self.take(self.labels != label)
        return replace(
            rest, y=rest.y - (rest.y > label), classes=self.classes[:label] + self.classes[label + 1 :]
        )

    def folds(self, count: int, rng: np.random.Generator) -> list[Mask]:
        """The rows of each fold. Samples are dealt out class by class, so every fold has its share."""
        _, firsts, groups = np.unique(self.groups, return_index=True, return_inverse=True)
        places = np.lexsort((rng.random(len(firsts)), self.labels[firsts])).argsort()
        return [places[groups] % count == fold for fold in range(min(count, len(firsts)))]

    def thinned(self, most: int, rng: np.random.Generator) -> Self:
        """At most so many rows: as many different samples as possible, and every class's fair part."""
        if len(self) <= most:
            return self
        replicate = _turns(self.groups, rng)
        turn = _turns(replicate * (len(self.classes) + 1) + self.labels, rng)
        return self.take(np.lexsort((turn, replicate)).argsort() < most)


def _turns(keys: Ints, rng: np.random.Generator) -> Ints:
    """Numbers the rows of each key from 0, in a random order."""
    order = np.lexsort((rng.random(len(keys)), keys))
    turns: Ints = (np.arange(len(keys)) - np.searchsorted(keys[order], keys[order]))[order.argsort()]
    return turns


def prepared(spectra: Spectra, ranges: Sequence[str], warn: Callable[[str], None]) -> Spectra:
    """The complete spectra, cut to any ranges, and as absorbance where they are a fraction of the light."""
    if spectra.y_unit in FRACTIONS and (spectra.values < 0).mean() < 0.25:  # else already a derivative
        spectra = in_units(spectra, "", "absorbance")
    points = np.full(len(spectra.axis), not ranges)
    for text in ranges:
        points |= _within(spectra.axis, text)
    # Instruments give nothing at the ends of their range, and tables joined from several leave them empty.
    filled = np.flatnonzero(points & (np.isfinite(spectra.values).mean(axis=0) > 0.9))
    if len(filled) < FEWEST_POINTS:
        raise InputError(
            f"Only {len(filled)} points have values in the range to be used, and {FEWEST_POINTS} are needed. "
            f"The spectra cover {span(spectra.axis, spectra.x_unit)}."
        )
    if unused := int(points.sum()) - len(filled):
        warn(f"{unused} points of the axis are left out: a tenth of the spectra or more have no value there.")
    values = spectra.values[:, filled]
    complete = np.isfinite(values).all(axis=1)
    if not complete.all():
        names = listed([spectra.samples[row] for row in np.flatnonzero(~complete)])
        warn(f"Spectra with missing points, or points without light, are left out: {names}.")
    rows = np.flatnonzero(complete)
    return replace(
        spectra,
        samples=[spectra.samples[row] for row in rows],
        axis=spectra.axis[filled],
        values=values[rows],
        columns={name: [cells[row] for row in rows] for name, cells in spectra.columns.items()},
    )


def _within(axis: Floats, text: str) -> Mask:
    try:
        ends = [float(end) for end in text.split("-", 1)]
    except ValueError:
        raise InputError(f"--inputs {text}: for spectra, give ranges of the axis such as 950-1650.") from None
    return (min(ends) <= axis) & (axis <= max(ends))


def column(spectra: Spectra, name: str) -> list[float | str | None]:
    if name not in spectra.columns:
        others = listed(list(spectra.columns)) or "none"
        raise InputError(f"The spectra have no column {name!r}. Their columns besides the axis: {others}.")
    return spectra.columns[name]


def examples_of(spectra: Spectra, target: str, warn: Callable[[str], None]) -> Examples:
    """The spectra that have a value for `target`. Text makes classes."""
    cells = column(spectra, target)
    rows = [row for row, cell in enumerate(cells) if cell is not None]
    if len(rows) < len(cells):
        warn(f"{len(cells) - len(rows)} spectra have no {target} and are left out.")
    samples, known = [spectra.samples[row] for row in rows], [cells[row] for row in rows]
    classes = tuple(sorted({cell for cell in known if isinstance(cell, str)}))
    _require_class_names(classes, target)
    y = np.array([classes.index(cell) if isinstance(cell, str) else cell for cell in known], np.float64)
    values = spectra.values[rows]
    examples = Examples(
        target,
        spectra.axis,
        values,
        y,
        samples,
        _groups(list(zip(samples, y * bool(classes), strict=True)), values),
        classes,
        spectra.x_unit,
        spectra.y_unit,
    )
    for label in reversed(range(len(classes))):
        if (count := examples.samples_per_class()[label]) < FEWEST_PER_CLASS:
            warn(f"The class {classes[label]!r} is left out: {count} samples, of {FEWEST_PER_CLASS} needed.")
            examples = examples.without_class(label)
    _require_enough(examples)
    return examples


def listed(names: list[str], most: int = 8) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")


def _groups(samples: list[tuple[str, float]], values: Floats) -> Ints:
    """A number per (name, class). One spectrum filed under two names makes them one sample."""
    numbers: dict[tuple[str, float], int] = {}
    first_with: dict[bytes, int] = {}
    for row, (name, spectrum) in enumerate(zip(samples, values, strict=True)):
        numbers.setdefault(name, first_with.get(spectrum.tobytes(), row))
        first_with.setdefault(spectrum.tobytes(), numbers[name])
    return np.array([numbers[name] for name in samples], np.int64)


def _require_class_names(classes: tuple[str, ...], target: str) -> None:
    words = [name for name in classes if not name.lstrip("+-").replace(".", "", 1).isdigit()]
    if words and len(classes) - len(words) > max(len(words), FEWEST_SAMPLES):
        raise InputError(
            f"{target} holds numbers, but also {listed(words)}. Correct those cells, or empty them."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(f"{target} has {len(classes)} different texts; the limit is {MOST_CLASSES} classes.")
    spellings = Counter(name.casefold() for name in classes)
    if twins := [name for name in classes if spellings[name.casefold()] > 1 and len(name) > 2]:
        raise InputError(f"{target} spells one class in several ways: {listed(twins)}. Choose one spelling.")


def _require_enough(examples: Examples) -> None:
    if examples.sample_count < FEWEST_SAMPLES:
        raise InputError(
            f"Training needs {FEWEST_SAMPLES} different samples with a value for {examples.target}, and has "
            f"{examples.sample_count}. Rows with one sample name, or with the same spectrum, count once."
        )
    if not examples.classes and np.ptp(examples.y) == 0:
        raise InputError(
            f"{examples.target} is {examples.y[0]:g} in every sample, so there is nothing to learn."
        )
