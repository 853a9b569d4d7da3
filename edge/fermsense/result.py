"""A model's answer, in the one form that every station publishes, stores and shows."""

import math
from typing import Literal

from msgspec import Struct

Status = Literal["ok", "fallback", "outside", "too_little_data"]


class Result(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A class with its confidence, a number with its 90 % interval, or the reason for neither."""

    status: Status
    target: str
    model: str
    prediction: float | str | None = None
    confidence: float | None = None
    low: float | None = None
    high: float | None = None
    unit: str = ""
    classes: tuple[str, ...] = ()
    reason: str = ""
    simulated: bool = False


def summarise(result: Result) -> str:
    """One line in English, such as "moisture 54.1 ± 0.6 %"."""
    if result.prediction is None:
        answer = f"{result.target}: {result.reason or result.status.replace('_', ' ')}"
    elif isinstance(result.prediction, str):
        sure = "" if result.confidence is None else f" ({result.confidence:.0%} confident)"
        answer = f"{result.target} {result.prediction}{sure}"
    elif result.low is None or result.high is None or result.high <= result.low:
        answer = f"{result.target} {result.prediction:.4g} {result.unit}".rstrip()
    else:
        margin = max(result.high - result.prediction, result.prediction - result.low)
        places = max(0, -math.floor(math.log10(margin / 3)))
        answer = (
            f"{result.target} {result.prediction:.{places}f} ± {margin:.{places}f} {result.unit}".rstrip()
        )
    notes = [
        note
        for note, true in (("fallback", result.status == "fallback"), ("simulated", result.simulated))
        if true
    ]
    return f"{answer} [{', '.join(notes)}]" if notes else answer
