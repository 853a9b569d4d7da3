"""CSV downloads, read and sent a little at a time."""

import io
import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from bottle import HTTPError, response

from fermsense import exports
from fermsense.files.output import write_csv
from fermsense.store import Store
from fermsense.web.api import Query
from fermsense.web.failures import explained

AT_ONCE = 2
_ROWS_PER_PIECE = 200
_PAUSE_S = 0.0005


class Downloads:
    """Only a few run at once, so that threads are left for the page."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._places = threading.Semaphore(AT_ONCE)

    def stream(self, table: str, query: Query) -> Iterator[bytes]:
        """Bottle takes the first piece before it sends the headers, so a refusal is an ordinary error."""
        if not self._places.acquire(blocking=False):
            raise HTTPError(429, "Other downloads are running. Try again when they have finished.")
        try:
            with explained(), Store.read(self._data_dir) as store:
                chosen = exports.selection(query.station, query.batch, query.since, query.until)
                header, rows = exports.table(store, table, chosen)
                _name_file("-".join(filter(None, (table, query.batch or query.station))))
                yield _csv([header], bom=True)
                while piece := list(itertools.islice(rows, _ROWS_PER_PIECE)):
                    yield _csv(piece)
                    # Hand the interpreter to the threads that poll and store.
                    time.sleep(_PAUSE_S)
        finally:
            self._places.release()


def _name_file(name: str) -> None:
    response.content_type = "text/csv; charset=utf-8"
    response.set_header("Content-Disposition", f"attachment; filename*=UTF-8''{quote(name, safe='')}.csv")


def _csv(rows: Sequence[Sequence[object]], bom: bool = False) -> bytes:
    text = io.StringIO()
    write_csv(text, rows[0], rows[1:], bom=bom)
    return text.getvalue().encode()
