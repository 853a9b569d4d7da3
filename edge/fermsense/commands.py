"""Commands: one typed object each, whether it comes from the shell, the page, a button or MQTT."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1, max_length=100)]
Text = Annotated[str, Meta(max_length=4000)]
# A date and time in any ordinary spelling. Without a zone it is the node's local time.
When = Annotated[str, Meta(max_length=100)]


def snake_case(class_name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower()


class Command(
    Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    tag_field="command",
    tag=snake_case,
):
    """In JSON, the key `command` holds the class's name in snake case."""


class Reply(Struct, frozen=True, omit_defaults=True):
    """A command's outcome. It is given only once the command's effects are on disk."""

    ok: bool
    message: str = ""
    data: Any = None
    # The command was sound, but a disk, an instrument or the network failed: it may work later.
    transient: bool = False


class StationCommand(Command, frozen=True, kw_only=True):
    """A command for one station."""

    station: Name


class GetStatus(Command, frozen=True, kw_only=True):
    """Ask for the node's health and every station's state."""


class SetClock(Command, frozen=True, kw_only=True):
    """Tell a node with no network what time it is. `force` accepts a time before what is already stored."""

    time: When
    force: bool = False


class Acknowledge(Command, frozen=True, kw_only=True):
    """Acknowledge one open alarm, or all of them."""

    alarm: Name | None = None


class StartBatch(StationCommand, frozen=True, kw_only=True):
    """Start a batch, now or at an earlier time. With `end` it enters a whole batch after the fact."""

    batch: Name | None = None
    start: When | None = None
    end: When | None = None
    charge: dict[Name, float] = {}
    outcomes: dict[Name, float | Name] = {}


class CorrectBatch(StationCommand, frozen=True, kw_only=True):
    """Change a batch, by default the running one. A null value removes that entry."""

    batch: Name | None = None
    start: When | None = None
    end: When | None = None
    charge: dict[Name, float | None] = {}
    outcomes: dict[Name, float | Name | None] = {}
    # Where the charge values came from, such as a scan.
    source: Text = "entered"
    # Undo a mistaken end, or set aside a batch that was started by mistake.
    reopen: bool = False
    discard: bool = False


class EndBatch(StationCommand, frozen=True, kw_only=True):
    """End the running batch, now or at an earlier time."""

    end: When | None = None
    outcomes: dict[Name, float | Name] = {}


class RecordYield(StationCommand, frozen=True, kw_only=True):
    """Record `yield` or `grade`, by default for the batch that ended last."""

    batch: Name | None = None
    outcomes: dict[Name, float | Name]


class AddNote(StationCommand, frozen=True, kw_only=True):
    """Note something about a station."""

    text: Text


class DeployModel(Command, frozen=True, kw_only=True):
    """Put a model file to work on the named stations, by default on all of its kind."""

    model: bytes
    stations: list[Name] = []
    # Run it beside the active model, without acting on its results.
    shadow: bool = False


class RollBackModel(Command, frozen=True, kw_only=True):
    """Go back to the previous model or, with `shadow`, stop the shadow model."""

    stations: list[Name] = []
    target: Name | None = None
    shadow: bool = False
