"""Puts scans to models, and finds drift: of the instrument by a check sample, of a model by lab values."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from fermsense.analysis.data import Spectra
from fermsense.analysis.spectra.model import SpectraModel
from fermsense.errors import InputError
from fermsense.result import Result, summarise
from fermsense.stations.spectrometer.quality import mean_spectrum, shape_difference
from fermsense.stations.spectrometer.records import Refusal, Sample, Scan

_LATEST_PAIRS, _FEWEST_PAIRS, _MOST_WRONG = 10, 5, 2
# A 90 % interval reaches this many standard deviations each way.
_INTERVAL_SIGMAS = 1.645


class Agreement(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A model against its latest labels: the median of result minus lab, or how many classes were wrong."""

    target: str
    model: str
    pairs: int
    bias: float | None = None
    wrong: int | None = None
    limit: float
    drifted: bool

    def finding(self) -> str:
        if self.bias is None:
            return f"wrong for {self.wrong} of the last {self.pairs} labelled samples"
        return f"off by {self.bias:+.3g} from the last {self.pairs} lab values"


def _spectra(scans: list[Scan]) -> Spectra:
    return Spectra([""], np.array(scans[0].wavelengths), mean_spectrum(scans)[None], "nm", "absorbance")


def score(models: Iterable[SpectraModel], scans: list[Scan]) -> tuple[Result, ...]:
    """Each model's answer to the mean of the scans."""
    spectra, results = _spectra(scans), []
    for model in models:
        try:
            results += model.predict(spectra)
        except InputError as error:
            results.append(model.answer("outside", reason=str(error)))
    return tuple(results)


def judge_range(models: Sequence[SpectraModel], scan: Scan) -> Refusal | None:
    """A refusal if there are models, and this instrument can feed none of them."""
    reasons = []
    for model in models:
        try:
            model.conform(_spectra([scan]))
        except InputError as error:
            reasons.append(f"The scan is kept, but the {model.card.target} model cannot use it. {error}")
    return Refusal("range_not_covered", reasons[0]) if models and len(reasons) == len(models) else None


def check_drift(scan: Scan, standard: Scan, models: Sequence[SpectraModel], limit: float) -> str:
    """How the check sample has changed since it was the standard, or "" if it has not."""
    difference = shape_difference(scan.spectrum(), standard.spectrum())
    if difference > limit:
        return f"the check sample has changed by {difference:.3f} in absorbance, and the limit is {limit:g}"
    for then, now in zip(score(models, [standard]), score(models, [scan]), strict=True):
        if then.prediction is not None and not _confirms(now.prediction, then):
            return f"the check sample gave {summarise(then)}, and now gives {summarise(now)}"
    return ""


def _confirms(prediction: float | str | None, then: Result) -> bool:
    if isinstance(prediction, float) and then.low is not None and then.high is not None:
        return then.low <= prediction <= then.high
    return prediction == then.prediction


def agreement(model: SpectraModel, samples: Iterable[Sample]) -> Agreement | None:
    """From samples, newest first, that this very model scored. None until one has a lab value."""
    target, model_id = model.card.target, model.card.id
    pairs = [
        (result.prediction, sample.labels[target])
        for sample in samples
        if target in sample.labels and not sample.discarded
        for result in (*sample.results, *sample.shadow)
        if result.model == model_id and result.prediction is not None
    ][:_LATEST_PAIRS]
    if model.card.classes and pairs:
        wrong = sum(str(said).casefold() != label_text(true).casefold() for said, true in pairs)
        drifted = wrong > _MOST_WRONG
        return Agreement(
            target=target, model=model_id, pairs=len(pairs), wrong=wrong, limit=_MOST_WRONG, drifted=drifted
        )
    errors = sorted(float(said) - true for said, true in pairs if not isinstance(true, str))
    if not errors:
        return None
    # The median, so that one mistyped value raises nothing. Its limit is never under the model's own error.
    bias = (errors[len(errors) // 2] + errors[(len(errors) - 1) // 2]) / 2
    limit = model.half_width / _INTERVAL_SIGMAS * max(1.0, 3.5 / math.sqrt(len(errors)))
    drifted = len(errors) >= _FEWEST_PAIRS and abs(bias) > limit
    return Agreement(
        target=target, model=model_id, pairs=len(errors), bias=bias, limit=limit, drifted=drifted
    )


def label_text(label: float | str) -> str:
    return label if isinstance(label, str) else f"{label:g}"
