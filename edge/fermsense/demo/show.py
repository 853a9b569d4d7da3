"""Runs the demonstration, and tells what is happening."""

import contextlib
import socket
import sys
import tempfile
import threading
import time
import unicodedata
from pathlib import Path

import click

from fermsense.clock import DAY, HOUR
from fermsense.config import load_config
from fermsense.daemon import Daemon
from fermsense.demo.broker import embedded_broker
from fermsense.demo.crew import Crew
from fermsense.demo.site import PITS, POLLED, REACTOR, Site, weighed_yields
from fermsense.errors import FermsenseError, InputError
from fermsense.files.output import write_csv
from fermsense.simulator.time import SteppedTime
from fermsense.stations.pit.station import PitState
from fermsense.stations.reactor.station import ReactorState

DAYS = 60
_USUAL_PORT = 8080
# For a show at least so many seconds long: the time between polls, and the hours between analyses.
_PACES = ((600, HOUR / 2, 1), (90, HOUR / 2, 6), (0, HOUR, 24))
_GENTLE_STEP_S = 10.0
_WIDTH = 19


def _say(text: str) -> None:
    click.echo(text, err=True)


def _free_port(wanted: int = 0) -> int | None:
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", wanted)) as probe:
        return int(probe.getsockname()[1])
    return None


def run_demo(duration_s: float, port: int | None, stay: bool) -> None:
    page_port = _free_port(port) if port is not None else _free_port(_USUAL_PORT) or _free_port()
    if page_port is None:
        raise InputError(f"Port {port} is in use. Choose another with --port.")
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as closing:
        folder = Path(closing.enter_context(tempfile.TemporaryDirectory(prefix="fermsense-demo-")))
        clock = SteppedTime(time.time() // HOUR * HOUR - DAYS * DAY)
        site, broker_port = Site(folder, clock, closing), _free_port() or 1883
        closing.enter_context(embedded_broker(broker_port))
        _, poll_s, analyse_every_h = next(pace for pace in _PACES if duration_s >= pace[0])
        config = site.write_config(poll_s, analyse_every_h, broker_port, page_port)
        daemon = Daemon(load_config(config), clock)
        loop = threading.Thread(target=daemon.run, name="daemon")
        loop.start()
        closing.callback(loop.join)
        closing.callback(daemon.stop)
        daemon.ready.wait(60)

        _say(f"The real daemon on simulated instruments: {DAYS} days in about {duration_s:g} seconds.\n")
        _say(f"  Page:   http://127.0.0.1:{page_port}/")
        _say(f"  MQTT:   mosquitto_sub -p {broker_port} -t 'fermsense/#' -v")
        _say(f"  Shell:  {Path(sys.argv[0]).with_name('fermsense')} status -c {config}\n")
        Show(site, daemon, clock, poll_s).play(duration_s, stay)


class Show:
    def __init__(self, site: Site, daemon: Daemon, clock: SteppedTime, poll_s: float) -> None:
        self._daemon = daemon
        self._clock = clock
        self._poll_s = poll_s
        self._crew = Crew(site, daemon, _say)
        self._alarms_told: set[str] = set()

    def play(self, duration_s: float, stay: bool) -> None:
        started = time.monotonic()
        self._catch_up()
        self._crew.open_the_season()
        _say("\nEach pit's middle temperature and yield forecast (simulated):\n")
        _say("Day  " + "".join(_padded(name) for name in PITS) + f"{REACTOR} cells")
        while (elapsed := self._clock.monotonic()) < DAYS * DAY:
            time.sleep(max(0.0, started + duration_s * elapsed / (DAYS * DAY) - time.monotonic()))
            self._step()
            if self._clock.monotonic() % (5 * DAY) == 0:
                self._tell_progress()
        weighed = weighed_yields(DAYS)
        if not stay:
            self._crew.open_the_pits(weighed)
        self._tell_results(weighed)
        if stay:
            _say("\nThe page stays up, and time now moves gently. Press Ctrl-C to stop.")
        while stay:
            time.sleep(_GENTLE_STEP_S)
            self._step()

    def _step(self) -> None:
        self._clock.advance(self._poll_s)
        self._catch_up()
        self._crew.tend_the_reactor()
        for alarm in self._daemon.node.health.alarms:
            # A dropped probe is everyday news, and the page has it.
            if alarm.cause != "probe_silent" and alarm.id not in self._alarms_told:
                self._alarms_told.add(alarm.id)
                _say(f"     ! {alarm.station}, day {self._clock.monotonic() / DAY:.1f}: {alarm.message}")

    def _catch_up(self) -> None:
        """Time stands still until the daemon has done its work, so a slow computer misses nothing."""
        node, deadline = self._daemon.node, time.monotonic() + 60
        while any(node.channels.heard(name) != self._clock.monotonic() for name in POLLED) or node.busy:
            if time.monotonic() > deadline:
                raise FermsenseError("The daemon has stopped reading its simulated instruments.")
            time.sleep(0.002)

    def _pit(self, name: str) -> PitState:
        state = self._daemon.node.states[name]
        assert isinstance(state, PitState)
        return state

    def _tell_progress(self) -> None:
        cells = []
        for state in map(self._pit, PITS):
            temperature, forecast = (
                state.probes["middle"].temperature,
                state.result.prediction if state.result else None,
            )
            cells.append(f"{_shown(temperature)} °C {_shown(forecast)} %{' !' if state.alarms else ''}")
        reactor = self._daemon.node.states[REACTOR]
        estimate = reactor.result.prediction if isinstance(reactor, ReactorState) and reactor.result else None
        _say(f"{self._clock.monotonic() / DAY:3.0f}  {''.join(map(_padded, cells))}{_shown(estimate)} g/L")

    def _tell_results(self, weighed: dict[str, float]) -> None:
        health = self._daemon.node.health
        sent = health.seq - (health.broker.backlog if health.broker else 0)
        _say(f"\n{sent:,} messages have gone to the broker. Each pit's yield, in per cent (simulated):\n")
        rows = []
        for name in PITS:
            if result := self._pit(name).result:
                numbers = [
                    round(n, 1) if isinstance(n, float) else n
                    for n in (result.prediction, result.low, result.high)
                ]
                rows.append((name, numbers[0], result.status, *numbers[1:], weighed[name]))
        write_csv(sys.stdout, ("pit", "prediction", "status", "low", "high", "simulated_yield"), rows)
        sys.stdout.flush()


def _shown(value: float | str | None) -> str:
    return f"{value:4.1f}" if isinstance(value, float) else "   -"


def _padded(text: str) -> str:
    return text + " " * (_WIDTH - sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in text))
