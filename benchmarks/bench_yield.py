"""Pit yield and advice.

Everything here is simulated: no labelled pit data is public. Three sites that were not used in development
each give 200 batches to train on and 400 new ones to test on, with faulty probes. Grades are the thirds of
the training yields, given to training as text, with no numbers behind them. The baseline is the paper's M3,
trained on the same batches with standardised inputs. The ceiling is the simulator's own yield before
weighing and distilling add their noise. Batches that a model calls `outside` are scored too. An interval
calibrated on 200 batches and tested on 400 covers 90 % give or take 2.6 points by chance alone, so about one
site in twelve will fall outside the target.

The ceiling stays out of reach because 200 grades say much less than 200 yields, and because it knows the
charge and the daqu exactly. Chance moves each site's share of wrong grades by about two points, so another
site may miss half of M3's.

For advice, the simulator ferments the proposed charge and the usual one with the same luck, 100 times in each
of four seasons. Training time covers cleaning, every stage and all validation, but not files or the report.
"""

from dataclasses import replace

import numpy as np

from benchmarks.figures import Figure, cpu_seconds
from fermsense.analysis import model_file
from fermsense.analysis.pit.cleaning import clean
from fermsense.files.pits import PitRecords
from fermsense.simulator.pit import Site, draw_conditions, simulate
from fermsense.simulator.pit_process import ferment
from fermsense_lab.learning.scores import accuracy, coverage, rmse
from fermsense_lab.pit.advice import Adviser
from fermsense_lab.pit.training import train

SITES = (8001, 8002, 8003)
GRADES = np.array(["low", "medium", "high"])
SEASONS = (20, 110, 200, 290)


def with_outcomes(batches, name, values):
    return PitRecords(
        [replace(batch, outcomes={name: value}) for batch, value in zip(batches, values, strict=True)], []
    )


def yields_of(batches):
    return np.array([batch.outcomes["yield"] for batch in batches])


def grades_of(yields, training_yields):
    return GRADES[np.searchsorted(np.quantile(training_yields, [1 / 3, 2 / 3]), yields)].tolist()


def simulated_gain(site, adviser, day, seed):
    """(what following the advice gains in the simulator, what the advice expected)."""
    days = np.full(100, float(day))
    advice = adviser.advise(float(site.ground(days)[0]), {}, {})
    luck = draw_conditions(site, ["usual"] * len(days), days, np.random.default_rng(seed))
    before, after = (
        ferment(site, replace(luck, **{name: np.full(len(days), value) for name, value in charge.items()}))[
            1
        ].mean()
        for charge in (advice.current, advice.proposed)
    )
    return after - before, advice.gain


def interval_scores(actual, results):
    """(RMSE, coverage in per cent), without the odd batch whose probe left too little data."""
    predicted, low, high = np.array([(each.prediction, each.low, each.high) for each in results], float).T
    kept = ~np.isnan(predicted)
    return rmse(actual[kept], predicted[kept]), 100 * coverage(actual[kept], low[kept], high[kept])


def measure_site(seed):
    site = Site.random(seed)
    known = [each.batch for each in simulate(200, seed, site)]
    fresh = simulate(400, seed + 500, site)
    new = [each.batch for each in fresh]
    curves = [{probe: clean(series) for probe, series in batch.probes.items()} for batch in new]
    past, actual, best = yields_of(known), yields_of(new), [each.expected_yield for each in fresh]

    def answers(model, batches=new, age_h=None):
        return [model.predict(batch, True, age_h, each) for batch, each in zip(batches, curves, strict=True)]

    def wrong(predicted):
        return 100 * (1 - accuracy(grades_of(actual, past), predicted))

    graded, numeric = with_outcomes(known, "grade", grades_of(past, past)), PitRecords(known, [])
    grade_seconds, findings = cpu_seconds(train, graded, "grade")
    results = answers(findings.model)
    found = {
        "wrong": wrong([each.prediction for each in results]),
        "doubt": 100 * (1 - np.mean([each.confidence for each in results])),
        "wrong M3": wrong(
            [each.prediction for each in answers(train(graded, "grade", method="paper").model)]
        ),
        "wrong ceiling": wrong(grades_of(best, past)),
        "rmse M3": interval_scores(actual, answers(train(numeric, "yield", method="paper").model))[0],
        "rmse ceiling": rmse(actual, best),
    }
    seconds, findings = cpu_seconds(train, numeric, "yield")
    model, results = findings.model, answers(findings.model)
    found |= {
        "seconds": max(seconds, grade_seconds),
        "outside": 100 * np.mean([each.status == "outside" for each in results]),
    }
    found["rmse"], found["coverage"] = interval_scores(actual, results)
    found["rmse day 10"], found["coverage day 10"] = interval_scores(actual, answers(model, age_h=240))
    lacking = [
        replace(batch, probes={"top": batch.probes["top"]}, charge={"acidity": batch.charge["acidity"]})
        for batch in new
    ]
    found["rmse fallback"], found["coverage fallback"] = interval_scores(actual, answers(model, lacking))

    adviser = Adviser(model.past)
    found["gain"], found["expected gain"] = np.mean(
        [simulated_gain(site, adviser, day, seed) for day in SEASONS], axis=0
    )
    shuffled = train(
        with_outcomes(known, "yield", np.random.default_rng(seed).permutation(past).tolist()), "yield"
    )
    found["shuffled"] = not shuffled.headline.beats_guessing and bool(
        Adviser(shuffled.model.past).advise(site.ground_mean, {}, {}).reason
    )
    return found


