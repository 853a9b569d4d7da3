"""Spectra: the gate, and transfer between instruments.

Good samples are the held-out ones of the same ten re-splits. Another material is every spectrum of every
other set whose range covers the model's. A left-out class is scored by a model trained on the other
classes, on three re-splits. The oregano model knows only oregano, and has the published split; its
look-alikes are other herbs and suspect samples, and many pass because it has no second class to learn a
sharp gate from. Transfer trains on the first tablet instrument's published training set, takes ten of those
tablets at random as standards, ten times over, and scores the published test set on the second.

Oregano was measured by Rodionova and Pomerantsev; the other sets are credited in the section `spectra`.
"""

from contextlib import suppress

import numpy as np

from benchmarks.figures import Figure
from benchmarks.spectra_sets import CLASSES, NUMBERS, SEEDS, accepted, load
from fermsense.errors import InputError
from fermsense_lab.learning.scores import rmse
from fermsense_lab.spectra.transfer import standards_of, transfer

STANDARDS = 10


def share(what, outcomes, least=None):
    value = 100 * float(np.mean(outcomes))
    return Figure(
        what, value, "%", target=f"≥ {least}" if least else "", met=value >= least if least else None
    )


def good_and_foreign(sets, others):
    good, foreign = [], []
    for name, data in sets.items():
        passed = []
        for seed in SEEDS:
            test = data.resplit(seed)
            model = data.model(~test)
            passed.extend(accepted(model, data.spectra(test)))
            for other in others.keys() - {name}:
                with suppress(InputError):  # its range does not cover the model's
                    foreign.extend(accepted(model, others[other].spectra()))
        good.append(np.mean(passed))
        yield share(f"Good samples accepted, {name}", passed, 95)
    yield share("**Good samples accepted, mean of the sets**", good, 95)
    what = f"**Spectra of another material accepted**, of {len(foreign):,}"
    yield Figure(what, int(sum(foreign)), target="none", met=not any(foreign))


def left_out_classes(sets):
    means = []
    for name, _ in CLASSES:
        data = sets[name]
        refused = [
            1 - accepted(data.model(~data.resplit(seed) & ~rows), data.spectra(rows)).mean()
            for rows in data.target == np.unique(data.target)[:, None]
            for seed in SEEDS[:3]
        ]
        means.append(np.mean(refused))
        yield share(f"Left-out class refused, {name}", refused)
    yield share("**Left-out class refused, mean of the sets**", means, 60)


def oregano(data):
    model = data.model(~data.published_test)
    for label, what in (("oregano", "genuine"), ("not_oregano", "other herbs"), ("suspect", "suspect")):
        rows = data.published_test & (data.target == label)
        yield share(f"Oregano model accepts: {what}, of {rows.sum()}", accepted(model, data.spectra(rows)))


def second_instrument(first, second):
    test = first.published_test
    model = first.model(~test)

    def error(model, instrument):
        return rmse(first.target[test], instrument.predictions(model, test))

    before = error(model, second)
    yield Figure("Tablets, RMSEP on the first instrument", error(model, first))
    yield share(
        "Tablets accepted on the second instrument, not transferred", accepted(model, second.spectra(test))
    )
    for how, paired in (("scans on both instruments", True), ("lab values alone", False)):
        models = []
        for seed in SEEDS:
            rows = np.random.default_rng(seed).choice(np.flatnonzero(~test), STANDARDS, replace=False)
            standards = standards_of(
                model, second.spectra(rows), first.spectra(rows) if paired else None, print
            )
            models.append(transfer(model, standards).model)
        after = float(np.mean([error(each, second) for each in models]))
        yield Figure(
            f"Tablets, RMSEP on the second after transfer from {how}", after, "", before, "not transferred"
        )
        yield share(
            f"Tablets accepted after transfer from {how}",
            [accepted(each, second.spectra(test)) for each in models],
        )


def measure():
    sets = {name: load(name, target) for name, target in dict(NUMBERS + CLASSES).items()}
    herbs = load("oregano_oneclass", "label")
    yield from good_and_foreign(sets, sets | {"oregano": herbs})
    yield from left_out_classes(sets)
    yield from oregano(herbs)
    yield from second_instrument(sets["idrc_tablets_1"], load("idrc_tablets_2", "assay"))
