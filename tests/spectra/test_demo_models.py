"""Scoring on the device, with the shipped models and spectra on an NIRscan's axis."""

from dataclasses import replace

import numpy as np
import pytest

from fermsense.analysis.data import Spectra
from fermsense.model_files import load_any
from fermsense.simulator.spectra import mash, powder, reflectance, repack
from tests.support.nodes import DEMO_MODELS

NIRSCAN = np.linspace(901, 1700, 228)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="module")
def starch():
    return load_any(DEMO_MODELS / "starch-demo.npz")


def scanned(materials, rng):
    values = np.array([reflectance(repack(each, rng), NIRSCAN, rng) for each in materials])
    return Spectra([str(index) for index in range(len(values))], NIRSCAN, values, "nm", "reflectance")


@pytest.mark.parametrize("kind", ["potato", "corn"])
def test_starches_are_named_with_confidence(starch, rng, kind):
    results = starch.predict(scanned([powder(kind, rng) for _ in range(300)], rng))
    answered = [result for result in results if result.status == "ok"]
    assert len(answered) >= 0.97 * 300
    assert {result.prediction for result in answered} == {f"{kind} starch"}
    assert all(0.9 < result.confidence < 1 and result.simulated for result in answered)


@pytest.mark.parametrize("kind", ["cassava", "foreign"])
def test_other_powders_get_no_answer_but_the_classes_chosen_among(starch, rng, kind):
    for result in starch.predict(scanned([powder(kind, rng) for _ in range(50)], rng)):
        assert (result.status, result.prediction, result.confidence) == ("outside", None, None)
        assert "none of corn starch, potato starch" in result.reason


def test_unchecked_names_a_class_but_keeps_the_status(starch, rng):
    (result,) = starch.predict(scanned([powder("cassava", rng)], rng), unchecked=True)
    assert result.status == "outside"
    assert result.prediction in starch.card.classes
    assert f"from {result.prediction}, the likeliest" in result.reason


def test_spoilt_scans_get_no_answer_and_leave_the_others_alone(starch, rng):
    spectra = scanned([powder("corn", rng) for _ in range(5)], rng)
    spectra.values[0, 100], spectra.values[1, 100], spectra.values[2] = np.nan, -0.01, 1.0
    spectra.values[3] *= 1e300
    statuses = [result.status for result in starch.predict(spectra)]
    assert statuses == ["too_little_data", "too_little_data", "outside", "outside", "ok"]


@pytest.mark.parametrize(("name", "largest"), [("moisture", 1), ("acidity", 0.2), ("starch-content", 1)])
def test_a_charge_is_measured_within_its_interval(rng, name, largest):
    model = load_any(DEMO_MODELS / f"{name}-demo.npz")
    charge = {"moisture": 54.1, "acidity": 1.7, "starch": 20.5}
    spectra = scanned([*(mash(**charge, rng=rng) for _ in range(50)), powder("corn", rng)], rng)
    *results, dry = model.predict(spectra)
    assert np.mean([result.low < charge[model.card.target] < result.high for result in results]) >= 0.85
    assert model.half_width < largest
    assert dry.status == "outside"


def test_wavenumbers_give_the_same_answer(rng):
    model, spectra = load_any(DEMO_MODELS / "moisture-demo.npz"), scanned([mash(55, 2, 20, rng)], rng)
    turned = replace(spectra, axis=1e7 / NIRSCAN[::-1], values=spectra.values[:, ::-1], x_unit="cm-1")
    assert model.predict(turned)[0].prediction == pytest.approx(model.predict(spectra)[0].prediction)
