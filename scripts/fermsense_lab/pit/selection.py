"""Which inputs each stage uses. Only names and empty cells decide this, never outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fermsense.analysis.arrays import Ints
from fermsense.analysis.data import CHARGE, PitBatch
from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.features import FEATURES, HEIGHTS
from fermsense.analysis.pit.inputs import MAGNITUDES, MARK_DAYS, MARKS, input_name, main_probe
from fermsense.analysis.pit.model import batch_values
from fermsense.errors import InputError
from fermsense.files.names import key_of, listing
from fermsense_lab.pit.dataset import LEAST_FILLED, StageRows, common_probes

EARLY_FEATURES = ("start_temperature", "mean_temperature", "fastest_rise", *MARKS)
FINAL_FEATURES = (
    *EARLY_FEATURES,
    "peak_temperature",
    "rise",
    "days_to_peak",
    "plateau_days",
    "fall_rate",
    "end_temperature",
)

# These can leap for a small change in a curve, so they say little about whether a batch is strange.
JUMPY_FEATURES = (
    *HEIGHTS,
    *MAGNITUDES,
    "fastest_rise",
    "days_to_peak",
    "plateau_days",
    "fall_rate",
    MARKS[0],
)


@dataclass(frozen=True)
class Selection:
    """Columns of the batches table, probes, and curve features; no features means the usual ones."""

    columns: tuple[str, ...]
    probes: tuple[str, ...]
    features: tuple[str, ...] = ()

    def inputs(self, rows: StageRows) -> list[str]:
        usual = FINAL_FEATURES if rows.window.final else EARLY_FEATURES
        late = {mark for mark, day in zip(MARKS, MARK_DAYS, strict=True) if day * DAY_H > rows.window.first_h}
        features = [feature for feature in self.features or usual if feature not in late]
        names = [*self.columns, *(input_name(probe, each) for probe in self.probes for each in features)]
        if rows.window.final and not self.features:
            # Length says something only where batches really differ in it.
            varied = rows.window.last_h > 1.1 * rows.window.first_h + DAY_H
            names += [input_name(main_probe(self.probes), each) for each in HEIGHTS + ("days",) * varied]
        return filled(rows, names)


def filled(rows: StageRows, names: Sequence[str]) -> list[str]:
    """The inputs that enough batches have."""
    counts = np.isfinite(rows.matrix(names)).sum(axis=0)
    return [
        name for name, count in zip(names, counts, strict=True) if count > LEAST_FILLED * len(rows.values)
    ]


def steady(inputs: Sequence[str]) -> Ints:
    """The indices of the inputs that judge whether a batch is like the training ones."""
    found = [index for index, name in enumerate(inputs) if name.rpartition(".")[2] not in JUMPY_FEATURES]
    return np.array(found or range(len(inputs)))


def select(batches: Sequence[PitBatch], target: str, wanted: Sequence[str] = ()) -> Selection:
    """`wanted` replaces the charge columns; probes or features among it narrow the curve's part."""
    probes = common_probes(batches)
    if not probes:
        names = dict.fromkeys(name for batch in batches for name in batch.probes)
        raise InputError(
            f"the batches have no probe name in common ({listing(names, 6)}); "
            "name each probe after its depth, such as top, middle and bottom"
        )
    numbers = dict.fromkeys(name for batch in batches for name in batch_values(batch))
    columns = [name for name in numbers if name not in (target, "yield", "grade", *FEATURES)]
    wanted = [key_of(name) if key_of(name) in CHARGE else name for name in wanted]
    for name in wanted:
        if name == target or key_of(name) in ("yield", "grade"):
            raise InputError(f"--inputs {name}: an outcome cannot be an input")
        if name not in (*columns, *probes, *FEATURES, *MARKS):
            raise InputError(
                f"--inputs {name}: choose from the columns ({listing(columns)}), the probes "
                f"({listing(filter(None, probes)) or 'none named'}) and the features that `fermsense "
                "describe` prints"
            )
    return Selection(
        columns=tuple(name for name in wanted or CHARGE if name in columns),
        probes=tuple(name for name in probes if name in wanted) or probes,
        features=tuple(name for name in wanted if name in (*FEATURES, *MARKS)),
    )
