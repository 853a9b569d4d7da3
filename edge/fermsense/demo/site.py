"""The simulated site: six pits, a photobioreactor and a bench, each behind a pseudo-terminal."""

import json
import struct
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from fermsense.clock import HOUR
from fermsense.simulator import pit, reactor
from fermsense.simulator.modbus import ModbusSimulator
from fermsense.simulator.nirscan import NirscanSimulator
from fermsense.simulator.time import SteppedTime

MODELS = Path(__file__).with_name("models")
PITS: dict[str, pit.Kind] = {
    "A01": "healthy",
    "A02": "healthy",
    "A03": "overheated",
    "A04": "healthy",
    "1号窖": "healthy",
    "2号窖": "healthy",
}
REACTOR, BENCH = "R1", "bench"
POLLED = ("receiver", "transmitters")
_BENCH_MODELS = ("starch", "moisture", "acidity", "starch-content")
_NO_SENSOR = 0x8000
# Seeds that the demonstration models were not trained on.
_PIT_SEED, _FIRST_CULTURE_SEED = 2027, 100
_LONGEST_DAYS = 120


def _ferment(days: int) -> dict[str, pit.SimulatedBatch]:
    batches = pit.simulate(list(PITS.values()), _PIT_SEED, days=days, day_of_year=100)
    return dict(zip(PITS, batches, strict=True))


def weighed_yields(day: int) -> dict[str, float]:
    """What each pit gives if it is opened on this day."""
    return {name: round(float(each.batch.outcomes["yield"]), 1) for name, each in _ferment(day).items()}


class Site:
    def __init__(self, folder: Path, time: SteppedTime, closing: ExitStack) -> None:
        self._folder = folder
        self._time = time
        self.pits = _ferment(_LONGEST_DAYS)
        self.cultures = 0
        self.next_culture(after_h=0)
        closing.enter_context(ModbusSimulator(folder / "receiver", {1: self._temperatures}))
        closing.enter_context(ModbusSimulator(folder / "transmitters", {1: self._reactor_inputs}))
        self.spectrometer = closing.enter_context(NirscanSimulator(folder / "nirscan"))

    def next_culture(self, after_h: float) -> None:
        """Refill the vessel now. The culture starts to grow later."""
        self.culture = reactor.simulate(_FIRST_CULTURE_SEED + self.cultures)
        self.cultures += 1
        self._inoculated = self._time.monotonic() + after_h * HOUR

    @property
    def culture_age_h(self) -> float:
        return (self._time.monotonic() - self._inoculated) / HOUR

    def _temperatures(self, address: int, count: int) -> Sequence[int]:
        """Probes report hourly, so each register is followed by the hour of its reading."""
        hour, registers = int(self._time.monotonic() // HOUR), []
        for each in self.pits.values():
            for series in each.batch.probes.values():
                heard = np.flatnonzero(series.time_h == hour)
                registers += [round(10 * series.temperature[heard[0]]) if len(heard) else _NO_SENSOR, hour]
        return registers[address : address + count]

    def _reactor_inputs(self, address: int, count: int) -> Sequence[int]:
        values = self.culture.readings(min(max(self.culture_age_h, 0), reactor.BATCH_H))
        packed = struct.pack(f">{len(values)}f", *(values[name] for name in reactor.INPUTS))
        return struct.unpack(f">{2 * len(values)}H", packed)[address : address + count]

    def write_config(self, poll_s: float, analyse_every_h: int, broker_port: int, page_port: int) -> Path:
        def model(name: str) -> str:
            return json.dumps(str(MODELS / f"{name}-demo.npz"), ensure_ascii=False)

        def wiring(names: Sequence[str], channel: str, first: int = 0) -> str:
            return ", ".join(f'{name} = "{channel}{n}"' for n, name in enumerate(names, first))

        units = ", ".join(f'{name} = "{unit}"' for name, (unit, _) in reactor.INPUTS.items() if unit)
        text = f"""
            [node]
            id = "demo"
            data_dir = "data"
            simulated = true
            allow_simulated_models = true
            [mqtt]
            url = "mqtt://127.0.0.1:{broker_port}"
            protocol = "3.1.1"
            [web]
            listen = "127.0.0.1:{page_port}"
            [every_pit]
            model = {model("pit")}
            analyse_every_h = {analyse_every_h}

            [[instrument]]
            id = "receiver"
            driver = "modbus"
            port = "receiver"
            poll_s = {poll_s}
            [[instrument.block]]
            name = "t"
            address = 0
            count = {3 * len(PITS)}
            stride = 2
            scale = 0.1
            stamp = {{ address = 1 }}
            max_age_s = {2 * HOUR}

            [[instrument]]
            id = "transmitters"
            driver = "modbus"
            port = "transmitters"
            poll_s = {poll_s}
            block = [{{ name = "u", address = 0, count = {len(reactor.INPUTS)}, type = "float32" }}]

            [[instrument]]
            id = "nirscan"
            driver = "nirscan"
            port = "nirscan"

            [[reactor]]
            id = "{REACTOR}"
            inputs = {{ {wiring(list(reactor.INPUTS), "transmitters.u")} }}
            model = {model("reactor")}
            units = {{ {reactor.TARGET} = "g/L", {units} }}
            cycle_s = {poll_s}

            [[spectrometer]]
            id = "{BENCH}"
            instrument = "nirscan"
            models = [{", ".join(map(model, _BENCH_MODELS))}]
            reference_h = {24 * _LONGEST_DAYS}
        """
        for number, name in enumerate(PITS):
            text += (
                f'\n[[pit]]\nid = "{name}"\nprobes = {{ {wiring(pit.PROBES, "receiver.t", 3 * number)} }}\n'
            )
        path = self._folder / "fermsense.toml"
        path.write_text("\n".join(line.strip() for line in text.splitlines()), encoding="utf-8")
        return path
