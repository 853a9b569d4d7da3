"""The sending side of signed commands, for nodes and the toolkit alike. Its owner does the I/O."""

import hashlib
import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

import msgspec
from msgspec import Raw

from fermsense import topics
from fermsense.commands import Command, Reply
from fermsense.errors import InputError
from fermsense.mqtt.signing import LARGEST_MESSAGE, Answer, Request, seal, unseal

ASK_EVERY_S = 2.0
MAY_HAVE_RUN = "The command may have run."
_WRAPPING_BYTES = 512


@dataclass
class _Exchange:
    node: str
    command: bytes
    patience_s: float
    deadline: float
    ask_at: float = 0.0
    # Whether a challenge is awaited, and whether the command itself has ever gone out.
    asking: bool = False
    sent: bool = False
    reply: Future[Reply] = field(default_factory=Future)


class Sender:
    """Keeps asking until a node replies, through lost messages and restarts. For one thread.

    Give `hear` whatever arrives on the nodes' `replies`, and call `pump` while it is `busy`.
    """

    def __init__(
        self, key: str, publish: Callable[[str, bytes], None], stopwatch: Callable[[], float] = time.monotonic
    ) -> None:
        self._key = key
        self._publish = publish
        self._stopwatch = stopwatch
        self._exchanges: dict[str, _Exchange] = {}

    @property
    def busy(self) -> int:
        """How many commands await their reply."""
        return len(self._exchanges)

    def send(self, node: str, command: Command, patience_s: float, label: str | None = None) -> Future[Reply]:
        """A node runs one command with one `label` at most once, however often it is sent."""
        encoded = msgspec.json.encode(command)
        if len(encoded) + _WRAPPING_BYTES > LARGEST_MESSAGE:
            raise InputError(
                f"The command takes {len(encoded) / 2**20:.1f} MiB, and a node accepts "
                f"{LARGEST_MESSAGE >> 20}. Copy this model to the node, and name it in its configuration."
            )
        digest = hashlib.sha256(msgspec.json.encode([node, label or os.urandom(16).hex()]))
        digest.update(encoded)
        fresh = _Exchange(node, encoded, patience_s, self._stopwatch() + patience_s)
        exchange = self._exchanges.setdefault(digest.hexdigest()[:32], fresh)
        self.pump()
        return exchange.reply

    def pump(self) -> None:
        now = self._stopwatch()
        for request_id, exchange in list(self._exchanges.items()):
            if now >= exchange.deadline:
                outcome = MAY_HAVE_RUN if exchange.sent else "The command was not sent."
                silence = f"{exchange.node} did not answer in {exchange.patience_s:g} s. {outcome}"
                self._finish(request_id, Reply(False, silence, transient=True))
            elif now >= exchange.ask_at:
                exchange.asking = True
                self._request(exchange, Request(request_id))

    def hear(self, topic: str, payload: bytes | bytearray) -> None:
        body, authentic = unseal(self._key, topic, payload)
        try:
            answer = msgspec.json.decode(body, type=Answer)
        except (ValueError, RecursionError):
            return
        exchange = self._exchanges.get(answer.id)
        if exchange is None or topic != topics.topic(exchange.node, "replies"):
            return
        if not authentic:
            # Anyone could have written this. Believing it is safe only while nothing can have run.
            if answer.reply and not answer.reply.ok and not exchange.sent:
                self._finish(answer.id, Reply(False, answer.reply.message))
        elif answer.reply:
            self._finish(answer.id, answer.reply)
        elif answer.challenge is None:
            exchange.sent = True
        elif exchange.asking:
            exchange.asking, exchange.sent = False, True
            self._request(exchange, Request(answer.id, answer.challenge, Raw(exchange.command)))

    def _request(self, exchange: _Exchange, request: Request) -> None:
        exchange.ask_at = self._stopwatch() + ASK_EVERY_S
        topic = topics.topic(exchange.node, "commands")
        self._publish(topic, seal(self._key, topic, request))

    def _finish(self, request_id: str, reply: Reply) -> None:
        if exchange := self._exchanges.pop(request_id, None):
            exchange.reply.set_result(reply)
