"""Which inputs a soft sensor gets, and the features made of them, scaled to the process's own pace."""

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import ReactorRun
from fermsense.analysis.reactor.features import COUNTER_SUFFIX, Recipe, Term
from fermsense.errors import InputError

MAX_INPUTS = 100
# Means as (lag, span): in shares of a batch's length, or in beats of a continuous run.
_BATCH_MEANS = ((0, 1 / 32), (0, 1 / 8), (1 / 8, 1 / 4))
_CONTINUOUS_MEANS = ((0, 1), (1, 1), (2, 1), (3, 1), (4, 1), (5, 2), (7, 4))


def choose_inputs(runs: list[ReactorRun], wanted: tuple[str, ...]) -> tuple[list[str], dict[str, str]]:
    """The inputs to use, and why each other numeric column is left out."""
    columns = list(runs[0].inputs)
    if unknown := [name for name in wanted if name not in columns]:
        raise InputError(
            f"--inputs: {', '.join(unknown)} is not among the log's numeric columns ({', '.join(columns)})"
        )
    flaws = {name: _flaw(runs, name, bool(wanted)) for name in wanted or columns}
    left_out = {name: flaw for name, flaw in flaws.items() if flaw}
    names = [name for name in flaws if name not in left_out]
    if not names:
        raise InputError("the log has no numeric column that changes and is filled on most rows")
    if len(names) > MAX_INPUTS:
        raise InputError(f"the log has {len(names)} inputs; choose at most {MAX_INPUTS} with --inputs")
    return names, left_out


def _flaw(runs: list[ReactorRun], name: str, wanted: bool) -> str:
    values = np.concatenate([run.inputs[name] for run in runs])
    known = np.isfinite(values)
    logged = np.concatenate([np.isfinite(list(run.inputs.values())).any(axis=0) for run in runs])
    if known.sum() <= (0 if wanted else logged.sum() / 2):
        return "mostly empty"
    if np.ptp(values[known]) == 0:
        return "constant"
    if len(runs) == 1 and not wanted and not name.endswith(COUNTER_SUFFIX):
        is_clock = np.corrcoef(runs[0].time_h[known], values[known])[0, 1] > 0.99999
        return "only tells the time" if is_clock else ""
    return ""


def current_readings(runs: list[ReactorRun], names: list[str]) -> Recipe:
    """The paper's features: each input as it stands."""
    return _recipe(runs, [Term(name) for name in names])


def causal_features(runs: list[ReactorRun], names: list[str]) -> Recipe:
    """Each input now, its recent and lagged means and, in a batch, its running total."""
    continuous = len(runs) == 1
    unit_h = _beat_h(runs[0]) if continuous else float(np.median([run.time_h[-1] for run in runs]))
    means = _CONTINUOUS_MEANS if continuous else _BATCH_MEANS
    terms = []
    for name in names:
        terms += [] if name.endswith(COUNTER_SUFFIX) else [Term(name)]
        terms += [Term(name, lag * unit_h, span * unit_h) for lag, span in means]
        terms += [] if continuous else [Term(name, total=True)]
    return _recipe(runs, terms)


def intervals_h(times: list[Floats]) -> Floats:
    """The steps between distinct times within each series; one hour if there are none."""
    steps = np.concatenate([np.diff(each) for each in times])
    return steps[steps > 0] if steps.any() else np.ones(1)


def _recipe(runs: list[ReactorRun], terms: list[Term]) -> Recipe:
    usual_gap_h = float(np.quantile(intervals_h([run.time_h for run in runs]), 0.99))
    max_gap_h = max(1.0, 3 * usual_gap_h, max(term.lag_h + term.span_h for term in terms) / 8)
    return Recipe(terms=tuple(terms), continuous=len(runs) == 1, max_gap_h=max_gap_h)


def _beat_h(run: ReactorRun) -> float:
    """A quarter of the time in which the target loses half its likeness to itself."""
    values, shift = run.lab.value, 1
    while shift < len(values) // 2 and np.mean((values[shift:] - values[:-shift]) ** 2) < values.var():
        shift += 1 + shift // 10
    beat_h = min(shift * np.median(intervals_h([run.lab.time_h])) / 4, np.ptp(run.time_h) / 50)
    return float(max(beat_h, np.median(intervals_h([run.time_h]))))
