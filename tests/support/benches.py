"""A spectrometer station on a simulated instrument, and small models for it that train in milliseconds."""

import numpy as np

from fermsense import model_files
from fermsense.analysis.calibration import Confidence
from fermsense.analysis.machines import LinearMachine
from fermsense.analysis.model import Card
from fermsense.analysis.spectra.gate import Clouds, Gate, Yardstick
from fermsense.analysis.spectra.model import Member, SpectraModel
from fermsense.analysis.spectra.preprocessing import Recipe
from fermsense.simulator import spectra

AXIS = np.arange(930.0, 1671.0, 10.0)
_SNV = Recipe(scatter="snv")


def bench_tables(port, driver="nirscan", models=(), instrument="", station=""):
    return f"""
[[instrument]]
id = "nir"
driver = "{driver}"
port = "{port}"
{instrument}
[[spectrometer]]
id = "bench"
instrument = "nir"
models = {[str(each) for each in models]}
{station}
"""


def view_of(material):
    return lambda wavelengths: spectra.reflectance(material, wavelengths)


def _gate(x, groups):
    centres = np.array([x[group].mean(axis=0) for group in groups])
    offsets = np.vstack([x[group] - centre for group, centre in zip(groups, centres, strict=True)])
    _, singular, directions = np.linalg.svd(offsets, full_matrices=False)
    variances = singular**2 / len(x)
    clouds = Clouds(
        scale=np.ones(len(AXIS)),
        centres=centres,
        directions=directions[:8].T.copy(),
        variances=variances[:8],
        other_variance=float(variances[8:].mean()),
    )
    limit = 2 * np.sqrt(clouds.squared_distances(x).min(axis=1).max())
    yardstick = Yardstick(recipe=_SNV, clouds=clouds, weight=1.0)
    return Gate(yardsticks=[yardstick], limits=np.full(len(groups), limit))


def _save(path, card, materials, y, groups, rng, **parts):
    """Ridge regression on SNV, with a cloud for each group."""
    reflectances = [spectra.reflectance(spectra.repack(each, rng), AXIS, rng, 3e-4) for each in materials]
    values = -np.log10(reflectances)
    x = _SNV.apply(values)
    centred = x - x.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + 1e-3 * np.eye(len(AXIS)), centred.T @ (y - y.mean()))
    machine = LinearMachine(
        centre=x.mean(axis=0), scale=np.ones(len(AXIS)), weights=weights[:, None], bias=np.array([y.mean()])
    )
    model = SpectraModel(
        card=card,
        check_inputs=values[:2],
        axis=AXIS,
        x_unit="nm",
        y_unit="absorbance",
        members=[Member(recipe=_SNV, machine=machine)],
        gates=[_gate(x, groups)],
        **parts,
    )
    model_files.save(path, model)
    return path


def save_starch_model(path):
    rng, corn = np.random.default_rng(1), np.arange(200) < 100
    materials = [spectra.powder("corn" if each else "potato", rng) for each in corn]
    card = Card(target="kind", classes=("corn", "potato"), simulated=True)
    y = np.where(corn, 1.0, -1.0)
    return _save(path, card, materials, y, [corn, ~corn], rng, confidence=Confidence(slope=5.0))


def save_mash_model(path, target):
    rng = np.random.default_rng(2)
    charges = rng.uniform((50, 1, 15), (60, 2.5, 24), (200, 3))
    materials = [spectra.mash(*each, rng) for each in charges]
    y = charges[:, ("moisture", "acidity", "starch").index(target)]
    card = Card(target=target, unit="%", simulated=True)
    return _save(path, card, materials, y, [slice(None)], rng, half_width=1.0)
