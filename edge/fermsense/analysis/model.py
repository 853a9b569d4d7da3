"""What every model has in common. A model is a tree of structs whose leaves are plain arrays."""

from typing import ClassVar

from msgspec import Struct

from fermsense.analysis.arrays import Floats
from fermsense.result import Result, Status


class Card(Struct, frozen=True, kw_only=True):
    """What a model answers, what it needs, and where it came from."""

    target: str
    unit: str = ""
    classes: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    units: dict[str, str] = {}
    method: str = ""
    provenance: dict[str, str] = {}
    scores: dict[str, float] = {}
    simulated: bool = False
    # Digest of the model's content, filled in when its file is read.
    id: str = ""


class Model(Struct, kw_only=True):
    """The base of each station's model."""

    station: ClassVar[str]

    card: Card
    check_inputs: Floats

    def raw_outputs(self, inputs: Floats) -> Floats:
        """Run every part of the model on rows like `check_inputs`; its file records the answers."""
        raise NotImplementedError

    def rehearse(self) -> None:
        """Run what `raw_outputs` leaves out of a prediction, so that a broken model fails as it is loaded."""

    def answer(
        self,
        status: Status,
        prediction: float | str | None = None,
        *,
        confidence: float | None = None,
        interval: tuple[float, float] | None = None,
        reason: str = "",
    ) -> Result:
        """A result that carries this model's identity."""
        low, high = interval or (None, None)
        card = self.card
        return Result(
            status=status,
            target=card.target,
            model=card.id,
            prediction=prediction,
            confidence=confidence,
            low=low,
            high=high,
            unit=card.unit,
            classes=card.classes,
            reason=reason,
            simulated=card.simulated,
        )
