from dataclasses import replace

import numpy as np
import pytest

from fermsense.analysis.calibration import winners
from fermsense.errors import InputError
from fermsense_lab.learning.scores import rmse
from fermsense_lab.spectra import fitting, recipes, search
from fermsense_lab.spectra.examples import examples_of, prepared
from fermsense_lab.spectra.importance import importance
from fermsense_lab.spectra.learners import Lssvm, Pls, Svm
from fermsense_lab.spectra.simulate import AXIS, mashes, starches

KINDS = ["potato", "corn", "cassava"]
SETTINGS = fitting.Settings()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def moisture(rng, samples=40, repacks=1):
    return examples_of(mashes(samples, repacks, rng), "moisture", pytest.fail)


def kinds(rng, samples=30, repacks=1, names=KINDS):
    return examples_of(starches(names, samples, repacks, rng), "kind", pytest.fail)


def test_folds_keep_replicates_together_and_share_out_the_classes(rng):
    examples = kinds(rng, 15, 3)
    folds = examples.folds(5, rng)
    assert (np.sum(folds, axis=0) == 1).all()
    for fold in folds:
        assert not set(examples.groups[fold]) & set(examples.groups[~fold])
        assert list(examples.take(fold).samples_per_class()) == [1, 1, 1]


def test_thinning_prefers_new_samples_and_rare_classes(rng):
    examples = kinds(rng, 40, 3, ["corn"] * 9 + ["potato"])
    assert examples.thinned(40, rng).sample_count == 40
    assert list(examples.thinned(20, rng).samples_per_class()) == [16, 4]


def test_one_spectrum_under_two_names_is_one_sample(rng):
    spectra = mashes(12, 1, rng)
    spectra.values[5] = spectra.values[2]
    assert examples_of(spectra, "moisture", pytest.fail).sample_count == 11


def test_replicates_cannot_make_noise_look_predictable(rng):
    examples = moisture(rng, 12, 3)
    fingerprints = rng.normal(0, 0.01, (12, len(AXIS))).repeat(3, axis=0)
    examples = replace(examples, values=examples.values + fingerprints, y=rng.normal(size=12).repeat(3))
    assert fitting.train(examples, SETTINGS).model.card.scores["r_squared"] < 0.3


@pytest.mark.parametrize("make", [moisture, kinds, lambda rng: kinds(rng, names=KINDS[:2])])
@pytest.mark.parametrize("family", ["lssvm", "lssvm linear", "pls", *search.SVM_GAMMAS])
def test_every_learner_predicts_both_held_out_and_as_an_exported_member(rng, make, family):
    examples, new = make(rng), make(rng)
    recipe, folds = recipes.finest(len(AXIS), "msc"), examples.folds(5, rng)
    if family == "pls":
        trial = Pls.tune(recipe, examples, folds)
    elif family in search.SVM_GAMMAS:
        trial = Svm(recipe, family, 30, search.SVM_GAMMAS[family]).trial(examples, folds)
    else:
        trial = Lssvm(recipe, gamma=0.02 * (family == "lssvm")).trial(examples)
    for decisions, truth in (
        (trial.decisions, examples),
        (trial.member(examples, 1).decide(new.values), new),
    ):
        if examples.classes:
            assert np.mean(winners(decisions) == truth.labels) > 0.9
        else:
            assert rmse(truth.y, decisions[:, 0]) < truth.y.std() / 3


def test_outliers_are_named_and_do_not_wreck_the_model(rng):
    examples, new = moisture(rng, 50), moisture(rng, 100)
    true = examples.y[[3, 9]]
    examples.y[3] *= 10
    examples.y[9] += 5
    examples.values[20] *= 100
    outliers, rest = fitting.screen(examples, SETTINGS)
    assert [each.row for each in outliers] == [3, 9, 20]
    assert [each.expected for each in outliers[1:]] == [pytest.approx(true[1], abs=1), None]
    assert rmse(new.y, fitting.fit(rest, SETTINGS)[0].judge(new.values).decisions[:, 0]) < 0.5


def test_a_wrong_label_is_named_with_the_right_one(rng):
    examples = kinds(rng)
    right, examples.y[0] = examples.y[0], examples.y[1]
    assert [(each.row, each.expected) for each in fitting.screen(examples, SETTINGS)[0]] == [(0, right)]


def test_clean_data_has_no_outliers(rng):
    assert [fitting.screen(make(rng), SETTINGS)[0] for make in (moisture, kinds)] == [[], []]


def test_intervals_and_the_gate_hold_on_new_samples(rng):
    model = fitting.train(moisture(rng, 60), SETTINGS).model
    new = moisture(rng, 400)
    verdicts = model.judge(new.values)
    assert 0.85 < np.mean(abs(verdicts.decisions[:, 0] - new.y) <= model.half_width) < 0.995
    assert np.mean(verdicts.strangeness <= 1) >= 0.95


def test_a_left_out_look_alike_is_measured(rng):
    examples = kinds(rng, 32, names=[*KINDS, "corn"])
    twins = replace(
        examples, classes=(*examples.classes, "twin"), y=np.where(np.arange(32) % 4 == 3, 3, examples.y)
    )
    cassava, twin = (fitting.stranger(twins, label, SETTINGS) for label in (0, 3))
    assert cassava.refused == 1
    assert twin.refused < 0.5
    assert twin.taken_for == "corn starch"


def test_a_large_set_is_spread_over_members_of_bounded_size(rng, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_ROWS", 30)
    monkeypatch.setattr(search, "MEMBER_ROWS", 50)
    examples, new = moisture(rng, 200), moisture(rng)
    model, choice = fitting.fit(examples, SETTINGS)
    assert len(choice.examples) == 30
    assert max(len(getattr(member.machine, "vectors", [])) for member in model.members) == 50
    assert rmse(new.y, model.judge(new.values).decisions[:, 0]) < 0.5


def test_the_band_that_carries_the_target_matters_most(rng):
    examples = moisture(rng)
    y = rng.normal(size=len(examples))
    values = examples.values + 0.01 * np.outer(y, np.exp(-(((AXIS - 1300) / 10) ** 2)))
    model, _ = fitting.fit(replace(examples, values=values, y=y), SETTINGS)
    bands, weights = importance(model, values, rng)
    assert bands[weights.argmax()] == pytest.approx(1300, abs=25)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1.0] * 12, "nothing to learn"),
        ([1.0, 2.0] + [None] * 10, "needs 8 different samples with a value for t, and has 2"),
        ([*map(str, range(11)), "n.d."], "holds numbers, but also n.d."),
        (["corn", "Corn", "potato"] * 4, "spells one class in several ways: Corn, corn"),
    ],
)
def test_a_target_that_cannot_be_learnt_is_explained(rng, cells, message):
    with pytest.raises(InputError, match=message):
        examples_of(replace(mashes(12, 1, rng), columns={"t": cells}), "t", lambda _: None)


def test_incomplete_spectra_and_rare_classes_are_left_out_with_a_warning(rng):
    spectra, warnings = starches(["corn", "potato"] * 10 + ["cassava"], 21, 1, rng), []
    spectra.values[4, 50] = spectra.values[:, 0] = np.nan
    examples = examples_of(prepared(spectra, (), warnings.append), "kind", warnings.append)
    assert examples.values.shape == (19, len(AXIS) - 1)
    assert [examples.classes[label] for label in examples.labels[:2]] == ["corn starch", "potato starch"]
    assert "S005" in warnings[1]
    assert "cassava starch" in warnings[2]
