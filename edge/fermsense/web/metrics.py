"""The overview in Prometheus's text format. A value that is not known now has no sample."""

from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from fermsense.clock import DAY, HOUR
from fermsense.health import Health
from fermsense.result import Result
from fermsense.stations.base import State
from fermsense.stations.pit.station import PitState
from fermsense.stations.reactor.station import ReactorState
from fermsense.stations.spectrometer.station import SpectrometerState
from fermsense.times import parse_time
from fermsense.web.api import Overview

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
Sample: TypeAlias = tuple[str, dict[str, str], float | None]

HELP = {
    "node_info": "The node's id and version, and whether its instruments are simulated.",
    "uptime_seconds": "Time since the daemon started.",
    "resident_memory_bytes": "The daemon's resident memory.",
    "health_age_seconds": "Time since the daemon's loop last reported. Over a minute means it has stalled.",
    "clock_trusted": "1 if NTP, a battery clock or an operator has set the clock.",
    "messages_total": "Durable messages stored in the current stream.",
    "disk_free_bytes": "Room for the database.",
    "disk_writable": "1 if the last write succeeded.",
    "broker_connected": "1 while the MQTT broker is connected.",
    "backlog_messages": "Messages that wait for the broker.",
    "backlog_age_seconds": "The age of the oldest waiting message.",
    "refused_messages": "Messages that the broker has refused.",
    "instrument_up": "1 while an instrument answers.",
    "instrument_age_seconds": "Time since an instrument's last reading.",
    "alarms_open": "Open alarms.",
    "alarms_unacknowledged": "Open alarms that nobody has acknowledged.",
    "alarm": "Open alarms of a station, by cause.",
    "model_info": "The models that a station scores with.",
    "batch_running": "1 while a station has a batch.",
    "batch_age_seconds": "The running batch's age.",
    "pit_temperature_celsius": "A probe's current temperature.",
    "probe_age_seconds": "Time since a probe's last reading.",
    "probe_battery_volts": "A wireless probe's battery.",
    "reactor_input": "A reactor input's current value, in its own unit.",
    "prediction": "A pit's forecast or a reactor's estimate, in the model's unit.",
    "prediction_low": "The low end of the prediction's 90 % interval.",
    "prediction_high": "The high end of the prediction's 90 % interval.",
    "prediction_confidence": "The confidence in a forecast class.",
    "reference_valid": "1 while a spectrometer's reference may be used.",
}


def exposition(overview: Overview) -> str:
    now = parse_time(overview.now)
    samples = [*_of_node(overview.health, now), *_of_alarms(overview.health)]
    for state in overview.stations:
        own = _of_station(state, now - parse_time(state.time))
        samples += [(name, {"station": state.id} | labels, value) for name, labels, value in own]

    families: dict[str, list[str]] = {}
    for name, labels, value in samples:
        if value is not None:
            families.setdefault(name, []).append(f"fermsense_{name}{_labels(labels)} {value:.15g}\n")
    return "".join(_heading(name) + "".join(lines) for name, lines in families.items())


def _heading(name: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP fermsense_{name} {HELP[name]}\n# TYPE fermsense_{name} {kind}\n"


def _labels(labels: dict[str, str]) -> str:
    pairs = (f'{name}="{_escaped(value)}"' for name, value in labels.items())
    return f"{{{','.join(pairs)}}}" if labels else ""


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _of_node(health: Health, now: float) -> Iterator[Sample]:
    lag_s = now - parse_time(health.time)
    yield (
        "node_info",
        {"node": health.node, "version": health.version, "simulated": _flag(health.simulated)},
        1,
    )
    yield "uptime_seconds", {}, health.uptime_s + lag_s
    yield "resident_memory_bytes", {}, round(health.memory_mb * 2**20)
    yield "health_age_seconds", {}, lag_s
    yield "clock_trusted", {}, health.clock != "untrusted"
    yield "messages_total", {}, health.seq
    yield "disk_free_bytes", {}, health.disk.free_mb * 2**20
    yield "disk_writable", {}, not health.disk.problem
    if broker := health.broker:
        yield "broker_connected", {}, broker.connected
        yield "backlog_messages", {}, broker.backlog
        yield "backlog_age_seconds", {}, broker.backlog_age_s
        yield "refused_messages", {}, broker.refused
    for name, instrument in health.instruments.items():
        yield "instrument_up", {"instrument": name}, instrument.ok
        if instrument.age_s is not None:
            yield "instrument_age_seconds", {"instrument": name}, instrument.age_s + lag_s


def _of_alarms(health: Health) -> Iterator[Sample]:
    yield "alarms_open", {}, len(health.alarms)
    yield "alarms_unacknowledged", {}, sum(not alarm.acknowledged for alarm in health.alarms)
    counts = Counter((alarm.station, alarm.cause, alarm.severity) for alarm in health.alarms)
    for (station, cause, severity), count in counts.items():
        yield "alarm", {"station": station, "cause": cause, "severity": severity}, count


def _of_station(state: State, lag_s: float) -> Iterator[Sample]:
    for model in state.models:
        yield "model_info", {"model": model.id, "target": model.target, "role": model.role}, 1
    match state:
        case PitState():
            yield from _of_batch(state, (state.day or 0) * DAY)
            for name, probe in state.probes.items():
                yield "pit_temperature_celsius", {"probe": name}, probe.temperature
                yield (
                    "probe_age_seconds",
                    {"probe": name},
                    None if probe.age_s is None else probe.age_s + lag_s,
                )
                yield "probe_battery_volts", {"probe": name}, probe.battery_v
        case ReactorState():
            yield from _of_batch(state, (state.age_h or 0) * HOUR)
            for name, each in state.inputs.items():
                yield "reactor_input", {"input": name}, each.value
        case SpectrometerState():
            for role, reference in state.references.items():
                yield "reference_valid", {"reference": role}, reference.status == "valid"


def _of_batch(state: PitState | ReactorState, age_s: float) -> Iterator[Sample]:
    yield "batch_running", {}, state.running
    if state.running:
        yield "batch_age_seconds", {}, None if state.age_uncertain else round(age_s)
        yield from _of_result(state.result) if state.result else ()


def _of_result(result: Result) -> Iterator[Sample]:
    labels = {"target": result.target, "status": result.status, "simulated": _flag(result.simulated)}
    if isinstance(result.prediction, str):
        yield "prediction_confidence", labels | {"class": result.prediction}, result.confidence
    else:
        yield "prediction", labels, result.prediction
        yield "prediction_low", labels, result.low
        yield "prediction_high", labels, result.high
