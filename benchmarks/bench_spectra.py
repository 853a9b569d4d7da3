"""Spectra: errors and tuning time against grid searches.

One default for every set, over ten random re-splits by whole samples, at the published splits' sizes. Every
held-out spectrum counts, including outliers and those that the gate would refuse. The baselines are
scikit-learn's `GridSearchCV` with five grouped folds over twelve preprocessings: PLS with 1-20 components,
RBF SVR with 9 settings, and linear and RBF SVC with 17. The tablets have no SVR grid, which is slow there.
Our time covers outlier screening, the search, the final fit and the gates. It leaves out what `train` adds to
score the result, which repeats the search for five folds and for each left-out class. The defaults were
developed on other re-splits of these same sets. The grids take about 13 CPU minutes, and their results
and times are then kept under `build/`. Barley repeats some spectra, which flatters every contender.

Most wrong classes are tablet types, which are learnt from only 23 batches; that set decides the total.

Measured by: Liebmann, Friedl and Varmuza (mash); Kalivas (wheat); sensAIfood, CRA-W (barley); Chaix, Bendoula
and Zgouz (sugarcane); Osborne et al. (biscuit dough); Tecator AB, on an Infratec Food and Feed Analyzer
(meat); the IDRC 2002 shootout (tablets); Indahl et al. (mayonnaise); Roger et al. (grapes); NIRPY Research
(milk powder); the University of Copenhagen (tablet types).
"""

from collections import defaultdict
from statistics import geometric_mean

import numpy as np

from benchmarks import spectra_grids
from benchmarks.figures import Figure, cpu_seconds
from benchmarks.spectra_sets import CLASSES, NUMBERS, SEEDS, load
from fermsense_lab.learning.scores import rmse


def contest(data, grids, loss):
    """Each contender's mean loss and mean CPU seconds over the re-splits."""
    losses, seconds = defaultdict(list), defaultdict(list)
    for seed in SEEDS:
        test = data.resplit(seed)
        runs = {grid: spectra_grids.run(grid, data.values, data.target, data.samples, test) for grid in grids}
        spent, model = cpu_seconds(data.model, ~test)
        runs["ours"] = spent, data.predictions(model, test)
        for name, (spent, predicted) in runs.items():
            losses[name].append(loss(data.target[test], predicted))
            seconds[name].append(spent)
    return [{name: float(np.mean(each)) for name, each in found.items()} for found in (losses, seconds)]


def against(grid, what, found, unit="", most=None):
    """Ours beside a grid's, with the largest ratio that meets the target."""
    target, met = (f"ratio ≤ {most}", found["ours"] <= most * found[grid]) if most else ("", None)
    return Figure(what, found["ours"], unit, found[grid], f"{grid} grid", target, met)


def pooled(grid, results, combine):
    entered = [each for each in results if grid in each]
    return {name: combine([each[name] for each in entered]) for name in ("ours", grid)}


def wrong_classes(actual, predicted):
    return len(SEEDS) * (actual != predicted).sum()


def measure():
    errors, mistakes, times = [], [], []
    for name, target in NUMBERS:
        grids = ["PLS"] if name == "idrc_tablets_1" else ["PLS", "SVR"]
        error, seconds = contest(load(name, target), grids, rmse)
        errors.append(error)
        times.append(seconds)
        for grid in grids:
            yield against(grid, f"RMSEP, {name} {target}", error, most=1.1 if grid == "PLS" else None)
    for grid, most in (("PLS", 0.8), ("SVR", 1)):
        yield against(grid, "**RMSEP, geometric mean**", pooled(grid, errors, geometric_mean), most=most)
    for name, target in CLASSES:
        wrong, seconds = contest(load(name, target), ["SVC"], wrong_classes)
        mistakes.append(wrong)
        times.append(seconds)
        yield against("SVC", f"Wrong classes in all re-splits, {name}", wrong)
    total = pooled("SVC", mistakes, sum)
    yield against("SVC", "**Wrong classes in total**", total, most=1)
    yield against("SVC", "Wrong classes in total, against the aim of half", total, most=0.5)
    for grid in spectra_grids.GRIDS:
        yield against(grid, "CPU time to tune, mean of the sets", pooled(grid, times, np.mean), "s", most=0.2)
