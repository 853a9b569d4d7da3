"""From a distillery's records to a `PitModel`, and what is known of its worth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from msgspec import structs

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import CHARGE
from fermsense.analysis.model import Card
from fermsense.analysis.novelty import Gate
from fermsense.analysis.pit.band import Band
from fermsense.analysis.pit.inputs import main_probe
from fermsense.analysis.pit.model import PastCharges, PitModel, Stage
from fermsense.errors import InputError
from fermsense.files.pits import PitRecords
from fermsense_lab import progress
from fermsense_lab.learning.calibration import fit_confidence, half_width
from fermsense_lab.learning.novelty import fit_gate
from fermsense_lab.pit import paper, validation
from fermsense_lab.pit.dataset import Dataset, StageRows, gather, set_slips_aside, warn_of_omissions
from fermsense_lab.pit.findings import Findings, input_groups, score_rivals
from fermsense_lab.pit.search import Fitted, search
from fermsense_lab.pit.selection import filled, select, steady
from fermsense_lab.pit.targets import Target, define_target
from fermsense_lab.pit.validation import Method, Split, Trial

FEWEST_BATCHES = 10
# Folds that train on nearly all batches keep the final stage's interval from being too wide.
FINAL_FOLDS = 10
CHECK_ROWS = 8
# How far an input may pass its training range, in standard deviations.
WIDEST_MARGIN = 2.0
BAND_STEP_H = 12
BAND_QUANTILES = (0.025, 0.975)
# Probes disagree by this much, so a smaller departure means nothing.
BAND_MARGIN_C = 0.5
FEWEST_IN_BAND = 5


@dataclass(frozen=True)
class _Trained:
    stage: Stage
    name: str
    # The inputs, with their gaps filled.
    x: Floats
    splits: list[Split]
    trials: list[Trial]


def train(
    records: PitRecords,
    target_name: str,
    *,
    method: str = "default",
    grades: Sequence[str] = (),
    inputs: Sequence[str] = (),
    seed: int = 0,
) -> Findings:
    """The model is in the findings. `grades` and `inputs` are the command's options."""
    published = method == "paper"
    if published and inputs:
        raise InputError("--method paper has the paper's own inputs, so it cannot take --inputs")
    values = [batch.outcomes[target_name] for batch in records.batches if target_name in batch.outcomes]
    if len(values) < FEWEST_BATCHES:
        warn_of_omissions(records.skipped)
        raise _too_few(len(values), target_name)
    target = define_target(target_name, values, grades)
    selection = select(records.batches, target_name, inputs)
    dataset = gather(records, target, (main_probe(selection.probes),) if published else selection.probes)
    tables = _tables(dataset, published)

    learn = paper.published_svm if published else search
    plans = []
    for rows in tables:
        names = filled(rows, paper.m3_inputs(dataset.probes)) if published else selection.inputs(rows)
        folds = paper.FOLDS if published else FINAL_FOLDS if rows.window.final else validation.FOLDS
        if names:
            plans.append((rows, names, validation.folds(target, rows.outcomes, folds, seed)))
    if not names:
        raise InputError("--inputs: too few batches have a value for any of these")
    fits = sum(len(splits) + 1 for _, _, splits in plans)
    with progress.stage("Training, and scoring on held-out batches", fits) as advance:
        trained = [_train_stage(_counting(learn, advance), target, *plan) for plan in plans]
    columns = tuple(name for name in names if name in selection.columns)
    model = _assemble(dataset, trained, columns, records.simulated)
    findings = _judge(model, dataset, tables[-1], trained, learn, seed)
    model.card = structs.replace(model.card, scores=findings.figures())
    return findings


def _too_few(count: int, target_name: str) -> InputError:
    return InputError(
        f"too few batches: {count} have both a whole curve and a {target_name}, "
        f"and training needs at least {FEWEST_BATCHES}"
    )


def _tables(dataset: Dataset, final_only: bool) -> list[StageRows]:
    """The rows of each stage that has enough of them."""
    target = dataset.target
    set_slips_aside(dataset)
    windows = dataset.windows() if dataset.examples else []
    tables = dataset.stage_rows(windows[-1:] if final_only else windows)
    warn_of_omissions(dataset.skipped, dataset.remarks)
    count = len(tables[-1].values) if tables else 0
    if count < FEWEST_BATCHES:
        raise _too_few(count, target.name)
    if not target.learnable(tables[-1].outcomes):
        raise InputError(
            f"too few batches of some {target.name} have a whole curve"
            if target.classes
            else f"every batch has the same {target.name}, so there is nothing to learn"
        )
    return [rows for rows in tables if len(rows.values) >= FEWEST_BATCHES and target.learnable(rows.outcomes)]


