"""The published pipeline of Chen and Zhang: an RBF SVM with C = 2 and σ = 1, on three sets of inputs."""

import numpy as np
from sklearn.svm import SVC, SVR

from fermsense.analysis.arrays import Floats
from fermsense.analysis.data import CHARGE
from fermsense.analysis.pit.inputs import MAGNITUDES, input_name, main_probe
from fermsense_lab.learning.export import standardisation, to_machine
from fermsense_lab.pit.dataset import Dataset, StageRows
from fermsense_lab.pit.search import Fitted
from fermsense_lab.pit.targets import Target

COST, SIGMA = 2.0, 1.0
# The paper holds out half of the batches; here each half takes its turn.
FOLDS = 2
CURVE_POINTS = 60


def published_svm(x: Floats, outcomes: Floats, target: Target) -> Fitted:
    """The paper names no scaling and only classifies: standardising, and SVR for numbers, are ours."""
    centre, scale = standardisation(x)
    z, gamma, name = (x - centre) / scale, 1 / (2 * SIGMA**2), "the published SVM"
    if target.classes:
        svc = SVC(C=COST, gamma=gamma).fit(z, target.labels(outcomes))
        return Fitted(to_machine(svc, centre, scale), name)
    middle, spread = float(outcomes.mean()), float(outcomes.std()) or 1.0
    svr = SVR(C=COST, gamma=gamma).fit(z, (outcomes - middle) / spread)
    return Fitted(to_machine(svr, centre, scale, target_centre=middle, target_scale=spread), name)


def m3_inputs(probes: tuple[str, ...]) -> list[str]:
    return [*(input_name(main_probe(probes), height) for height in MAGNITUDES), *CHARGE[:3]]


def published_inputs(dataset: Dataset, rows: StageRows) -> dict[str, Floats]:
    """M1 is the fitted curve, M2 the tree's heights, and M3 those with moisture, acidity and starch."""
    curves = [dataset.main_curve(index) for index in rows.examples]
    ends_h = [min(curve.time_h[-1], rows.window.last_h) for curve in curves]
    m1 = np.array(
        [curve.at(np.linspace(0, end, CURVE_POINTS)) for curve, end in zip(curves, ends_h, strict=True)]
    )
    m3 = rows.matrix(m3_inputs(dataset.probes))
    # A column that no batch has becomes a constant, which an SVM ignores.
    m3[:, np.isnan(m3).all(axis=0)] = 0
    return {"M1": m1, "M2": m3[:, : len(MAGNITUDES)], "M3": m3}
