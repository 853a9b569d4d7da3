"""Every driver, and the one way to run them."""

from collections.abc import Sequence
from typing import TypeAlias

from fermsense.instruments.driver import Host
from fermsense.instruments.modbus import bus
from fermsense.instruments.modbus.settings import ModbusSettings

Settings: TypeAlias = ModbusSettings


def serve(instruments: Sequence[Settings], host: Host) -> None:
    """The whole life of a port's thread: deliver readings until the host stops."""
    bus.serve(instruments, host)
