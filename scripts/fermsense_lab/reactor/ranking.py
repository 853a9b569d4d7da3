"""Consistent correlation degree: how closely an input's steps follow the target's.

The paper's formula is lost, so this is a reconstruction from its description.
"""

import numpy as np

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import ReactorRun
from fermsense.analysis.reactor.estimator import interpolate


def consistent_correlation(input_steps: Floats, target_steps: Floats) -> float:
    """From -1, always opposite, to 1, always alike. The units of either series do not matter.

    A step counts for or against by whether both move the same way, and counts more the closer their
    sizes are, each measured in its own series' mean step.
    """
    if not (input_steps.any() and target_steps.any()):
        return 0.0
    ours, theirs = (steps / np.abs(steps).mean() for steps in (input_steps, target_steps))
    return float(np.mean(np.sign(ours * theirs) / (1 + np.abs(np.abs(ours) - np.abs(theirs)))))


def rank_inputs(runs: list[ReactorRun], names: list[str]) -> dict[str, float]:
    """Each input's degree over the steps from one lab sample to the next, strongest first."""
    target_steps = np.concatenate([np.diff(run.lab.value) for run in runs])
    degrees = {}
    for name in names:
        sampled = (interpolate(run.lab.time_h, run.time_h, run.inputs[name], np.inf) for run in runs)
        steps = np.concatenate([np.diff(values) for values in sampled])
        known = np.isfinite(steps)
        degrees[name] = consistent_correlation(steps[known], target_steps[known])
    return dict(sorted(degrees.items(), key=lambda item: -abs(item[1])))
