"""What `fermsense check` says about one thing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Verdict(NamedTuple):
    """There may be advice whether or not it is `ok`."""

    ok: bool
    subject: str
    found: str
    advice: Sequence[str] = ()

    def lines(self) -> Iterator[str]:
        yield f"{'ok' if self.ok else 'FAIL':6}{self.subject}: {self.found}"
        for each in self.advice:
            yield f"{'':6}> {each}"
