"""Moves a model's machines into a TensorFlow Lite file, unless single precision would spoil them.

Features, standardising and the quality checks stay in double precision, around the interpreter.
"""

from dataclasses import dataclass, field
from typing import Generic

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.machines import KernelMachine, LinearMachine, Network, Scorer, Standardised
from fermsense.analysis.model import Card, Model
from fermsense.analysis.model_file import M, mismatch
from fermsense.analysis.trees import parts_of, with_parts
from fermsense.errors import ModelError
from fermsense.tflite import Interpreter
from fermsense_lab.tflite.graph import write
from fermsense_lab.tflite.kernels import graph_of

# How far an answer may move, as a share of the model's held-out RMSE.
SHARE_OF_ERROR = 0.01
# For classes, and where no RMSE is recorded, the share is of the spread of the machine's decisions.
SHARE_OF_SPREAD = 0.001
MOST_PROBES = 300
_NUDGE = 1e-4


@dataclass(frozen=True)
class Exported(Generic[M]):
    """What `model_files.save` needs, and the largest change that was found as a share of its limit."""

    model: M
    network: bytes
    worst: float


@dataclass
class _Trial:
    """A machine, and the standardised rows on which its graph is compared with it."""

    machine: KernelMachine | LinearMachine
    scorer: Scorer
    rows: list[Floats] = field(default_factory=list)
    nudge: float = 0.0

    def run(self, rows: Floats) -> Floats:
        self.rows = [rows[np.isfinite(rows).all(axis=1)]]
        decisions = self.scorer(rows)
        # An equal nudge to every class would cancel.
        return decisions + self.nudge * np.arange(1, decisions.shape[1] + 1)

    def influence(self, model: Model, usual: Floats) -> Floats:
        """How much each of the model's outputs moves with this machine: its weight in an average."""
        self.nudge = _NUDGE
        moved: Floats = np.nan_to_num(np.abs(model.raw_outputs(model.check_inputs) - usual)).ravel() / _NUDGE
        self.nudge = 0.0
        return moved if moved.any() else np.ones_like(moved)

    def change(self, card: Card) -> float:
        """The largest difference, as a share of its limit."""
        machine, rows = self.machine, [*self.rows, np.zeros((1, self.machine.centre.size))]
        if isinstance(machine, KernelMachine):  # its vectors are training rows
            rows.append(machine.vectors[:: len(machine.vectors) // MOST_PROBES + 1])
        probes = np.vstack(rows)
        exact = machine.decide(probes * machine.scale + machine.centre)
        if not card.classes and card.scores.get("rmse", 0) > 0:
            limit = SHARE_OF_ERROR * card.scores["rmse"]
        else:
            limit = SHARE_OF_SPREAD * (float(exact.std(axis=0).mean()) or 1.0)
        return float(np.nan_to_num(np.abs(self.scorer(probes) - exact).max(), nan=np.inf)) / limit


def to_tflite(model: M) -> Exported[M]:
    """Raises ModelError if the interpreter's answers would differ by more than the limits above."""
    found = list(parts_of(model, Standardised))
    machines = [each for each in found if isinstance(each, KernelMachine | LinearMachine)]
    if len(machines) < len(found):
        raise ModelError("it is a TensorFlow Lite model already")
    if not machines:
        raise ModelError("it holds no machine to run in the interpreter; use the .npz model")
    network = write({f"machine_{index}": graph_of(machine) for index, machine in enumerate(machines)})
    interpreter, trials = Interpreter(network), list[_Trial]()

    def replace(machine: Standardised) -> Network:
        stand_in = Network(centre=machine.centre, scale=machine.scale, signature=f"machine_{len(trials)}")
        trials.append(_Trial(machines[len(trials)], interpreter.scorer(stand_in.signature)))
        stand_in.attach(trials[-1].run)
        return stand_in

    converted = with_parts(model, Standardised, replace)
    with np.errstate(all="ignore"):
        outputs = converted.raw_outputs(model.check_inputs)
        # A gate or a confidence may magnify the rounding, and the Pi's may fall the other way from ours.
        overall = 2 * mismatch(outputs, model.raw_outputs(model.check_inputs), through_network=True)
        worst = max(_largest_change(converted, trials, outputs), overall)
    if not worst <= 1:
        raise ModelError(
            f"single precision would change its answers by {worst:,.1f} times the limit, "
            "so keep to the .npz model, which a station scores in double precision"
        )
    return Exported(converted, network, worst)


def _largest_change(model: Model, trials: list[_Trial], usual: Floats) -> float:
    """An average moves by no more than its worst member, nor than its members' weighted changes."""
    changes = np.array([trial.change(model.card) for trial in trials])
    influences = np.array([trial.influence(model, usual) for trial in trials])
    return float(min(changes.max(), (changes @ influences).max()))
