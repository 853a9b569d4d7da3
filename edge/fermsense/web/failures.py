"""Our errors as HTTP statuses."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from bottle import HTTPError

from fermsense.errors import InputError


class NotFoundError(InputError):
    """The request names something that this node does not have."""


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise HTTPError(404 if isinstance(error, NotFoundError) else 400, str(error)) from error
    except sqlite3.Error as error:
        raise HTTPError(503, f"The database cannot be read: {error}.") from error
    except TimeoutError as error:
        raise HTTPError(504, "The node has not answered. See whether the command took effect.") from error
