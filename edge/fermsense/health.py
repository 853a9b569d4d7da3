"""How the node itself is doing, and the alarms that follow from that."""

from collections.abc import Iterator

from msgspec import Struct

from fermsense.clock import HOUR, Trust
from fermsense.stations.alarms import AlarmInfo, Condition
from fermsense.stations.channels import InstrumentHealth


class BrokerHealth(Struct, frozen=True, kw_only=True):
    connected: bool = False
    problem: str = ""
    # Messages that wait to be sent, and the age of the oldest.
    backlog: int = 0
    backlog_age_s: float = 0.0
    # Messages that the broker has refused. They are kept and tried again.
    refused: int = 0
    refusal: str = ""
    duplicate_node: bool = False


class DiskHealth(Struct, frozen=True, kw_only=True):
    free_mb: float
    low: bool
    problem: str = ""
    # Where a damaged database was set aside, for as long as that folder exists.
    damaged: str = ""


class Health(Struct, frozen=True, kw_only=True):
    """Published, retained, on `health`."""

    node: str
    version: str
    stream: str
    seq: int
    time: str
    clock: Trust
    uptime_s: float
    memory_mb: float
    simulated: bool
    broker: BrokerHealth | None
    disk: DiskHealth
    instruments: dict[str, InstrumentHealth]
    # Each station's kind, by id.
    stations: dict[str, str]
    config_problem: str = ""
    # Why the page, the panel or remote control did not start.
    service_problems: dict[str, str] = {}
    alarms: list[AlarmInfo] = []

    @property
    def all_well(self) -> bool:
        """Whether the node's own parts work, whatever its pits are doing."""
        parts = [each.ok for each in self.instruments.values()]
        parts += [self.clock != "untrusted", not self.disk.problem, not self.broker or self.broker.connected]
        return all(parts)


def conditions(health: Health) -> Iterator[Condition]:
    for name, instrument in health.instruments.items():
        if not instrument.ok:
            yield Condition("instrument_lost", name, detail=instrument.problem, delay_s=120, clear_s=60)
    if health.clock == "untrusted":
        yield Condition("clock_untrusted", delay_s=300)
    if health.config_problem:
        yield Condition("config_refused", detail=health.config_problem)
    for name, problem in health.service_problems.items():
        yield Condition("service_failed", name, detail=problem)
    yield from _disk_conditions(health.disk)
    if health.broker:
        yield from _broker_conditions(health.broker)


def _disk_conditions(disk: DiskHealth) -> Iterator[Condition]:
    if disk.problem:
        yield Condition("storage_failed", detail=disk.problem, clear_s=60)
    if disk.damaged:
        yield Condition("database_damaged", disk.damaged)
    if disk.low:
        yield Condition("disk_full", detail=f"{disk.free_mb:g} MB free", clear_s=600)


def _broker_conditions(broker: BrokerHealth) -> Iterator[Condition]:
    if broker.backlog_age_s > 300:
        yield Condition("backlog", raising=broker.backlog_age_s > HOUR, detail=broker.problem)
    if broker.refused:
        yield Condition("publish_refused", detail=broker.refusal)
    if broker.duplicate_node:
        yield Condition("duplicate_node")
