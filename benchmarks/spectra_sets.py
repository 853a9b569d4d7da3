"""The public spectra, and their splits by whole samples."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fermsense.analysis.data import Spectra
from fermsense_lab.spectra import fitting
from fermsense_lab.spectra.examples import examples_of

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "spectra"
NUMBERS = [
    ("fermentation_mash", "glucose"),
    ("fermentation_mash", "ethanol"),
    ("wheat_kalivas", "moisture"),
    ("barley_handheld", "moisture"),
    ("sugarcane_nirscan", "protein"),
    ("biscuit_dough", "flour"),
    ("tecator_dedup", "moisture"),
    ("idrc_tablets_1", "assay"),
]
CLASSES = [(name, "label") for name in ("mayonnaise", "grapes", "milk_powder", "ucph_tablets")]
SEEDS = range(10)
X_UNITS = {"milk_powder": "index", "oregano_oneclass": "cm-1", "ucph_tablets": "cm-1"}


@dataclass(frozen=True)
class PublicSet:
    axis: np.ndarray
    x_unit: str
    values: np.ndarray
    target: np.ndarray
    samples: np.ndarray
    published_test: np.ndarray

    def resplit(self, seed):
        """Which rows are held out: as many samples as in the published split, and each class's share."""
        rng = np.random.default_rng(seed)
        strata = self.target if self.target.dtype.kind == "U" else np.zeros(len(self.target))
        held_out = []
        for stratum in np.unique(strata):
            names = np.unique(self.samples[strata == stratum])
            held_out += list(rng.permutation(names)[: round(len(names) * self.published_test.mean())])
        return np.isin(self.samples, held_out)

    def spectra(self, rows=slice(None)):
        columns = {"target": self.target[rows].tolist()}
        return Spectra(
            self.samples[rows].tolist(), self.axis, self.values[rows], self.x_unit, columns=columns
        )

    def model(self, rows):
        """What `train spectra` does by default to choose and fit a model, without its outer folds."""
        settings = fitting.Settings()
        _, examples = fitting.screen(examples_of(self.spectra(rows), "target", lambda _: None), settings)
        return fitting.fit(examples, settings)[0]

    def predictions(self, model, rows):
        return np.array([result.prediction for result in model.predict(self.spectra(rows), unchecked=True)])


def accepted(model, spectra):
    return np.array([result.status == "ok" for result in model.predict(spectra)])


def load(name, target):
    with (FOLDER / f"{name}.csv").open(newline="") as stream:
        header, *rows = csv.reader(stream)
    cells = dict(zip(header, np.array(rows).T, strict=True))
    points = sorted((column for column in header if column[0].isdigit()), key=float)
    return PublicSet(
        axis=np.array(points, dtype=float),
        x_unit=X_UNITS.get(name, "nm"),
        values=np.column_stack([cells[point] for point in points]).astype(float),
        target=cells[target] if target == "label" else cells[target].astype(float),
        samples=cells["sample"],
        published_test=cells["split"] == "test",
    )
