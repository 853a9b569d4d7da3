"""Moves a model to a second instrument, from a few standards that were scanned on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from fermsense.analysis.arrays import Floats, Mask
from fermsense.analysis.data import Spectra
from fermsense.analysis.spectra.gate import Gate
from fermsense.analysis.spectra.model import SpectraModel
from fermsense.analysis.spectra.transfer import Transfer, distortions
from fermsense.errors import InputError
from fermsense_lab.learning.scores import rmse
from fermsense_lab.spectra.examples import listed
from fermsense_lab.spectra.gates import log_limit
from fermsense_lab.spectra.recipes import spread

FEWEST_STANDARDS = 5
MOST_STANDARDS = 200
# A correction with more freedom must cut the left-out error by this share to be taken.
GAIN = 0.1
# Standards that need the gate widened further than this are another material, or in other units.
WIDEST_GATE = 10.0
# Nor may unpaired ones start further out than this.
FARTHEST_UNPAIRED = 30.0
# Half of a 90 % interval, in standard deviations.
Z_90 = 1.645


@dataclass(frozen=True)
class Standards:
    """Each one's mean spectrum on the new instrument and, if scanned there, on the first.

    `wanted` is what the model should decide: what it does on the first instrument, or else the lab's value.
    """

    names: list[str]
    new: Floats
    first: Floats | None
    wanted: Floats

    def take(self, rows: Mask) -> "Standards":
        names = [self.names[row] for row in np.flatnonzero(rows)]
        return Standards(
            names, self.new[rows], None if self.first is None else self.first[rows], self.wanted[rows]
        )


@dataclass(frozen=True)
class Correction:
    """How much of the spectrum, and how much of the predicted number, is put right."""

    name: tuple[str, str]
    offset: bool = False
    distortion: bool = False
    bias: bool = False
    slope: bool = False

    def fit(self, model: SpectraModel, standards: Standards) -> SpectraModel:
        transfer = Transfer(offset=np.zeros(len(model.axis)), amounts=np.zeros(3))
        if self.offset and standards.first is not None:
            transfer = self._match_spectra(standards.new, standards.first)
        if self.bias and standards.first is None:
            model = structs.replace(model, gates=[_recentred(gate, standards.new) for gate in model.gates])
        if self.bias:
            found = structs.replace(model, transfer=transfer).judge(standards.new).decisions[:, 0]
            wanted = standards.wanted[:, 0]
            # The ratio of spreads: least squares would shrink every answer by the standards' own noise.
            slope = float(wanted.std() / found.std()) if self.slope and found.std() and wanted.std() else 1.0
            transfer = structs.replace(
                transfer, slope=slope, bias=float(wanted.mean() - slope * found.mean())
            )
        return structs.replace(model, transfer=transfer)

    def _match_spectra(self, new: Floats, first: Floats) -> Transfer:
        terms = distortions(new)
        amounts = _amounts(terms, first - new) if self.distortion else np.zeros(3)
        return Transfer(offset=(first - new - terms @ amounts).mean(axis=0), amounts=amounts)


def _amounts(terms: Floats, differences: Floats) -> Floats:
    """Fits slopes, which baselines do not disturb. A noisy point has little say."""
    causes, effects = (np.diff(each - each.mean(axis=0), axis=1) for each in (terms, differences))
    amounts = np.zeros(3)
    for _ in range(3):
        noise = spread(effects - causes @ amounts)
        weighted = (causes / noise[:, None]).reshape(-1, 3), (effects / noise).ravel()
        amounts = np.linalg.lstsq(*weighted, rcond=None)[0]
    return amounts


def _recentred(gate: Gate, standards: Floats) -> Gate:
    """Without paired scans, the standards' mean is the best guess at where good spectra now lie."""
    yardsticks = [
        structs.replace(
            each, clouds=structs.replace(each.clouds, centres=each.recipe.apply(standards).mean(axis=0)[None])
        )
        for each in gate.yardsticks
        if each.recipe
    ]
    return structs.replace(gate, yardsticks=yardsticks)


NONE = Correction(("none", "不校正"))
FROM_LAB_VALUES = (
    Correction(("bias", "偏差"), bias=True),
    Correction(("slope and bias", "斜率和偏差"), bias=True, slope=True),
)
OF_SPECTRA = (
    Correction(("spectral offset", "光谱偏移"), offset=True),
    Correction(("spectral offset, gain, shift and width", "光谱偏移、增益、波长漂移和带宽"), True, True),
)
OF_SPECTRA_AND_NUMBER = (
    *OF_SPECTRA,
    Correction(("spectral offset, slope and bias", "光谱偏移、斜率和偏差"), True, False, True, True),
)


@dataclass(frozen=True)
class Attempt:
    """A correction, judged on each standard with that standard left out."""

    correction: Correction
    decisions: Floats
    strangeness: Floats
    error: float


