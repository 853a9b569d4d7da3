"""The page's threads: one for all sockets, so that a slow client costs nothing, and a few for answers."""

import logging
import socket
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from fermsense.errors import FermsenseError
from fermsense.web.settings import WebSettings

if TYPE_CHECKING:
    from fermsense.daemon import Daemon

log = logging.getLogger(__name__)

LARGEST_BODY = 64 << 10
_WORKERS = 5
_MOST_CONNECTIONS = 200
_IDLE_S = 30
_BUFFER = 256 << 10


def start(daemon: "Daemon", closing: ExitStack) -> None:
    settings = daemon.config.web
    if not settings.enabled:
        return
    from waitress.server import create_server

    from fermsense.web.app import make_app

    app = make_app(daemon.node, daemon.answer)
    # Waitress warns whenever requests queue, as they do each time a browser loads the page.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[_listen(settings)],
        threads=_WORKERS,
        connection_limit=_MOST_CONNECTIONS,
        channel_timeout=_IDLE_S,
        cleanup_interval=5,
        max_request_header_size=32 << 10,
        max_request_body_size=LARGEST_BODY,
        # Below the size at which waitress would spill to the SD card.
        outbuf_high_watermark=_BUFFER,
        asyncore_use_poll=True,
        log_socket_errors=False,
        ident="fermsense",
    )
    thread = threading.Thread(target=server.run, name="page", daemon=True)
    thread.start()
    closing.callback(_stop, server, thread)
    log.info("The page is at http://%s/", settings.listen)


def _listen(settings: WebSettings) -> socket.socket:
    host, port = settings.address
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise FermsenseError(
            f"{settings.listen} cannot be used: {error.strerror}. Choose another `listen` under [web]."
        ) from error
    # Connections inherit this: a phone that leaves in the middle of a download frees its thread.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 2000 * _IDLE_S)
    return listener


def _stop(server: Any, thread: threading.Thread) -> None:
    """Sockets are closed on their own thread, which ends once it has none."""

    def hang_up() -> None:
        for client in list(server.active_channels.values()):
            client.handle_close()
        server.close()

    server.trigger.pull_trigger(hang_up)
    thread.join(2.0)
    server.task_dispatcher.shutdown(timeout=0.5)
