"""A model's answer, in the one form that every station publishes, stores and shows."""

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
