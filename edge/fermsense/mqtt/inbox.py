"""A node's side of signed commands: refuse what is not authentic and fresh, and run the rest once."""

import contextlib
import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import ClassVar

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from fermsense import topics
from fermsense.commands import Acknowledge, Command, GetStatus, Reply
from fermsense.errors import StorageError
from fermsense.events import NODE
from fermsense.mqtt.signing import LARGEST_MESSAGE, Answer, Request, Token, seal, unseal
from fermsense.node import Node
from fermsense.stations.context import Outcome
from fermsense.stations.kinds import AnyCommand
from fermsense.store import Record

log = logging.getLogger(__name__)

CHALLENGE_LIFE_S = 120.0
_MOST_CHALLENGES = 1000
_REFUSALS_PER_MINUTE = 30
_INTERRUPTED = Reply(False, "The node stopped while this command was running. Check what came of it.")


class Receipt(Record, frozen=True, kw_only=True):
    """Proof that the command with this id has run. It commits together with the command's effects."""

    kind: ClassVar[str] = "receipt"

    reply: Reply


class _Identity(Struct):
    id: Token


class Inbox:
    """Lives on the loop's thread. `stopwatch` gives real seconds, which no correction of the clock moves."""

    def __init__(
        self,
        node: Node,
        key: str | None,
        publish: Callable[[str, bytes], None],
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        self.topic = topics.topic(node.config.node.id, "commands")
        self._replies = topics.topic(node.config.node.id, "replies")
        self._node = node
        self._key = key
        self._publish = publish
        self._stopwatch = stopwatch
        self._challenges: dict[str, tuple[str, float]] = {}
        self._running: set[str] = set()
        self._minute = self._refusals = 0

    def hear(self, payload: bytes | bytearray, retained: bool = False) -> None:
        if not payload:
            return  # Someone is clearing a retained message.
        if len(payload) > LARGEST_MESSAGE:
            self._turn_away(b"", f"The message is over the limit of {LARGEST_MESSAGE >> 20} MiB.")
            return
        body, authentic = unseal(self._key, self.topic, payload)
        if self._key is None:
            self._turn_away(body, "Commands are off on this node: it has no site_key under [mqtt].")
        elif not authentic:
            self._turn_away(body, "The signature is missing or wrong. Both sides need the same site_key.")
        elif retained:
            self._turn_away(body, "A command must not be published as a retained message.")
        else:
            try:
                request = msgspec.json.decode(body, type=Request)
            except ValueError as error:
                self._turn_away(body, f"That is not a valid request: {error}.")
            else:
                self._consider(request)

    def _turn_away(self, body: bytes | Raw, reason: str) -> None:
        """The refusal is unsigned, or anyone could have the node sign one for another sender's id."""
        minute = int(self._stopwatch() // 60)
        self._minute, self._refusals = minute, self._refusals + 1 if minute == self._minute else 1
        if self._refusals > _REFUSALS_PER_MINUTE:
            return
        log.warning("Refused a command from the broker. %s", reason)
        try:
            request_id = msgspec.json.decode(body, type=_Identity).id
        except (ValueError, RecursionError):
            request_id = ""
        self._publish(
            self._replies, seal(None, self._replies, Answer(request_id, reply=Reply(False, reason)))
        )

    def _answer(self, answer: Answer) -> None:
        self._publish(self._replies, seal(self._key, self._replies, answer))

    def _consider(self, request: Request) -> None:
        if request.id in self._running:
            self._answer(Answer(request.id))
        elif receipt := self._receipt(request.id):
            self._answer(Answer(request.id, reply=receipt.reply))
        elif request.challenge != (challenge := self._challenge(request.id)) or not request.command:
            self._answer(Answer(request.id, challenge))
        else:
            del self._challenges[request.id]
            outcome = self._carry_out(request)
            if isinstance(outcome, Future):
                self._running.add(request.id)
                outcome.add_done_callback(
                    lambda done: self._node.later(partial(self._ended, request.id, done))
                )
            else:
                self._answer(Answer(request.id, reply=outcome))

    def _challenge(self, request_id: str) -> str:
        """The one that this id may use now."""
        challenge, expires = self._challenges.pop(request_id, ("", 0.0))
        if not challenge or self._stopwatch() > expires:
            challenge, expires = os.urandom(16).hex(), self._stopwatch() + CHALLENGE_LIFE_S
        self._challenges[request_id] = challenge, expires
        if len(self._challenges) > _MOST_CHALLENGES:
            del self._challenges[next(iter(self._challenges))]
        return challenge

    def _carry_out(self, request: Request) -> Outcome:
        try:
            command = msgspec.json.decode(request.command, type=AnyCommand)
        except (ValueError, RecursionError) as error:
            return Reply(False, f"That is not a valid command: {error}.")
        if isinstance(command, GetStatus) or (
            isinstance(command, Acknowledge) and self._node.recorder.problem
        ):
            return self._node.execute(command)
        return self._node.run(partial(self._perform, request.id, command))

    def _perform(self, request_id: str, command: Command) -> Outcome:
        outcome = self._node.perform(command)
        reply = _INTERRUPTED if isinstance(outcome, Future) else outcome
        # A refusal changes nothing, so the same id may try again.
        if isinstance(outcome, Future) or outcome.ok:
            receipt = Receipt(station=NODE, key=request_id, time=self._node.clock.now(), reply=reply)
            self._node.store.records.put(receipt)
        return outcome

    def _ended(self, request_id: str, outcome: Future[Reply]) -> Reply:
        """A slow command, such as a scan, has its reply."""
        reply = outcome.result()
        self._running.discard(request_id)
        if receipt := self._receipt(request_id):
            with contextlib.suppress(StorageError):
                self._node.recorder.write(
                    partial(self._node.store.records.put, replace(receipt, reply=reply))
                )
        self._answer(Answer(request_id, reply=reply))
        return reply

    def _receipt(self, request_id: str) -> Receipt | None:
        """A store that cannot be read takes no writes either, so nothing runs twice for want of a receipt."""
        with contextlib.suppress(StorageError):
            return self._node.recorder.read(partial(self._node.store.records.get, Receipt, NODE, request_id))
        return None
