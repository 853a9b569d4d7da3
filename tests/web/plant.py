"""A real daemon with its page on loopback: two pits on day 20, an empty one, a reactor and a bench."""

import contextlib
import http.client
import json
import struct
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np

from fermsense.clock import DAY, HOUR
from fermsense.commands import StartBatch
from fermsense.simulator import pit, reactor
from fermsense.simulator.modbus import ModbusSimulator
from fermsense.simulator.nirscan import NirscanSimulator
from fermsense.simulator.time import SteppedTime
from fermsense.times import iso
from tests.support.benches import bench_tables, save_mash_model, save_starch_model
from tests.support.nodes import DEMO_MODELS, START, SteppedNode, pits, receiver, running, write_config
from tests.support.waiting import free_port, wait_until

HOSTILE = "<b>=1+1/#"
HOT, EMPTY = "A02", "1号窖"
DAYS = 20
POLL_S = 1200
TEMPERATURES = [33.1, 34.2, 32.3, 39.4, 40.5, 38.6, 15.0, 15.1, None]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}/"

    def request(self, method, path, body=None, headers=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, path, headers=None, **query):
        return self.request("GET", f"{path}?{urlencode(query)}", headers=headers)

    def post(self, path, body, headers=None):
        return self.request(
            "POST", path, json.dumps(body), {"Content-Type": "application/json"} | (headers or {})
        )

    def do(self, command, **fields):
        return self.post("/api/commands", {"command": command, **fields})


class Served(Client):
    def __init__(self, port, daemon, time):
        super().__init__(port)
        self.daemon, self.time = daemon, time

    def state(self, station):
        return self.daemon.node.states[station]

    def settle(self):
        wait_until(lambda: not self.daemon.node.busy, "the daemon to do what is due")


@contextlib.contextmanager
def served(folder, tables, time, web="", port=None, node=""):
    port = port or free_port()
    config = write_config(folder, tables, node=node, web=f'listen = "127.0.0.1:{port}"\n{web}')
    with running(config, time) as daemon:
        assert not daemon.node.service_problems
        site = Served(port, daemon, time)
        site.settle()
        yield site


def _tables(folder):
    model = f'model = "{DEMO_MODELS}/pit-demo.npz"'
    inputs = ", ".join(f'{name} = "transmitters.u{n}"' for n, name in enumerate(reactor.INPUTS))
    models = [save_starch_model(folder / "kind.npz"), save_mash_model(folder / "moisture.npz", "moisture")]
    return f"""{receiver(folder / "receiver", 9, POLL_S)}{pits(HOSTILE, HOT, EMPTY, extra=model)}
[[instrument]]
id = "transmitters"
driver = "modbus"
port = "{folder / "transmitters"}"
poll_s = {POLL_S}
block = [{{ name = "u", address = 0, count = {len(reactor.INPUTS)}, type = "float32" }}]
[[reactor]]
id = "R1"
cycle_s = {POLL_S}
inputs = {{ {inputs} }}
units = {{ cells_g_l = "g/L" }}
model = "{DEMO_MODELS}/reactor-demo.npz"
{bench_tables(folder / "nirscan", models=models)}"""


def _ferment(config, time):
    """Lays the curves in the store, and lets the node look at them once a day."""
    batches = pit.simulate(["healthy", "overheated", "healthy"], seed=3, days=DAYS, day_of_year=100)
    earlier = START - 30 * DAY
    with SteppedNode(config, time) as node:
        with node.node.store.transaction():
            for (name, start), each in zip(
                [(HOSTILE, START), (HOT, START), (HOT, earlier)], batches, strict=True
            ):
                for probe, series in each.batch.probes.items():
                    hours = (start // HOUR + series.time_h).astype(np.int64)
                    node.node.store.curves.fill(name, probe, hours, series.temperature)
        end = iso(earlier + DAYS * DAY)
        node.do(
            StartBatch(station=HOT, batch="winter", start=iso(earlier), end=end, outcomes={"yield": 43.0})
        )
        for name, each in zip((HOSTILE, HOT), batches, strict=False):
            node.do(StartBatch(station=name, charge=each.batch.charge))
        for _ in range(DAYS):
            node.poll(TEMPERATURES, then=DAY)
        return node.time


@contextlib.contextmanager
def plant(folder):
    tables, node = _tables(folder), "allow_simulated_models = true\nsimulated = true"
    culture = reactor.simulate(100, hours=3)
    registers = [0x8000 if value is None else round(100 * value) for value in TEMPERATURES]

    def transmitters(address, count):
        values = culture.readings(min((time.wall() - START - DAYS * DAY) / HOUR, 3)).values()
        return struct.unpack(f">{2 * len(values)}H", struct.pack(f">{len(values)}f", *values))[address:][
            :count
        ]

    time = SteppedTime(START)
    with (
        ModbusSimulator(folder / "receiver", {1: lambda address, count: registers[address:][:count]}),
        ModbusSimulator(folder / "transmitters", {1: transmitters}),
        NirscanSimulator(folder / "nirscan") as spectrometer,
        served(folder, tables, _ferment(write_config(folder, tables, node=node), time), node=node) as site,
    ):
        site.spectrometer, site.culture, spectrometer.scan_s = spectrometer, culture, 0.0
        _await_polls(site)
        assert site.do("start_batch", station="R1", batch="culture").json["ok"]
        for _ in range(8):
            time.advance(POLL_S)
            _await_polls(site)
        yield site


def _await_polls(site):
    heard = site.daemon.node.channels.heard
    wait_until(lambda: heard("receiver") == heard("transmitters") == site.time.monotonic(), "a poll")
    site.settle()
