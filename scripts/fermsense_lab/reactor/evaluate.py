"""Judges a soft sensor on runs with lab values, by exactly what `predict` says of them."""

import numpy as np

from fermsense.analysis.arrays import Floats, Ints
from fermsense.analysis.data import ReactorRun
from fermsense.analysis.reactor.model import ReactorModel
from fermsense.errors import InputError
from fermsense_lab.learning import scores
from fermsense_lab.reactor.charts import Course, draw_courses, quantity
from fermsense_lab.report import Report, Words

_LABELS: dict[str, Words] = {
    "lab_values": ("Lab values", "化验值个数"),
    "rmse": ("RMSE", "均方根误差"),
    "bias": ("Bias", "偏差"),
    "largest_relative_error": ("Largest relative error", "最大相对误差"),
    "coverage": ("Within the 90 % interval", "落在 90 % 区间内"),
    "answered": ("Answered", "给出估计"),
    "fallback": ("By a fallback", "由后备模型估计"),
}
_SHARES = ("largest_relative_error", "coverage", "answered", "fallback")


def evaluate(
    model: ReactorModel, runs: list[ReactorRun], language: str = "en"
) -> tuple[dict[str, float], Report]:
    """Each lab value is compared with the estimate that stood when its sample was taken."""
    courses, pairs = [], {}
    for run in runs:
        if len(run.lab.value) and len(rows := _rows_with_readings(model, run)):
            results = model.predict(run)
            table = np.array(
                [(r.prediction, r.low, r.high, r.status == "fallback") for r in results], np.float64
            )
            time_h, table = run.time_h[rows], table[rows]
            standing = (np.searchsorted(time_h, run.lab.time_h + 1e-9) - 1).clip(min=0)
            current = np.abs(time_h[standing] - run.lab.time_h) <= model.recipe.max_gap_h
            pairs[run.name] = np.c_[run.lab.value, np.where(current[:, None], table[standing], np.nan)]
            interval = table[:, 1], table[:, 2]
            courses.append(Course(run.name, run.lab.time_h, run.lab.value, time_h, table[:, 0], interval))
    everything = np.vstack([np.empty((0, 5)), *pairs.values()])
    answered = np.isfinite(everything[:, 1])
    if not answered.any():
        raise InputError(
            f"none of the {len(everything)} values of {model.card.target} has an estimate to compare with; "
            "`fermsense predict` says why"
        )

    overall, card = _scores(everything), model.card
    title = f"Evaluation of the soft sensor for {card.target}", f"{card.target} 软测量模型评估"
    report = Report(title, language, card.simulated)
    report.tiles(*((_LABELS[name], _shown(name, value)) for name, value in overall.items()))
    if any(run.lab.available_h is not None for run in runs):
        report.note(
            ("Lab values corrected the estimates once they were known.", "化验值在得出之后用于校正估计值。")
        )
    report.heading(("Each batch", "各批次"))
    draw_courses(report, courses, card, ("Estimates and lab values.", "估计值与化验值。"))
    by_batch = [(name, *map(_shown, _LABELS, _scores(each).values())) for name, each in pairs.items()]
    report.table((("Batch", "批次"), *_LABELS.values()), by_batch)
    report.predicted_against_actual(everything[answered, 0], everything[answered, 1], quantity(card))
    report.about(card)
    return overall, report


def _rows_with_readings(model: ReactorModel, run: ReactorRun) -> Ints:
    """A row that holds only a lab value is no moment at which the sensor was asked."""
    readings = [run.inputs.get(name, run.time_h) for name in model.recipe.inputs]
    return np.flatnonzero(np.isfinite(readings).any(axis=0))


def _scores(pairs: Floats) -> dict[str, float]:
    answered = np.isfinite(pairs[:, 1])
    if not answered.any():
        return dict.fromkeys(_LABELS, np.nan) | {"lab_values": len(pairs), "answered": 0.0}
    actual, estimates, low, high, fallback = pairs[answered].T
    return {
        "lab_values": len(pairs),
        "rmse": scores.rmse(actual, estimates),
        "bias": scores.bias(actual, estimates),
        "largest_relative_error": scores.largest_relative_error(actual, estimates),
        "coverage": scores.coverage(actual, low, high),
        "answered": float(answered.mean()),
        "fallback": float(fallback.mean()),
    }


def _shown(name: str, value: float) -> float | str:
    return f"{100 * value:.0f} %" if name in _SHARES and np.isfinite(value) else value
