"""The web application: the page's files, the guarded API, and how errors are told."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from bottle import Bottle, HTTPError, request, response, static_file
from msgspec import Meta, Struct

from fermsense.commands import Reply
from fermsense.errors import InputError
from fermsense.node import Node
from fermsense.web import metrics, passwords
from fermsense.web.api import Api, Query
from fermsense.web.downloads import Downloads
from fermsense.web.failures import explained
from fermsense.web.guard import Guard

T = TypeVar("T")

STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Changing a model takes the shell or a signed command.
_NOT_FROM_THE_PAGE = ("deploy_model", "roll_back_model")


class _SignIn(Struct):
    password: Annotated[str, Meta(max_length=passwords.LONGEST)]


class _AnyCommand(Struct):
    command: str


def make_app(node: Node, answer: Callable[[bytes], Reply]) -> Any:
    """A WSGI application. `answer` carries out a command that is given as JSON."""
    data_dir = node.config.node.data_dir
    guard, downloads = Guard(node.config.web, data_dir, node.clock.now), Downloads(data_dir)
    api = Api(node)
    app = Bottle()
    app.default_error_handler = _tell_error
    app.install(lambda route: explained()(route))
    app.add_hook("before_request", partial(_admit, guard))
    app.add_hook("after_request", _add_headers)

    app.get("/", callback=lambda: _file("index.html"))
    app.get("/static/<name:path>", callback=_file)
    for name, view in api.views.items():
        app.get(f"/api/{name}", callback=lambda view=view: _json(view(_query())))
    app.get("/api/export/<table>.csv", callback=lambda table: downloads.stream(table, _query()))
    app.post("/api/commands", callback=lambda: _command(answer))
    app.post("/api/login", callback=lambda: _sign_in(guard))
    app.post("/api/logout", callback=lambda: _sign_out(guard))
    app.get("/metrics", callback=lambda: _metrics(api))
    return app


def _admit(guard: Guard) -> None:
    guard.check_host()
    # The page's own files hold no data, and must load before anyone can sign in.
    if request.path == "/" or request.path.startswith("/static/"):
        return
    guard.check_origin()
    # No form can send JSON, and another site's script may do so only with our leave.
    if request.method == "POST" and request.content_type.partition(";")[0].strip() != "application/json":
        raise HTTPError(415, "Send JSON, with the header Content-Type: application/json.")
    if request.path not in ("/api/login", "/api/logout"):
        guard.check_signed_in()


def _add_headers() -> None:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")


def _file(name: str) -> Any:
    mimetype = _TYPES.get(Path(name).suffix, "text/plain")
    return static_file(name, STATIC, mimetype, headers={"Cache-Control": "no-cache"})


def _query() -> Query:
    try:
        return msgspec.convert(dict(request.query.decode()), Query, strict=False)
    except ValueError as error:
        raise InputError(f"The query is not valid: {error}.") from error


def _body(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.body.read(), type=kind)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The request is not valid: {error}.") from error


def _json(value: object) -> bytes:
    response.content_type = "application/json"
    return msgspec.json.encode(value)


def _sign_in(guard: Guard) -> bytes:
    guard.sign_in(_body(_SignIn).password)
    return _json(Reply(True))


def _sign_out(guard: Guard) -> bytes:
    guard.sign_out()
    return _json(Reply(True))


def _command(answer: Callable[[bytes], Reply]) -> bytes:
    if _body(_AnyCommand).command in _NOT_FROM_THE_PAGE:
        raise HTTPError(403, "Models are changed from the shell or by a signed command.")
    reply = answer(request.body.read())
    response.status = 200 if reply.ok else 503 if reply.transient else 400
    return _json(reply)


def _metrics(api: Api) -> str:
    response.content_type = metrics.CONTENT_TYPE
    return metrics.exposition(api.overview())


def _tell_error(error: Any) -> bytes:
    _add_headers()
    return _json(Reply(False, str(error.body), transient=error.status_code > 500))
