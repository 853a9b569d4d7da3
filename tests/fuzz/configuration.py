"""Configurations, as tables with changed values and as damaged text."""

import tomllib
from contextlib import contextmanager

from fermsense.config import load_config, parse_config
from fermsense.instruments.modbus.bus import Bus
from fermsense.instruments.modbus.settings import ModbusSettings
from tests.fuzz.mutation import altered, damaged, retyped

_SEED = """
node = { id = "cellar", data_dir = "data", retention_days = 30, rtc = true }
mqtt = { url = "mqtt://127.0.0.1:1883", site_key = "0123456789abcdef0123456789abcdef" }
web = { listen = "127.0.0.1:8080" }
panel = { scan_button = 17 }
every_pit = { model = "pit.npz", analyse_every_h = 6 }
pit = [{ id = "1号窖", probes = { top = "receiver.t0", bottom = "modem.deep" } }]
spectrometer = [{ id = "bench", instrument = "nir", models = ["starch.npz"], repeats = 3 }]
[[reactor]]
id = "R1"
inputs = { heat = "receiver.t1" }
cycle_s = 60
alarms = { inputs = { heat = [20, 35] }, estimate = [0, 9] }
[[instrument]]
id = "receiver"
driver = "modbus"
port = "receiver"
baud = 9600
poll_s = 60
offsets = { t0 = 0.2 }
[[instrument.block]]
name = "t"
address = 1
count = 3
stride = 4
type = "int16"
scale = 0.1
missing = [0x8000]
max_read = 8
age = { address = 0, scale = 60 }
[[instrument]]
id = "air"
driver = "modbus"
port = "receiver"
preset = "xy-md02"
unit = 2
[[instrument]]
id = "modem"
driver = "ncd"
port = "modem"
probe = [{ name = "deep", address = "0013A2004261ACA3", type = 39 }]
[[instrument]]
id = "nir"
driver = "nirone"
port = "nir"
points = 100
"""


@contextmanager
def configurations(folder):
    path, tables = folder / "fermsense.toml", tomllib.loads(_SEED)

    def make(rng):
        if rng.random() < 0.8:
            return altered(tables, rng)
        return damaged(_SEED.encode(), rng) if rng.random() < 0.5 else retyped(_SEED, rng).encode()

    def parse(given):
        if isinstance(given, bytes):
            path.write_bytes(given)
        config = load_config(path) if isinstance(given, bytes) else parse_config(given, path)
        # This plans the reads, and opens no port.
        if modbus := [each for each in config.instrument if isinstance(each, ModbusSettings)]:
            Bus(modbus)
        return True

    parse(tables)
    yield make, parse
