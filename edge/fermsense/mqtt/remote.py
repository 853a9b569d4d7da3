"""Joins signed commands and Home Assistant to a daemon's connection."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from typing import TYPE_CHECKING

from fermsense import topics
from fermsense.commands import Command, Reply
from fermsense.mqtt.inbox import Inbox
from fermsense.mqtt.link import Link
from fermsense.mqtt.sender import Sender

if TYPE_CHECKING:
    from fermsense.daemon import Daemon

_PATIENCE_S = 15.0
_PUMP_EVERY_S = 0.5


def start(daemon: "Daemon", closing: ExitStack) -> None:
    settings = daemon.config.mqtt
    if settings is None or daemon.publisher is None:
        return
    link, node = daemon.publisher.link, daemon.node
    inbox = Inbox(node, settings.site_key, link.publish)
    link.subscribe(
        inbox.topic, lambda message: inbox.hear(message.payload, message.retain), as_published=True
    )
    if settings.site_key:
        node.sender = _Courier(settings.site_key, link, daemon.post).send
    if settings.home_assistant:
        from fermsense.mqtt.home_assistant import Discovery

        Discovery(settings, link, node)


class _Courier:
    """Carries this node's commands to others. It listens to a node only once it has written to it."""

    def __init__(self, key: str, link: Link, post: Callable[[Callable[[], object]], None]) -> None:
        self._sender = Sender(key, link.publish)
        self._link = link
        self._post = post
        self._pumping = False

    def send(self, node: str, command: Command) -> Future[Reply]:
        replies = topics.topic(node, "replies")
        self._link.subscribe(replies, lambda message: self._sender.hear(message.topic, message.payload))
        reply = self._sender.send(node, command, _PATIENCE_S)
        self._pump_soon()
        return reply

    def _pump_soon(self) -> None:
        if self._sender.busy and not self._pumping:
            self._pumping = True
            timer = threading.Timer(_PUMP_EVERY_S, self._post, [self._pump])
            timer.daemon = True
            timer.start()

    def _pump(self) -> None:
        self._pumping = False
        self._sender.pump()
        self._pump_soon()
