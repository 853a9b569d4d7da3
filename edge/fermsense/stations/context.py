"""What a station may use of its node."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeAlias

from fermsense.clock import Clock
from fermsense.commands import Command, Reply
from fermsense.events import Event
from fermsense.instruments.driver import InstrumentSettings
from fermsense.stations.channels import Channels
from fermsense.store import Keep, Store

# Slow work, such as a scan, answers through a future that it resolves in `after_commit`.
Outcome: TypeAlias = Reply | Future[Reply]


class Context(Protocol):
    """Everything here belongs to the loop's thread, except `call_soon`."""

    clock: Clock
    channels: Channels

    @property
    def store(self) -> Store:
        """Ask each time: the store is replaced when its disk fails."""

    @property
    def simulated(self) -> bool:
        """Whether the instruments are simulated."""

    @property
    def allows_simulated_models(self) -> bool: ...

    def instrument(self, instrument_id: str) -> InstrumentSettings: ...

    def emit(self, station: str, event: Event, keep: Keep = Keep.FOR_GOOD) -> None:
        """Publish an event, if and when the current transaction commits."""

    def after_commit(self, action: Callable[[], object]) -> None:
        """Run this once the current transaction is on disk, and not if it fails."""

    def call_soon(self, station: str, work: Callable[[], Outcome]) -> Future[Reply]:
        """From any thread: run `work` on the loop as a command for this station would be run."""

    def perform(self, command: Command) -> Outcome:
        """Carry out a command on this node, within the current transaction. Raises if it is refused."""

    def send(self, node: str, command: Command) -> Future[Reply]:
        """Send a signed command to another node. The loop resolves the future, outside a transaction."""
