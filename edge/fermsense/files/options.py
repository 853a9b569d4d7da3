"""What a user can say about a file that the file does not say itself."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import tzinfo


def _to_stderr(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


@dataclass(frozen=True)
class TableOptions:
    """The defaults read any file that is not ambiguous."""

    # Pairs of our name for a column and the file's.
    columns: tuple[tuple[str, str], ...] = ()
    sheets: tuple[str, ...] = ()
    date_order: str | None = None
    timezone: tzinfo | None = None
    decimal: str | None = None
    encoding: str | None = None
    # Hears of everything that a reader leaves out or converts.
    warn: Callable[[str], None] = _to_stderr
    # The file's names from `columns` that some table had, so that a mistyped one can be reported.
    matched: set[str] = field(default_factory=set, compare=False)


DEFAULTS = TableOptions()
