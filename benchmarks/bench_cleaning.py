"""Cleaning pit curves.

Simulated 1,440-point curves from five sites that were not used in development, with spikes, sentinels,
frozen values, pulled-out probes, false end points and gaps. The error is the RMS distance from the true
curve, averaged over curves. The baseline is three free Gaussians by `scipy.optimize.curve_fit`; it is spared
the sentinels, starts near the usual shape, and may take 20,000 evaluations, since SciPy's default leaves one
curve in seven without a fit. Its slow fits set its mean time, so its median is given too. A reading counts as
false if a fault moved it by more than 1 °C; the row below that counts every altered reading, however
slightly, such as a value frozen on a plateau.

The heap is a self-heating pile of broiler litter, measured by Kamp and Feilberg, Aarhus University
(CC BY 4.0). Its nine deep and middle probes get simulated faults ten times over, and the cleaned curve is
compared with the original readings, less the two taken after removal. The heap's curves were looked at during
development. A fault that hides a day of the steepest rise leaves the largest errors.
"""

import warnings
from pathlib import Path

import numpy as np
from scipy.optimize import OptimizeWarning, curve_fit

from benchmarks.figures import Figure, cpu_seconds
from fermsense import model_files
from fermsense.analysis.data import Series
from fermsense.analysis.pit.cleaning import clean
from fermsense.analysis.pit.features import features_of
from fermsense.analysis.pit.model import PitModel
from fermsense.analysis.pit.screening import possible
from fermsense.files.pits import read_pit_batches
from fermsense.simulator.pit import PROBES, Site, simulate
from fermsense.simulator.pit_faults import add_faults
from fermsense_lab.learning.scores import rmse

ROOT = Path(__file__).resolve().parents[1]
HEAP = ROOT.parent / "shared/data/temperature/litter_heap.csv"
SITES = range(7001, 7006)
FALSE_C = 1.0
BASELINE = "three Gaussians"


def three_gaussians(days, *terms):
    return sum(
        height * np.exp(-(((days - centre) / width) ** 2))
        for height, centre, width in np.reshape(terms, (3, 3))
    )


def baseline(series, hours):
    """The fitted curve at `hours`, or None if the fit does not converge."""
    usable = possible(series.temperature) & (series.temperature != 0)
    days, values = series.time_h[usable] / 24, series.temperature[usable]
    level = np.median(values)
    start = [level / 3, 14, 8, level / 2, 25, 20, level * 0.8, 50, 60]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OptimizeWarning)
        try:
            return three_gaussians(
                hours / 24, *curve_fit(three_gaussians, days, values, start, maxfev=20_000)[0]
            )
        except RuntimeError:
            return None


def faulty_curves(sites, batches):
    """(readings, true curve, which readings were altered)."""
    return [
        (each.batch.probes[probe], each.truth[probe], each.false[probe])
        for site in sites
        for each in simulate(batches, site, Site.random(site))
        for probe in PROBES
    ]


def detection(curves, cleaned):
    """The shares flagged: of false readings, of all altered ones, and of true ones."""
    flagged = np.concatenate([each.outlier for each in cleaned])
    altered = np.concatenate([false for _, _, false in curves])
    moved = np.concatenate(
        [read.temperature - true.temperature[read.time_h.astype(int)] for read, true, _ in curves]
    )
    return (
        flagged[altered & (np.abs(moved) > FALSE_C)].mean(),
        flagged[altered].mean(),
        flagged[~altered].mean(),
    )


def heap_errors(path, rounds, seed):
    rng = np.random.default_rng(seed)
    errors = []
    for batch in read_pit_batches(path).batches:
        if not batch.name.endswith("3"):
            read = batch.probes[""]
            in_heap = np.diff(read.temperature, prepend=0) > -5
            true = Series(read.time_h[in_heap], read.temperature[in_heap])
            air = 15 + 3 * np.sin(2 * np.pi * true.time_h / 24)
            faulty = (add_faults(true, air, rng)[0] for _ in range(rounds))
            errors += [rmse(true.temperature, clean(each).at(true.time_h)) for each in faulty]
    return errors


def hourly_round(model, batches):
    """What the daemon does for each pit every hour."""
    for batch in batches:
        curves = {probe: clean(series) for probe, series in batch.probes.items()}
        for probe, curve in curves.items():
            features_of(curve)
            model.band(probe).departures(curve)
        model.forecast(batch, curves=curves)


def measure():
    curves = faulty_curves(SITES, 10)
    seconds, cleaned = cpu_seconds(lambda: [clean(read) for read, _, _ in curves])
    fits = [(*cpu_seconds(baseline, read, true.time_h), true) for read, true, _ in curves]
    times = 1000 * np.array([each[0] for each in fits])
    fits = [each for each in fits if each[1] is not None]

    ours = np.mean(
        [
            rmse(true.temperature, each.at(true.time_h))
            for each, (_, true, _) in zip(cleaned, curves, strict=True)
        ]
    )
    theirs = np.mean([rmse(true.temperature, fit) for _, fit, true in fits])
    yield Figure("Error, simulated", ours, "°C", theirs, BASELINE, "a tenth", ours <= theirs / 10)
    ours, theirs = 1000 * seconds / len(curves), times.mean()
    yield Figure("CPU time for a curve", ours, "ms", theirs, BASELINE, "a thirtieth", ours <= theirs / 30)
    yield Figure("The same, against the baseline's median curve", ours, "ms", np.median(times), BASELINE)
    yield Figure(
        "Curves with no fit, simulated",
        sum(each is None for each in cleaned),
        f"of {len(curves)}",
        len(curves) - len(fits),
        BASELINE,
    )

    curves = faulty_curves(SITES, 60)
    found, altered, true = 100 * np.array(detection(curves, [clean(read) for read, _, _ in curves]))
    yield Figure("False readings found, simulated", found, "%", target="99 %", met=found >= 99)
    yield Figure("Altered readings found, simulated", altered, "%")
    yield Figure("True readings flagged, simulated", true, "%", target="under 0.5 %", met=true < 0.5)

    if HEAP.exists():
        errors = heap_errors(HEAP, 10, SITES[0])
        yield Figure("Heap with simulated faults, median curve", np.median(errors), "°C")
        yield Figure(
            f"Heap with simulated faults, worst of {len(errors)} curves",
            max(errors),
            "°C",
            target="0.5 °C",
            met=max(errors) <= 0.5,
        )

    model = model_files.load(ROOT / "models/pit-demo.npz", PitModel)
    seconds, _ = cpu_seconds(hourly_round, model, [each.batch for each in simulate(100, SITES[0])])
    yield Figure(
        "Features, forecast and band for 100 pits of 3 probes on day 60",
        seconds,
        "CPU s",
        target="1 s",
        met=seconds < 1,
    )
