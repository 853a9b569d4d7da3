"""`fermsense check`: everything that a node needs, one verdict at a time."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from fermsense import control
from fermsense.config import Config
from fermsense.health import Health
from fermsense.instruments.check import examine, serial_ports
from fermsense.instruments.faults import ADVICE
from fermsense.node import Node
from fermsense.setup import computer
from fermsense.setup.broker import check_broker
from fermsense.setup.rehearsal import model_problems, rehearsal
from fermsense.setup.search import is_adapter, search
from fermsense.setup.starter import SERVICE_DATA, is_service_config
from fermsense.setup.verdict import Verdict
from fermsense.stations.base import StationSettings
from fermsense.times import iso

_RELOAD = "Apply the file with `sudo systemctl reload fermsense`, or send the daemon SIGHUP."
_FAULT_ADVICE = ADVICE | {
    "waiting": "Nothing was heard from it yet. Make it report, wait, or use a longer --listen.",
    "silent": "It has stopped reporting. Check its battery, range and cable.",
    "implausible": "It reads exactly 0 or outside plausible_c. Check the probe, then the block's scale.",
}
_MOST_NAMED = 8


def check_ports(config: Config | None, to_search: Sequence[str], listen_s: float) -> Iterator[Verdict]:
    """List the ports. Search those named or, with no configuration, every USB adapter."""
    ports = serial_ports()
    users = {os.path.realpath(each.port): each.id for each in (config.instrument if config else ())}
    for port in ports:
        user = users.get(port.device)
        description = f" ({port.description})" if is_adapter(port) else ""
        spare = config and not user and is_adapter(port)
        advice = [f"To see what is on it: fermsense check --port {port.name}"] if spare else []
        yield Verdict(
            True, "port", f"{port.name}{description}, {f'for {user}' if user else 'unused'}", advice
        )
    if not (config or to_search):
        to_search = [port.name for port in ports if is_adapter(port)]
        if not to_search:
            advice = ["Plug the receiver in. To search the header's UART, name it with --port."]
            yield Verdict(False, "ports", "there is no USB serial adapter", advice)
    for name in to_search:
        yield search(name, listen_s)


def check_node(config: Config, path: Path, listen_s: float) -> Iterator[Verdict]:
    """A running daemon holds the ports, so it is asked what it reads."""
    reply = (
        control.ask(config.node.data_dir, {"command": "get_status"})
        if config.node.data_dir.is_dir()
        else None
    )
    with rehearsal(config) as node:
        if reply is None:
            yield from _stopped(node, config, listen_s)
        elif reply["ok"]:
            yield from _running(config, reply["data"])
        else:
            yield Verdict(False, "daemon", reply["message"])
        yield from _models(node)
    if is_service_config(path) and not config.node.data_dir.is_relative_to(SERVICE_DATA):
        advice = f"The service may write only to {SERVICE_DATA}, unless its ReadWritePaths names this folder."
        yield Verdict(True, "data_dir", str(config.node.data_dir), [advice])
    if config.mqtt:
        yield check_broker(config.mqtt, config.node.id)


def _stopped(node: Node, config: Config, listen_s: float) -> Iterator[Verdict]:
    yield Verdict(True, "daemon", "not running, so the instruments are read directly")
    lost, readings = set(), {}
    for instrument in config.instrument:
        finding = examine(instrument, listen_s)
        yield Verdict(finding.ok, f"instrument {instrument.id}", finding.summary, finding.advice)
        if finding.reading:
            readings[instrument.id] = finding.reading
        elif not finding.ok:
            lost.add(instrument.id)
    for name, reading in readings.items():
        node.take(name, reading, node.clock.monotonic())
    states = {name: msgspec.to_builtins(station.state()) for name, station in node.stations.items()}
    yield from _stations(config, states, lost)
    disk, clock = computer.inspect_stopped(config.node, node.clock.source)
    yield computer.judge_clock(clock.trust, iso(clock.now()))
    yield computer.judge_disk(config.node.data_dir, disk)
    if config.web.enabled:
        yield computer.check_page_port(config.web)


def _running(config: Config, status: dict[str, Any]) -> Iterator[Verdict]:
    health = msgspec.convert(status["health"], Health)
    states = {state["id"]: state for state in status["stations"]}
    running = (health.node, set(health.instruments), set(health.stations))
    wanted = (config.node.id, {each.id for each in config.instrument}, {each.id for each in config.stations})
    if health.config_problem or running != wanted:
        yield Verdict(False, "daemon", "it runs an earlier configuration", [_RELOAD])
    else:
        yield Verdict(True, "daemon", f"version {health.version} is running, so the readings are its own")
    for name, instrument in health.instruments.items():
        read = "no reading yet" if instrument.age_s is None else f"read {instrument.age_s:g} s ago"
        benches = (states.get(each.id, {}) for each in config.spectrometer if each.instrument == name)
        identity = next((state.get("instrument") for state in benches), None)
        yield Verdict(instrument.ok, f"instrument {name}", instrument.problem or identity or read)
    yield from _stations(config, states, {name for name, each in health.instruments.items() if not each.ok})
    yield computer.judge_clock(health.clock, health.time)
    yield computer.judge_disk(config.node.data_dir, health.disk)
    yield from _daemon_problems(health)


def _daemon_problems(health: Health) -> Iterator[Verdict]:
    for name, problem in health.service_problems.items():
        yield Verdict(False, name, f"it did not start: {problem}", [f"Mend that. {_RELOAD}"])
    for alarm in health.alarms:
        if alarm.cause in ("model_refused", "station_failed"):
            yield Verdict(False, f"station {alarm.station}", alarm.message)
    if not (broker := health.broker):
        return
    subject = "the daemon's broker link"
    if broker.duplicate_node:
        yield Verdict(False, subject, "another node has this id", ["Give each its own id under [node]."])
    if broker.refused:
        advice = "Check the broker's ACL and size limit. Refused messages are kept, and tried again."
        yield Verdict(False, subject, f"{broker.refused} messages were refused: {broker.refusal}", [advice])
    link = "connected" if broker.connected else broker.problem
    yield Verdict(broker.connected, subject, f"{link}; {broker.backlog:,} messages are waiting")


def _stations(config: Config, states: dict[str, Any], lost: set[str]) -> Iterator[Verdict]:
    """A lost instrument is one fault, however many pits hang on it."""
    cut_off = []
    for station in config.stations:
        instruments = {reference.partition(".")[0] for reference in station.channels().values()}
        if instruments and instruments <= lost:
            cut_off.append(station.id)
        elif instruments and station.id in states:
            yield _judge_station(station, states[station.id])
    if cut_off:
        more = f" and {len(cut_off) - _MOST_NAMED} more" if len(cut_off) > _MOST_NAMED else ""
        names = ", ".join(cut_off[:_MOST_NAMED]) + more
        yield Verdict(False, "stations", f"no readings for {names} until their instrument answers")


def _judge_station(station: StationSettings, state: dict[str, Any]) -> Verdict:
    subject, channels = f"{state['kind']} {station.id}", state.get("probes") or state.get("inputs") or {}
    if channels.keys() != station.channels().keys():
        return Verdict(False, subject, "the daemon has other probes for it than the file", [_RELOAD])
    found, advice = [], []
    for name, channel in channels.items():
        value, fault = channel.get("temperature", channel.get("value")), channel.get("fault", "")
        unit = "°C" if "temperature" in channel else channel.get("unit", "")
        found.append(f"{name} {fault}" if value is None else f"{name} {value:g} {unit}".rstrip())
        if value is None:
            advice.append(f"{name} is {station.channels()[name]}. {_FAULT_ADVICE.get(fault, '')}".rstrip())
    return Verdict(not advice, subject, ", ".join(found), advice)


def _models(node: Node) -> Iterator[Verdict]:
    for problem in model_problems(node):
        yield Verdict(False, "model", problem)
    for model in dict.fromkeys(each for station in node.stations.values() for each in station.lineup.info):
        simulated = ", trained on simulated data" if model.simulated else ""
        yield Verdict(True, "model", f"{model.id} gives {model.target}{simulated}, and passes its self-test")
