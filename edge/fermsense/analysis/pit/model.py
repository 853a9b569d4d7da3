"""A pit's yield model: a forecast for each of several days, and a final answer from the whole curve."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from msgspec import Struct

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.calibration import Confidence
from fermsense.analysis.data import PitBatch, Series
from fermsense.analysis.machines import Machine, require_shape
from fermsense.analysis.model import Model
from fermsense.analysis.novelty import Gate
from fermsense.analysis.pit.band import Band
from fermsense.analysis.pit.cleaning import clean
from fermsense.analysis.pit.curve import DAY_H
from fermsense.analysis.pit.imputation import Imputer
from fermsense.analysis.pit.inputs import (
    RECENT_AT_END_H,
    RECENT_H,
    Curves,
    Window,
    curve_inputs,
    input_name,
    match_probes,
    reach_h,
)
from fermsense.result import Result, Status

# Half of a normal distribution's 90 % interval, in standard deviations.
Z_90 = 1.645


class Stage(Struct, kw_only=True):
    """The model for one window of readings. Its interval or confidence comes from held-out batches."""

    window: Window
    inputs: tuple[str, ...]
    imputer: Imputer
    machine: Machine
    gate: Gate
    # The inputs that the gate sees, by index.
    gated: Ints
    half_width: float = 0.0
    confidence: Confidence | None = None
    beats_guessing: bool = True

    def __post_init__(self) -> None:
        require_shape("the inputs' mean", self.imputer.mean, (len(self.inputs),))
        require_shape("the gate's centre", self.gate.centre, self.gated.shape)
        if not set(self.gated.tolist()) <= set(range(len(self.inputs))):
            raise ValueError("the gate names an input that the stage does not have")
        if not 0 <= self.half_width < math.inf:
            raise ValueError(f"an interval cannot be {self.half_width} wide")

    def strangeness(self, row: Floats) -> str:
        """Why a completed row is unlike the training batches, or nothing."""
        if not self.gate.outside(row[None, self.gated])[0]:
            return ""
        return self.gate.reason(row[self.gated], [self.inputs[index] for index in self.gated])

    def decide(self, row: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """The decisions for a completed row, and the variance that its filled inputs add to each."""
        decisions = self.machine.decide(np.vstack((row, row + errors, row - errors)))
        raised, lowered = np.split(decisions[1:], 2)
        return decisions[0], np.square((raised - lowered) / 2).sum(axis=0)


class PastCharges(Struct, kw_only=True):
    """What advice rests on: a row per training batch, oldest first, with NaN for what was not recorded."""

    names: tuple[str, ...]
    values: Floats
    # Days since 1970.
    start_day: Floats
    # The number, or the grade's rank from 0 for the worst.
    outcome: Floats


class Forecast(Struct, frozen=True):
    """A result, the day up to which it used readings, and whether it is poor among the training batches."""

    result: Result
    day: float | None = None
    final: bool = False
    poor: bool = False


class PitModel(Model, kw_only=True):
    """`check_inputs` holds each stage's inputs side by side."""

    station: ClassVar[str] = "pit"

    probes: tuple[str, ...]
    # The columns of the batches table that it uses.
    charge: tuple[str, ...]
    stages: tuple[Stage, ...]
    bands: dict[str, Band]
    # Where a numeric target was cut into the card's classes.
    cuts: tuple[float, ...] = ()
    # A number, or a class's index, below this is poor. None if nobody said which grade is best.
    poor_below: float | None = None
    past: PastCharges | None = None

    def __post_init__(self) -> None:
        if not (self.stages and self.probes):
            raise ValueError("a pit model needs a stage and a probe")

    def raw_outputs(self, inputs: Floats) -> Floats:
        blocks = np.split(inputs, np.cumsum([len(stage.inputs) for stage in self.stages])[:-1], axis=1)
        return np.hstack([stage.machine.decide(x) for stage, x in zip(self.stages, blocks, strict=True)])

    def band(self, probe: str) -> Band | None:
        """The good batches' band for a probe. A model of one probe has the same band for any name."""
        return self.bands.get(self.probes[0] if len(self.probes) == 1 else probe)

    def predict(
        self,
        batch: PitBatch,
        unchecked: bool = False,
        age_h: float | None = None,
        curves: Curves | None = None,
    ) -> Result:
        return self.forecast(batch, unchecked, age_h, curves).result

    def forecast(
        self,
        batch: PitBatch,
        unchecked: bool = False,
        age_h: float | None = None,
        curves: Curves | None = None,
    ) -> Forecast:
        """The answer of the latest stage that the readings reach.

        With `age_h`, a curve that has stopped is not taken for current. `curves` saves cleaning the
        batch's probes again.
        """
        names = match_probes(self.probes, list(batch.probes))
        if not names:
            return self._silence(
                f"the model knows the probes {', '.join(self.probes)}, and the batch has none of them"
            )
        probes = {ours: batch.probes[theirs] for ours, theirs in names.items()}
        whole = {
            ours: curves.get(theirs) if curves else clean(probes[ours]) for ours, theirs in names.items()
        }
        age_h = _apparent_age_h(probes, whole) if age_h is None else age_h
        due = [stage for stage in self.stages if stage.window.first_h <= age_h]
        if not due:
            return self._silence(
                f"the first forecast comes on day {self.stages[0].window.first_h / DAY_H:.0f}"
            )
        allowed_h = RECENT_AT_END_H if due[-1].window.final else DAY_H
        if min(age_h, self.stages[-1].window.last_h) - reach_h(whole) > allowed_h:
            return self._silence(f"there is no usable reading after day {reach_h(whole) / DAY_H:.1f}")

        doubts = []
        if len(batch.probes) != len(self.probes):
            stand_ins = ((ours or "the probe", theirs or "the probe") for ours, theirs in names.items())
            doubts = [f"{theirs} stands in for {ours}" for ours, theirs in stand_ins if ours != theirs]
        for stage in reversed(due):
            window = stage.window
            if seen := window.curves(probes, whole):
                result = self.score(stage, batch_values(batch) | curve_inputs(seen), unchecked, doubts)
                day = (reach_h(seen) if window.final else window.last_h) / DAY_H
                return Forecast(
                    result, round(day, 1), window.final, stage.beats_guessing and self._is_poor(result)
                )
            doubts.append(f"too many readings are missing for day {window.first_h / DAY_H:.0f}")
        return self._silence("too many readings are missing")

    def score(
        self,
        stage: Stage,
        values: Mapping[str, float],
        unchecked: bool = False,
        doubts: Sequence[str] = (),
    ) -> Result:
        """One stage's answer from named inputs. Any of `doubts`, or a missing input, makes it a fallback."""
        given = np.array([values.get(name, math.nan) for name in stage.inputs])
        with np.errstate(all="ignore"):
            row, errors = stage.imputer.complete(given)
            decisions, variance = stage.decide(row, errors)
            outside = stage.strangeness(row)
        reasons = list(doubts)
        if len(errors):
            reasons.append(f"answered without {', '.join(self._missing(stage, values))}")
        status: Status = "fallback" if reasons else "ok"
        if outside:
            status, reasons = "outside", [outside, *reasons]
        if not stage.beats_guessing:
            reasons.append("in training this stage was no better than guessing")
        reason = "; ".join(reasons)

        if (outside and not unchecked) or not np.isfinite(decisions + variance).all():
            return self.answer("outside", reason=reason)
        if stage.confidence:
            # The usual approximation to a logistic function averaged over a normal error.
            tempered = decisions / np.sqrt(1 + np.pi / 8 * stage.confidence.slope**2 * variance.mean())
            chosen, probability = stage.confidence.choose(tempered)
            return self.answer(
                status, self.card.classes[int(chosen)], confidence=float(probability), reason=reason
            )
        value, half = float(decisions[0]), math.hypot(stage.half_width, Z_90 * math.sqrt(variance[0]))
        return self.answer(status, value, interval=(value - half, value + half), reason=reason)

    def _missing(self, stage: Stage, values: Mapping[str, float]) -> list[str]:
        """The stage's absent inputs, with a probe that is wholly absent named once."""
        missing = [name for name in stage.inputs if math.isnan(values.get(name, math.nan))]
        for probe in self.probes:
            if input_name(probe, "days") not in values:
                missing = [f"the {probe} probe" if name.startswith(f"{probe}.") else name for name in missing]
        return list(dict.fromkeys(missing))

    def _is_poor(self, result: Result) -> bool:
        value = result.prediction
        if self.poor_below is None or value is None:
            return False
        return (self.card.classes.index(value) if isinstance(value, str) else value) < self.poor_below

    def _silence(self, reason: str) -> Forecast:
        return Forecast(self.answer("too_little_data", reason=reason))


def _apparent_age_h(probes: Mapping[str, Series], curves: Curves) -> float:
    """A few false readings at the end still count as age; a logger left running after removal does not."""
    logged_h = max(
        (float(series.time_h[-1]) + 1 for series in probes.values() if len(series.time_h)), default=0
    )
    return min(logged_h, reach_h(curves) + RECENT_H)


def batch_values(batch: PitBatch) -> dict[str, float]:
    """The numbers of a batch's row. A stage reads only those that are among its inputs."""
    return {
        name: value for name, value in (batch.outcomes | batch.charge).items() if not isinstance(value, str)
    }