def _counting(method: Method, advance: Callable[[], None]) -> Method:
    def counted(x: Floats, outcomes: Floats, target: Target) -> Fitted:
        fitted = method(x, outcomes, target)
        advance()
        return fitted

    return counted


def _train_stage(
    method: Method, target: Target, rows: StageRows, inputs: list[str], splits: list[Split]
) -> _Trained:
    given = rows.matrix(inputs)
    trials = list(validation.trials(method, given, rows.outcomes, target, splits))
    decisions = np.vstack([trial.decisions() for trial in trials])
    outcomes = np.concatenate([trial.outcomes for trial in trials])

    imputer = validation.fit_imputer(given)
    x = validation.complete(imputer, given)
    fitted = method(x, rows.outcomes, target)
    gated = steady(inputs)
    stage = Stage(
        window=rows.window,
        inputs=tuple(inputs),
        imputer=imputer,
        machine=fitted.machine,
        gate=_gate(x[:, gated]),
        gated=gated,
        half_width=0.0 if target.classes else half_width(outcomes - decisions[:, 0]),
        confidence=fit_confidence(decisions, target.labels(outcomes)) if target.classes else None,
        beats_guessing=validation.scored(target, trials).beats_guessing,
    )
    return _Trained(stage, fitted.name, x, splits, trials)


def _gate(x: Floats) -> Gate:
    """A few mishaps among the training batches must not open the gate to everything."""
    gate = fit_gate(x)
    widest = np.maximum(WIDEST_MARGIN * x.std(axis=0), gate.margin / 10)
    return structs.replace(gate, margin=np.minimum(gate.margin, widest))


def _assemble(
    dataset: Dataset, trained: list[_Trained], columns: tuple[str, ...], simulated: bool
) -> PitModel:
    target = dataset.target
    card = Card(
        target=target.name,
        unit=target.unit,
        classes=target.classes,
        inputs=(*columns, *(f"{probe} curve".strip() for probe in dataset.probes)),
        method=trained[-1].name,
        simulated=simulated,
    )
    return PitModel(
        card=card,
        check_inputs=np.hstack(
            [each.x[np.linspace(0, len(each.x) - 1, CHECK_ROWS).astype(int)] for each in trained]
        ),
        probes=dataset.probes,
        charge=columns,
        stages=tuple(each.stage for each in trained),
        bands=_bands(dataset, trained[-1].stage.window.last_h) if target.ordered else {},
        cuts=target.cuts,
        poor_below=target.poor_below(dataset.outcomes),
        past=_past(dataset) if target.ordered else None,
    )


def _bands(dataset: Dataset, last_h: float) -> dict[str, Band]:
    hours = np.arange(0.0, last_h, BAND_STEP_H)
    outcomes = dataset.outcomes
    # Good is the better half, but never the worst grade.
    is_good = (outcomes >= np.median(outcomes)) & (outcomes > outcomes.min())
    good = list(compress(dataset.examples, is_good))
    bands = {}
    for probe in dataset.probes:
        temperatures = np.full((len(good), len(hours)), np.nan)
        for row, example in zip(temperatures, good, strict=True):
            if curve := example.curves.get(probe):
                near = np.abs(hours - hours.clip(curve.time_h[0], curve.time_h[-1])) < BAND_STEP_H
                row[near] = curve.at(hours[near])
        known = np.isfinite(temperatures).sum(axis=0) >= FEWEST_IN_BAND
        if known.any():
            low, high = np.nanquantile(temperatures[:, known], BAND_QUANTILES, axis=0)
            bands[probe] = Band(hours[known], (low - BAND_MARGIN_C).round(2), (high + BAND_MARGIN_C).round(2))
    return bands


def _past(dataset: Dataset) -> PastCharges:
    batches = [example.batch for example in dataset.examples]
    return PastCharges(
        names=CHARGE,
        values=np.array([[batch.charge.get(name, np.nan) for name in CHARGE] for batch in batches]),
        start_day=np.array([np.nan if batch.start is None else batch.start / 86400 for batch in batches]),
        outcome=dataset.outcomes,
    )


def _judge(
    model: PitModel, dataset: Dataset, rows: StageRows, trained: list[_Trained], method: Method, seed: int
) -> Findings:
    target, final = dataset.target, trained[-1]
    with progress.stage("Comparing with the published methods, and scoring the latest batches"):
        given = rows.matrix(final.stage.inputs)
        newest = list(
            validation.trials(method, given, rows.outcomes, target, validation.latest(target, rows.outcomes))
        )
        return Findings(
            model=model,
            dataset=dataset,
            by_stage={each.stage.window: validation.scored(target, each.trials) for each in trained},
            rivals=score_rivals(dataset, rows, final.splits),
            latest=validation.scored(target, newest) if newest else None,
            importance=validation.importance(
                target, final.trials, input_groups(final.stage.inputs, model.charge), seed
            ),
        )