def measure():
    sites = [measure_site(seed) for seed in SITES]
    for number, site in enumerate(sites, 1):
        met = site["wrong"] <= max(site["wrong M3"] / 2, site["wrong ceiling"] + 3)
        yield Figure(
            f"Wrong grades, simulated site {number}",
            site["wrong"],
            "%",
            site["wrong M3"],
            "M3",
            "half, or the ceiling + 3",
            met,
        )
    mean = {name: float(np.mean([site[name] for site in sites])) for name in sites[0]}
    halved = mean["wrong"] <= mean["wrong M3"] / 2
    yield Figure(
        "Wrong grades, simulated, all sites", mean["wrong"], "%", mean["wrong M3"], "M3", "half", halved
    )
    yield Figure(
        "Wrong grades against the ceiling, simulated", mean["wrong"], "%", mean["wrong ceiling"], "ceiling"
    )
    yield Figure(
        "Wrong grades that the confidence foretold, simulated", mean["doubt"], "%", mean["wrong"], "found"
    )
    yield Figure(
        "Yield RMSE, simulated",
        mean["rmse"],
        "points",
        mean["rmse M3"],
        "M3",
        "half",
        mean["rmse"] <= mean["rmse M3"] / 2,
    )
    yield Figure(
        "Yield RMSE against the ceiling, simulated", mean["rmse"], "points", mean["rmse ceiling"], "ceiling"
    )
    yield Figure(
        "Yield RMSE on day 10, simulated", mean["rmse day 10"], "points", mean["rmse M3"], "M3 on day 60"
    )
    yield Figure(
        "Yield RMSE from the top probe and acidity alone, simulated", mean["rmse fallback"], "points"
    )
    covers = [(f"site {number}", site["coverage"]) for number, site in enumerate(sites, 1)]
    for where, share in [
        *covers,
        ("day 10", mean["coverage day 10"]),
        ("top probe and acidity alone", mean["coverage fallback"]),
    ]:
        yield Figure(
            f"90 % intervals that held, simulated, {where}",
            share,
            "%",
            target="85-95 %",
            met=85 <= share <= 95,
        )
    yield Figure("New batches called `outside`, simulated", mean["outside"], "%")
    raised = all(site["gain"] > 0 for site in sites)
    yield Figure(
        "Yield gained by following advice, simulated",
        mean["gain"],
        "points",
        mean["expected gain"],
        "as advised",
        "a gain at each site",
        raised,
    )
    told = sum(site["shuffled"] for site in sites)
    yield Figure(
        "Shuffled yields reported as guessing and given no advice, simulated",
        told,
        f"of {len(sites)}",
        target="all",
        met=told == len(sites),
    )
    slowest = max(site["seconds"] for site in sites)
    yield Figure(
        "Training on 200 simulated batches, slowest", slowest, "CPU s", target="20 s", met=slowest < 20
    )

    seconds, findings = cpu_seconds(
        train, PitRecords([each.batch for each in simulate(2000, SITES[0])], []), "yield"
    )
    yield Figure("Training on 2,000 simulated batches", seconds, "CPU s", slowest, "200 batches")
    yield Figure("That model's file", len(model_file.encode(findings.model)) / 2**20, "MiB")
