"""Reads the data for a model that exists, as `predict` and `evaluate` both need it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fermsense.analysis.data import ReactorRun
from fermsense.analysis.model import Card
from fermsense.errors import InputError
from fermsense.files.names import fold
from fermsense.files.options import TableOptions
from fermsense.files.reactors import read_reactor_runs


@dataclass(frozen=True)
class Sources:
    """The files that a user named for a model."""

    data: tuple[Path, ...]
    batches: Path | None
    lab: Path | None
    lab_delay: float | None
    options: TableOptions

    def check(self, station: str) -> None:
        """An option meant for another kind of model is more likely a mistake than harmless."""
        for given, what, meant_for in (
            (self.batches is not None, "--batches is", "pit"),
            (self.lab is not None, "--lab is", "reactor"),
            (self.lab_delay is not None, "--lab-delay is", "reactor"),
            (len(self.data) > 1, "several DATA files, unless in a folder, are", "spectra"),
        ):
            if given and station != meant_for:
                raise InputError(f"{what} for {meant_for} models, and this is a {station} model")

    def reactor_runs(self, card: Card, *, need_target: bool) -> list[ReactorRun]:
        """Runs whose inputs are spelled as the model's, and whose lab values have any stated delay."""
        runs = read_reactor_runs(
            self.data[0],
            self.lab,
            card.target,
            self.options,
            inputs=card.inputs,
            need_target=need_target or self.lab_delay is not None,
        )
        for name, unit in runs[0].units.items():
            expected = card.unit if name == card.target else card.units.get(name, "")
            if unit and expected and fold(unit) != fold(expected):
                self.options.warn(
                    f"{self.data[0]}: {name} is in {unit}, but the model learnt it in {expected}"
                )
        return runs if self.lab_delay is None else [_delayed(run, self.lab_delay) for run in runs]


def _delayed(run: ReactorRun, delay_h: float) -> ReactorRun:
    """The delay holds for the values that have no time of their own."""
    available_h = run.lab.time_h + delay_h
    if run.lab.available_h is not None:
        available_h = np.where(np.isnan(run.lab.available_h), available_h, run.lab.available_h)
    return replace(run, lab=replace(run.lab, available_h=available_h))
