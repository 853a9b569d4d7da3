"""Every driver, and the one way to run those that give readings by themselves."""

import os
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from fermsense.errors import InputError
from fermsense.instruments.driver import Host
from fermsense.instruments.modbus import bus
from fermsense.instruments.modbus.settings import ModbusSettings
from fermsense.instruments.ncd import listener
from fermsense.instruments.ncd.settings import NcdSettings
from fermsense.instruments.nirone import NironeSettings
from fermsense.instruments.nirscan.device import NirscanSettings

Settings: TypeAlias = ModbusSettings | NcdSettings | NirscanSettings | NironeSettings


def by_port(instruments: Iterable[Settings]) -> list[list[Settings]]:
    """The instruments of each port, by whichever name. Raises InputError if they cannot share it."""
    ports: dict[str, list[Settings]] = {}
    for instrument in instruments:
        ports.setdefault(os.path.realpath(instrument.port), []).append(instrument)
    for first, *others in ports.values():
        if others and not all(isinstance(each, ModbusSettings) for each in (first, *others)):
            names = " and ".join(repr(each.id) for each in (first, *others))
            raise InputError(
                f"instruments {names} are on {first.port}, but only Modbus devices can share a port"
            )
    return list(ports.values())


def probe_ports(instruments: Iterable[Settings]) -> list[list[Settings]]:
    """Those of `by_port` that need a thread running `serve`. Spectrometers are driven by their stations."""
    return [group for group in by_port(instruments) if isinstance(group[0], ModbusSettings | NcdSettings)]


def serve(instruments: Sequence[Settings], host: Host) -> None:
    """The whole life of a port's thread: deliver readings until the host stops."""
    if isinstance(instruments[0], NcdSettings):
        listener.serve(instruments[0], host)
    else:
        bus.serve([each for each in instruments if isinstance(each, ModbusSettings)], host)