@dataclass(frozen=True)
class Transferred:
    model: SpectraModel
    standards: Standards
    # The first is without any correction.
    attempts: list[Attempt]
    chosen: Attempt
    gate_widening: float


def standards_of(
    model: SpectraModel, new: Spectra, first: Spectra | None, warn: Callable[[str], None]
) -> Standards:
    """Pairs the two instruments' scans by sample name or, without the first's, scans with lab values."""
    spectra = _mean_spectra(model, new)
    partners = _mean_spectra(model, first) if first else _lab_values(model, new)
    names = [name for name in spectra if name in partners]
    partner = (
        "a scan of the same name on the first instrument" if first else f"a value for {model.card.target}"
    )
    if not FEWEST_STANDARDS <= len(names) <= MOST_STANDARDS:
        raise InputError(
            f"A transfer takes {FEWEST_STANDARDS} to {MOST_STANDARDS} standards, and about ten are best. "
            f"{len(names)} have a complete spectrum and {partner}."
        )
    if unused := [name for name in new.samples if name not in names]:
        warn(f"Standards without a complete spectrum and {partner} are left out: {listed(unused)}.")
    scans, others = np.array([spectra[name] for name in names]), np.array([partners[name] for name in names])
    if first is None:
        return Standards(names, scans, None, others)
    return Standards(names, scans, others, model.judge(others).decisions)


def transfer(model: SpectraModel, standards: Standards) -> Transferred:
    if model.transfer:
        raise InputError("This model has been transferred already. Start from the model that was trained.")
    paired = OF_SPECTRA if model.card.classes else OF_SPECTRA_AND_NUMBER
    corrections = FROM_LAB_VALUES if standards.first is None else paired
    attempts = [_attempt(correction, model, standards) for correction in (NONE, *corrections)]
    if (
        standards.first is None
        and not (far := float(np.median(attempts[0].strangeness))) <= FARTHEST_UNPAIRED
    ):
        raise _unlike(far)
    chosen = attempts[1]
    for attempt in attempts[2:]:
        chosen = attempt if attempt.error < chosen.error * (1 - GAIN) else chosen
    widening = _gate_widening(chosen)
    # The first instrument's answers have their own error, which lab values would have shown already.
    extra = 0.0 if model.card.classes else Z_90 * chosen.error
    half_width = (
        max(model.half_width, extra) if standards.first is None else float(np.hypot(model.half_width, extra))
    )
    history = {
        "transferred_from": model.card.id,
        "transfer": f"{chosen.correction.name[0]}, {len(standards.names)} standards",
    }
    scores = {"transfer_error_before": attempts[0].error, "transfer_error_after": chosen.error}
    corrected = chosen.correction.fit(model, standards)
    moved = structs.replace(
        corrected,
        card=structs.replace(
            model.card, provenance=model.card.provenance | history, scores=model.card.scores | scores
        ),
        gates=[structs.replace(gate, limits=gate.limits * widening) for gate in corrected.gates],
        half_width=half_width,
    )
    return Transferred(moved, standards, attempts, chosen, widening)


def _attempt(correction: Correction, model: SpectraModel, standards: Standards) -> Attempt:
    verdicts = [
        correction.fit(model, standards.take(~alone)).judge(standards.new[alone])
        for alone in np.eye(len(standards.names), dtype=bool)
    ]
    decisions = np.vstack([each.decisions for each in verdicts])
    strangeness = np.concatenate([each.strangeness for each in verdicts])
    return Attempt(correction, decisions, strangeness, rmse(standards.wanted, decisions))


def _gate_widening(chosen: Attempt) -> float:
    """What the correction leaves adds to every distance, so the standards set the limits anew."""
    logs = np.log(np.maximum(chosen.strangeness, 1e-3))
    widening = max(float(np.exp(log_limit(logs, len(logs)))), 1.0)
    if not widening <= WIDEST_GATE:
        raise _unlike(widening)
    return widening


def _unlike(strangeness: float) -> InputError:
    return InputError(
        f"The standards lie {strangeness:.0f} times beyond the model's gate, too far for a transfer. "
        "They must be of the model's material, in its units, and named alike on both instruments."
    )


def _mean_spectra(model: SpectraModel, spectra: Spectra) -> dict[str, Floats]:
    scans: dict[str, list[Floats]] = {}
    for name, values in zip(spectra.samples, model.conform(spectra), strict=True):
        if np.isfinite(values).all():
            scans.setdefault(name, []).append(values)
    return {name: np.mean(replicates, axis=0) for name, replicates in scans.items()}


def _lab_values(model: SpectraModel, spectra: Spectra) -> dict[str, Floats]:
    cells = zip(spectra.samples, spectra.columns[model.card.target], strict=True)
    return {name: np.array([cell]) for name, cell in cells if isinstance(cell, float | int)}
