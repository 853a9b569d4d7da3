"""An existing pit model on new batches, in the report that training writes."""

import numpy as np

from fermsense.analysis.pit.model import PitModel
from fermsense.errors import InputError
from fermsense.files.pits import PitRecords
from fermsense.result import Result
from fermsense_lab.learning import scores
from fermsense_lab.pit import validation
from fermsense_lab.pit.dataset import StageRows, gather, warn_of_omissions
from fermsense_lab.pit.findings import Findings, input_groups, score_rivals
from fermsense_lab.pit.report import write_report
from fermsense_lab.pit.targets import Target
from fermsense_lab.pit.validation import Scored, Trial
from fermsense_lab.progress import warn
from fermsense_lab.report import Report

SEED = 0


def evaluate(model: PitModel, records: PitRecords, language: str = "en") -> tuple[dict[str, float], Report]:
    findings = examine(model, records)
    for english, _ in findings.warnings():
        warn(english)
    report = write_report(findings, language, trained=False)
    report.about(model.card)
    return findings.figures(), report


def examine(model: PitModel, records: PitRecords) -> Findings:
    """Batches that the model calls `outside` are scored too, so that refusing cannot flatter it."""
    target = Target(model.card.target, model.card.classes, model.cuts, ordered=model.poor_below is not None)
    dataset = gather(records, target, model.probes)
    tables = dataset.stage_rows([stage.window for stage in model.stages])
    warn_of_omissions(dataset.skipped, dataset.remarks)
    reached = [(stage, rows) for stage, rows in zip(model.stages, tables, strict=True) if rows.values]
    if not reached:
        raise InputError(
            f"no batch has both a {target.name} and a curve that the model can answer for; "
            "give the outcomes with --batches"
        )

    by_stage = {}
    for stage, rows in reached:
        results = [model.score(stage, values, unchecked=True) for values in rows.values]
        by_stage[stage.window] = _scored(target, rows, results)
    headline = by_stage[stage.window]
    newest = slice(-max(1, round(validation.LATEST_SHARE * len(results))), None)
    trial = Trial(stage.machine, validation.complete(stage.imputer, rows.matrix(stage.inputs)), rows.outcomes)
    comparable = target.learnable(rows.outcomes)
    lows, highs = zip(*((result.low, result.high) for result in results), strict=True)
    return Findings(
        model=model,
        dataset=dataset,
        by_stage=by_stage,
        rivals=score_rivals(dataset, rows, validation.folds(target, rows.outcomes, validation.FOLDS, SEED))
        if comparable
        else {},
        latest=Scored(target, headline.actual[newest], headline.predicted[newest]),
        importance=validation.importance(target, [trial], input_groups(stage.inputs, model.charge), SEED),
        coverage=None if target.classes else scores.coverage(rows.outcomes, lows, highs),
        outside=sum(result.status == "outside" for result in results),
    )


def _scored(target: Target, rows: StageRows, results: list[Result]) -> Scored:
    answers = [result.prediction for result in results]
    predicted = [target.classes.index(each) if isinstance(each, str) else each for each in answers]
    return Scored(target, target.actual(rows.outcomes), np.array(predicted, float))
