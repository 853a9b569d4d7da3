"""A small MQTT broker inside this process. It drops offline sessions, so it is for demonstrations only."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Iterator

from fermsense.errors import FermsenseError


@contextlib.contextmanager
def embedded_broker(port: int) -> Iterator[None]:
    try:
        from amqtt.broker import Broker
    except ImportError as error:
        raise FermsenseError(
            "The demonstration needs a broker: install fermsense with its extra [demo]."
        ) from error

    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    loop = asyncio.new_event_loop()
    broker = Broker(settings, loop)
    loop.run_until_complete(broker.start())
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    try:
        yield
    finally:
        with contextlib.suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(3)
        loop.call_soon_threadsafe(loop.stop)
