"""Listens to the modem, and makes a reading of each sensor's report."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from fermsense.instruments.channels import blank_reading, calibrate, record
from fermsense.instruments.driver import Host
from fermsense.instruments.link import Link, PortError
from fermsense.instruments.ncd import xbee
from fermsense.instruments.ncd.payload import Report, parse_report
from fermsense.instruments.ncd.settings import NcdSettings
from fermsense.reading import Reading

log = logging.getLogger(__name__)

UNKNOWN_SENDER = "unknown_sender"
# A frame takes 3 ms, and the modem answers a question in about as long.
_QUIET_S = 0.2
_REOPEN_S = 2.0
_REPORT_S = 30.0
_MOST_SENDERS = 2000


class Listener:
    def __init__(self, settings: NcdSettings, on_stranger: Callable[[Report], object]) -> None:
        self._settings = settings
        self._on_stranger = on_stranger
        self._link = Link(settings.port, settings.line())
        self._probes = {probe.address: probe for probe in settings.probe}
        self.last_reports: dict[str, Report] = {}
        self._received = b""
        self._question = 0
        # The latest report, held back until the modem has said how strong it was.
        self._held: Report | None = None
        self._held_until = 0.0

    def close(self) -> None:
        self._link.close()

    def listen(self) -> Iterator[Reading]:
        """What arrives within a fraction of a second."""
        try:
            data = self._link.read(_QUIET_S)
            frames, self._received = xbee.take_frames(
                self._received + data, self._settings.escaped, ended=not data
            )
            for content in frames:
                yield from self._take(content)
            if time.monotonic() >= self._held_until:
                yield from self.release()
            elif self._held and any(content[0] == xbee.RECEIVED for content in frames):
                self._link.write(xbee.encode(xbee.signal_request(self._question), self._settings.escaped))
        except PortError:
            self._received = b""
            yield from self.release()
            raise

    def _take(self, content: bytes) -> Iterator[Reading]:
        if content[0] == xbee.RECEIVED:
            # Whatever the modem says from now on is about this packet.
            yield from self.release()
            self._held, self._question = parse_report(content), self._question % 255 + 1
            self._held_until = time.monotonic() + _QUIET_S
        elif (signal := xbee.signal_dbm(content, self._question)) is not None:
            yield from self.release(signal)

    def release(self, signal_dbm: float | None = None) -> Iterator[Reading]:
        """The report that is being held back, if any."""
        report, self._held = self._held, None
        if report is None:
            return
        reading = self._reading(report)
        reading.battery_v.update(dict.fromkeys(reading.values, report.battery_v))
        if signal_dbm is not None:
            reading.signal_dbm.update(dict.fromkeys(reading.values, signal_dbm))
        if self.last_reports.get(report.address) == report:
            reading.repeats.extend(reading.values)
        if report.address in self._probes or len(self.last_reports) < _MOST_SENDERS:
            if report.address not in self._probes and report.address not in self.last_reports:
                self._on_stranger(report)
            self.last_reports[report.address] = report
        yield reading

    def _reading(self, report: Report) -> Reading:
        """An unknown sender's values go under its address, so that none is lost before it has a name."""
        reading, probe = blank_reading(), self._probes.get(report.address)
        outcomes = report.outcomes(heed_status=not (probe and probe.ignore_status))
        suffixes = probe.suffixes() if probe else list(outcomes) or [""]
        if list(outcomes) != suffixes:
            outcomes = dict.fromkeys(suffixes, "wrong_type")
        name = probe.name if probe else report.address
        record(reading, ((name + suffix, outcome) for suffix, outcome in outcomes.items()))
        calibrate(reading, self._settings.offsets)
        if not probe:
            reading.warnings.update(dict.fromkeys(reading.values, UNKNOWN_SENDER))
        return reading


def introduce(report: Report) -> str:
    return (
        "Heard a sensor that has no name. To use it, add an [[instrument.probe]] with a name, "
        f'address = "{report.address}" and type = {report.sensor_type}.'
    )


def nothing_heard(settings: NcdSettings) -> str:
    return (
        f"No sensor has reported on {settings.port} at {settings.line()}. Press a sensor's reset button to "
        "make it report; check the antenna, that all share one network id, and the modem's API mode."
    )


def serve(settings: NcdSettings, host: Host) -> None:
    heard = host.monotonic()
    reported, last_problem = heard - _REPORT_S, None
    with closing(
        Listener(settings, lambda new: log.warning("%s: %s", settings.id, introduce(new)))
    ) as listener:
        while not host.stopping:
            try:
                for reading in listener.listen():
                    host.deliver(settings.id, reading)
                    heard = host.monotonic()
                silent = host.monotonic() - heard > settings.max_silence_s()
                problem, unplugged = nothing_heard(settings) if silent else None, False
            except PortError as error:
                problem, unplugged = str(error), True
            if problem != last_problem or host.monotonic() - reported >= _REPORT_S:
                host.report(settings.id, problem)
                reported, last_problem = host.monotonic(), problem
            if unplugged:
                host.wait(_REOPEN_S)
        for reading in listener.release():
            host.deliver(settings.id, reading)
