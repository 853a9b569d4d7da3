"""A distillery's records as rows of inputs, one table for each stage."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.data import CHARGE, PitBatch
from fermsense.analysis.pit.cleaning import Cleaned, clean
from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.inputs import Window, curve_inputs, main_probe, match_probes, reach_h
from fermsense.analysis.pit.model import batch_values
from fermsense.files.pits import PitRecords
from fermsense_lab.pit.targets import FEWEST_OF_A_GRADE, Target
from fermsense_lab.progress import track, warn

FORECAST_DAYS = (5, 10, 15, 20, 30)
# A probe or a column that fewer of the batches have cannot be learnt from.
LEAST_FILLED = 0.3
# A number this many interquartile ranges from the median is a slip of the keyboard.
SLIP_RANGES = 15


@dataclass(frozen=True)
class Example:
    """A batch under the model's probe names, cleaned once as a whole."""

    batch: PitBatch
    outcome: float
    curves: dict[str, Cleaned | None]


@dataclass(frozen=True)
class StageRows:
    """The examples, by index, whose readings cover a window, and all that is known of each by then."""

    window: Window
    examples: Ints
    outcomes: Floats
    values: list[dict[str, float]]

    def matrix(self, inputs: Sequence[str]) -> Floats:
        """NaN where a batch lacks an input."""
        rows = [[values.get(name, np.nan) for name in inputs] for values in self.values]
        return np.array(rows).reshape(len(rows), len(inputs))


@dataclass
class Dataset:
    """Examples are oldest first if every batch has a date, and otherwise in the file's order."""

    target: Target
    probes: tuple[str, ...]
    examples: list[Example] = field(default_factory=list)
    # Batches that are left out or used only in part, and why.
    skipped: list[tuple[str, str]] = field(default_factory=list)
    remarks: list[tuple[str, str]] = field(default_factory=list)

    @property
    def dated(self) -> bool:
        return all(example.batch.start is not None for example in self.examples)

    @property
    def outcomes(self) -> Floats:
        return np.array([example.outcome for example in self.examples])

    def main_curve(self, index: int) -> Cleaned:
        """The middle probe's curve, or another's where that has none."""
        curves = self.examples[index].curves
        return next(curve for name in (main_probe(self.probes), *curves) if (curve := curves.get(name)))

    def windows(self) -> list[Window]:
        """The final stage takes batches as long as most of these were; forecasts come before it."""
        lengths = np.array([reach_h(example.curves) for example in self.examples])
        usual = float(np.median(lengths))
        shortest = max(float(np.quantile(lengths, 0.05)), 0.6 * usual)
        final = Window(round(0.97 * shortest), round(min(float(lengths.max()), 2 * usual) + DAY_H))
        days_h = [day * DAY_H for day in FORECAST_DAYS if (day + 1) * DAY_H < final.first_h]
        return [*(Window(hour, hour) for hour in days_h), final]

    def stage_rows(self, windows: Sequence[Window]) -> list[StageRows]:
        """Also lists the batches whose curves cover only some windows, or none."""
        tables: list[dict[int, dict[str, float]]] = [{} for _ in windows]
        for index, example in enumerate(
            track(self.examples, "Describing each curve as it stood on each day")
        ):
            for window, table in zip(windows, tables, strict=True):
                if seen := window.curves(example.batch.probes, example.curves):
                    table[index] = batch_values(example.batch) | curve_inputs(seen)
            if index not in tables[-1]:
                last_day = reach_h(example.curves) / DAY_H
                fault = f"its curve, which ends on day {last_day:.1f}, is too short or broken"
                if any(index in table for table in tables):
                    self.remarks.append((example.batch.name, f"{fault} for more than the early forecasts"))
                else:
                    self.skipped.append((example.batch.name, fault))
        outcomes = self.outcomes
        return [
            StageRows(window, np.array(list(table), np.int64), outcomes[list(table)], list(table.values()))
            for window, table in zip(windows, tables, strict=True)
        ]


def common_probes(batches: Sequence[PitBatch]) -> tuple[str, ...]:
    """The probe names that batches share. Lone probes count as one, whatever their names."""
    counts = Counter(name for batch in batches for name in batch.probes)
    common = tuple(name for name, count in counts.items() if count >= LEAST_FILLED * len(batches))
    return common or (("",) if all(len(batch.probes) == 1 for batch in batches) else ())


def gather(records: PitRecords, target: Target, probes: tuple[str, ...]) -> Dataset:
    """Clean every batch that has an outcome, and list each other one with the reason."""
    dataset = Dataset(target, probes, skipped=list(records.skipped))
    for batch in track(records.batches, "Cleaning the curves"):
        value = batch.outcomes.get(target.name)
        outcome = None if value is None else target.encode(value)
        names = match_probes(probes, list(batch.probes))
        renamed = {ours: batch.probes[theirs] for ours, theirs in names.items()}
        curves = {name: clean(series) for name, series in renamed.items()}
        if value is None:
            dataset.skipped.append((batch.name, f"it has no {target.name}"))
        elif outcome is None:
            wanted = (
                "a number" if target.numeric else f"a grade that {FEWEST_OF_A_GRADE} training batches had"
            )
            dataset.skipped.append((batch.name, f"its {target.name}, {value}, is not {wanted}"))
        elif not any(curves.values()):
            dataset.skipped.append(
                (batch.name, f"it has no usable readings from {', '.join(probes) or 'a probe'}")
            )
        else:
            dataset.examples.append(Example(replace(batch, probes=renamed), outcome, curves))
    if dataset.dated:
        dataset.examples.sort(key=lambda example: example.batch.start or 0)
    return dataset


def warn_of_omissions(skipped: Sequence[tuple[str, str]], remarks: Sequence[tuple[str, str]] = ()) -> None:
    for name, reason in skipped:
        warn(f"batch {name} is left out: {reason}")
    for name, remark in remarks:
        warn(f"batch {name}: {remark}")


def set_slips_aside(dataset: Dataset) -> None:
    """One yield of 412 or moisture of 5.4 would bend a whole model."""
    examples, target = dataset.examples, dataset.target
    for name in CHARGE:
        values = np.array([example.batch.charge.get(name, np.nan) for example in examples])
        for index in _slips(values):
            batch = examples[index].batch
            dataset.remarks.append(
                (batch.name, f"its {name} of {values[index]:g} looks mistyped, and is not used")
            )
            charge = {key: value for key, value in batch.charge.items() if key != name}
            examples[index] = replace(examples[index], batch=replace(batch, charge=charge))
    for index in reversed(_slips(dataset.outcomes) if target.numeric else []):
        slip = examples.pop(index)
        reason = f"its {target.name} of {slip.outcome:g} is so far from all others that it looks mistyped"
        dataset.skipped.append((slip.batch.name, reason))


def _slips(values: Floats) -> list[int]:
    if np.isnan(values).all():
        return []
    low, middle, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    limit = SLIP_RANGES * max(high - low, 0.03 * abs(middle))
    return [int(index) for index in np.flatnonzero(np.abs(values - middle) > limit)] if limit else []
