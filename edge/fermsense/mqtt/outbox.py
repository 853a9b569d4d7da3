"""Sends the journal to the broker in order. A message counts as sent only once the broker accepts it."""

import logging
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from paho.mqtt.client import MQTTMessage

from fermsense import topics
from fermsense.events import Gap
from fermsense.mqtt.link import WINDOW, Done, Link
from fermsense.store import Message
from fermsense.store.journal import Journal
from fermsense.times import iso

log = logging.getLogger(__name__)

RETRY_REFUSED_S = 30.0
RESEND_PER_S = 500
_MOST_REQUESTS = 64
_LARGEST_REQUEST = 512
Seq = Annotated[int, Meta(ge=1, le=2**53)]


class Resend(Struct, frozen=True):
    """Published to `resend`: asks for these messages again, inclusive."""

    stream: str
    first_seq: Seq
    last_seq: Seq


def payload(journal: Journal, message: Message) -> bytes:
    """The stored body inside its envelope. The time is added last, since it may have been corrected."""
    stream, seq = journal.position(message.id)
    envelope = f'{{"stream":"{stream}","seq":{seq},"time":"{iso(message.time)}","clock":"{message.clock}",'
    return envelope.encode() + message.body[1:]


class Outbox:
    def __init__(self, link: Link, node: str, journal: Callable[[], Journal]) -> None:
        self._link = link
        self._node = node
        self._journal = journal
        self._stream: str | None = None
        self._requests: deque[tuple[int, int]] = deque()
        self._resend_after = self._retry_at = 0.0
        self._retried_through = 0
        self._last_refusal = ""
        self._refused: dict[int, str] = {}
        self._accepted: set[int] = set()
        self._waiting: dict[int, bool] = {}
        self.sent_through = self._queued_through = self._saved_through = 0
        link.on_connect.append(self._start_over)
        link.subscribe(topics.topic(node, "resend"), self._request)

    @property
    def unsaved(self) -> int:
        """How many acknowledgements the store has yet to hear of. Forgetting them only causes repeats."""
        return self.sent_through - self._saved_through + len(self._refused) + len(self._accepted)

    def refusals(self) -> tuple[int, str]:
        """How many messages the broker has refused so far, and its latest reason."""
        count, reason = self._journal().refusals()
        count += len(self._refused) - len(self._accepted)
        return (count, self._last_refusal or reason) if count > 0 else (0, "")

    def save(self) -> Callable[[], None]:
        """Write progress in the current transaction. Call what it returns after the commit."""
        self._follow_store()
        self._journal().mark_sent(self.sent_through, self._refused, self._accepted)
        return self._saved

    def _saved(self) -> None:
        self._saved_through, self._refused, self._accepted = self.sent_through, {}, set()

    def _start_over(self) -> None:
        self._queued_through, self._waiting = self.sent_through, {}

    def _follow_store(self) -> None:
        """Take up another database's progress, as after a damaged one was replaced."""
        stream = self._journal().position()[0]
        if stream != self._stream:
            self._stream, self.sent_through = stream, self._journal().sent_through()
            self._requests.clear()
            self._saved()
            self._start_over()

    def pump(self) -> None:
        self._follow_store()
        if self._link.room <= 0 or not self._link.briefed:
            return
        # Never hastened by a reconnection: some brokers hang up on each message that they refuse.
        if time.monotonic() >= self._retry_at:
            self._retry_refused()
        if self._requests and time.monotonic() >= self._resend_after:
            self._resend()
        for message in self._journal().between(self._queued_through + 1, 2**62, max(self._link.room, 0)):
            self._queued_through = message.id
            self._waiting[message.id] = False
            self._send(message, partial(self._answered, message.id))

    def _send(self, message: Message, done: Done | None = None) -> None:
        self._link.publish(topics.topic(self._node, message.topic), payload(self._journal(), message), done)

    def _answered(self, message_id: int, refusal: str | None) -> None:
        if message_id not in self._waiting:
            return
        if refusal:
            self._refused[message_id] = refusal
            if refusal != self._last_refusal:
                log.error("The broker refuses messages (%s). They are kept, and tried again.", refusal)
                self._last_refusal = refusal
        self._waiting[message_id] = True
        while self._waiting and self._waiting[oldest := next(iter(self._waiting))]:
            del self._waiting[oldest]
            self.sent_through = oldest

    def _retry_refused(self) -> None:
        """A few at a time, going round the list; success brings on the next few at once."""
        self._retry_at = time.monotonic() + RETRY_REFUSED_S
        messages = self._journal().refused_after(self._retried_through, min(self._link.room, WINDOW // 2))
        self._retried_through = messages[-1].id if messages else 0
        for message in messages:
            self._send(message, partial(self._retried, message.id))

    def _retried(self, message_id: int, refusal: str | None) -> None:
        if refusal is None:
            self._accepted.add(message_id)
            self._retry_at, self._last_refusal = 0.0, ""

    def _request(self, message: MQTTMessage) -> None:
        if message.retain or len(message.payload) > _LARGEST_REQUEST or len(self._requests) >= _MOST_REQUESTS:
            return
        try:
            request = msgspec.json.decode(message.payload, type=Resend)
        except ValueError:
            return
        end = self.sent_through
        for base, stream in self._journal().streams():
            ids = (base + request.first_seq, min(base + request.last_seq, end))
            if stream == request.stream and ids[0] <= ids[1] and ids not in self._requests:
                self._requests.append(ids)
            end = min(end, base)

    def _resend(self) -> None:
        first, last = self._requests.popleft()
        limit = max(self._link.room // 2, 1)
        messages = self._journal().between(first, last, limit)
        self._resend_after = time.monotonic() + max(len(messages), 1) / RESEND_PER_S
        for message in messages:
            self._tell_gone(first, message.id - 1)
            self._send(message)
            first = message.id + 1
        if len(messages) < limit:
            self._tell_gone(first, last)
        elif first <= last:
            self._requests.appendleft((first, last))

    def _tell_gone(self, first_id: int, last_id: int) -> None:
        if first_id <= last_id:
            stream, seq = self._journal().position(first_id)
            gap = Gap(of_stream=stream, first_seq=seq, last_seq=seq + last_id - first_id, reason="expired")
            self._link.publish(topics.topic(self._node, "gone"), msgspec.json.encode(gap))

    @property
    def busy(self) -> bool:
        """Whether `pump` has work that no acknowledgement will prompt."""
        return bool(self._requests) and self._link.connected
