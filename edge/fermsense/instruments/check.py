"""For `fermsense check`: try each instrument once, list the serial ports, and say how to mend things."""

import os
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from serial.tools.list_ports import comports

from fermsense.errors import InstrumentError
from fermsense.instruments.channels import blank_reading
from fermsense.instruments.drivers import Settings
from fermsense.instruments.faults import ADVICE
from fermsense.instruments.modbus.bus import Bus
from fermsense.instruments.modbus.settings import ModbusSettings
from fermsense.instruments.ncd.listener import Listener, introduce, nothing_heard
from fermsense.instruments.ncd.settings import NcdSettings
from fermsense.reading import Reading

_SHOWN = 4


class Finding(NamedTuple):
    """`ok` is false if the instrument gave nothing usable. There may be advice either way."""

    ok: bool
    summary: str
    advice: Sequence[str] = ()
    reading: Reading | None = None


class Port(NamedTuple):
    """`name` is the one to configure: it stays the same when adapters are found in another order."""

    name: str
    device: str
    description: str


def serial_ports(links: Path = Path("/dev/serial")) -> list[Port]:
    found = sorted(comports())
    by_id, by_path = (
        {os.path.realpath(link): str(link) for link in sorted((links / kind).glob("*"), reverse=True)}
        for kind in ("by-id", "by-path")
    )
    makes = [(port.vid, port.pid, port.serial_number) for port in found]
    ports = []
    for port, make in zip(found, makes, strict=True):
        # Twin adapters without serial numbers share one by-id name, so only their sockets tell them apart.
        names = by_id | by_path if makes.count(make) > 1 else by_path | by_id
        ports.append(Port(names.get(port.device, port.device), port.device, port.description))
    return ports


def examine(settings: Settings, listen_s: float = 10.0) -> Finding:
    """Take one reading, or identify a spectrometer. A radio receiver is listened to for up to `listen_s`."""
    try:
        if isinstance(settings, ModbusSettings):
            finding = _poll(settings)
        elif isinstance(settings, NcdSettings):
            finding = _listen(settings, listen_s)
        else:
            with closing(settings.open()) as spectrometer:
                finding = Finding(True, str(spectrometer.identify()))
    except InstrumentError as error:
        finding = Finding(False, str(error))
    if settings.port.startswith(("/dev/ttyUSB", "/dev/ttyACM")):
        name = next((port.name for port in serial_ports() if port.device == settings.port), settings.port)
        better = name if name != settings.port else "its name under /dev/serial/by-id"
        advice = f"{settings.port} may be another adapter after a restart. Set port to {better}."
        return finding._replace(advice=[*finding.advice, advice])
    return finding


def _poll(settings: ModbusSettings) -> Finding:
    with closing(Bus([settings])) as bus:
        reading, problem = bus.poll(settings, time.monotonic())
    return Finding(False, problem) if problem else _judged(reading)


def _listen(settings: NcdSettings, listen_s: float) -> Finding:
    heard, deadline = blank_reading(), time.monotonic() + listen_s
    awaited = {probe.address for probe in settings.probe}
    advice: list[str] = []
    with closing(Listener(settings, lambda report: advice.append(introduce(report)))) as listener:
        while time.monotonic() < deadline and not (awaited and awaited <= listener.last_reports.keys()):
            for reading in listener.listen():
                heard.values.update(reading.values)
                heard.faults.update(reading.faults)
    patience = f"within {listen_s:g} s; they report every {settings.report_s:g} s"
    if not heard.values:
        # Not a failure: sensors sleep for far longer than anyone would wait here.
        return Finding(True, f"the port opens, but no sensor was heard {patience}", [nothing_heard(settings)])
    finding = _judged(heard)
    if unheard := [probe.name for probe in settings.probe if probe.address not in listener.last_reports]:
        advice.append(f"{_some(unheard)}: not heard {patience}.")
    return finding._replace(advice=[*finding.advice, *advice])


def _judged(reading: Reading) -> Finding:
    good = [f"{name} = {value:g}" for name, value in reading.values.items() if value is not None]
    by_fault: dict[str, list[str]] = {}
    for name, fault in reading.faults.items():
        by_fault.setdefault(fault, []).append(name)
    advice = [f"{_some(names)}: {fault}. {ADVICE[fault]}" for fault, names in by_fault.items()]
    advice += [f"{name} reports {warning}. See its manual." for name, warning in reading.warnings.items()]
    summary = f"{len(good)} of {len(reading.values)} channels have a value"
    return Finding(bool(good), f"{summary}: {_some(good)}" if good else summary, advice, reading)


def _some(items: Sequence[str]) -> str:
    return ", ".join(items[:_SHOWN]) + (f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else "")
