"""Three ways to run a node: stepped by hand, as a daemon on a thread, and as a process of its own."""

import contextlib
import json
import queue
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from pathlib import Path

from fermsense import control
from fermsense.config import load_config
from fermsense.daemon import Daemon
from fermsense.locate import data_dir_of
from fermsense.node import Node
from fermsense.reading import Reading
from fermsense.simulator.time import SteppedTime
from fermsense.store import Store
from tests.support.waiting import wait_until

START = 1_798_761_600.0  # 2027-01-01T00:00:00Z
PROBES = ("top", "middle", "bottom")
DEMO_MODELS = Path(__file__).resolve().parents[2] / "models"


def receiver(port="/nonexistent/receiver", count=3, poll_s=3600):
    return f"""
[[instrument]]
id = "receiver"
driver = "modbus"
port = "{port}"
poll_s = {poll_s}
[[instrument.block]]
name = "t"
unit = 1
function = 3
address = 0
count = {count}
type = "int16"
scale = 0.01
missing = [0x8000]
"""


def pits(*names, extra=""):
    """Pits with three probes each, on the receiver's channels in order."""
    tables = []
    for number, name in enumerate(names):
        probes = ", ".join(f'{probe} = "receiver.t{3 * number + n}"' for n, probe in enumerate(PROBES))
        tables.append(
            f"[[pit]]\nid = {json.dumps(name, ensure_ascii=False)}\nprobes = {{ {probes} }}\n{extra}\n"
        )
    return "".join(tables)


def write_config(folder, tables, broker=None, node="", web="enabled = false", node_id="cellar"):
    folder.mkdir(exist_ok=True)
    mqtt = f'[mqtt]\nurl = "{broker.url}"\n' if broker else ""
    path = folder / "fermsense.toml"
    path.write_text(f'[node]\nid = "{node_id}"\ndata_dir = "data"\n{node}\n[web]\n{web}\n{mqtt}{tables}')
    return path


def reading(values):
    """From a list for channels t0, t1 ..., or a dict. None is a fault."""
    values = values if isinstance(values, dict) else {f"t{n}": value for n, value in enumerate(values)}
    return Reading(values, {channel: "no_sensor" for channel, value in values.items() if value is None})


def stored(data_dir, topic_part=""):
    """Every message in a database, with its envelope."""
    from fermsense.mqtt.outbox import payload

    with Store.read(data_dir) as store:
        messages = store.journal.between(0, 2**62, 10**9)
        return [json.loads(payload(store.journal, each)) for each in messages if topic_part in each.topic]


class SteppedNode:
    """A node with no threads and no ports: the test gives it readings and moves its time."""

    def __init__(self, config_path, time=None):
        self.config_path = config_path
        self.time = time or SteppedTime(START)
        self.jobs = queue.SimpleQueue()
        self.node = Node(load_config(config_path), self.time, self.jobs.put)
        self.settle()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.node.close()

    def restart(self, time=None):
        """Within the same boot, or with another boot's time."""
        self.node.close()
        self.__init__(self.config_path, time or self.time)

    def settle(self):
        while not self.jobs.empty():
            self.jobs.get()()
        while self.node.step():
            pass

    def advance(self, seconds):
        self.time.advance(seconds)
        self.settle()

    def poll(self, values, then=0.0, instrument="receiver"):
        """Deliver a reading, then let some time pass."""
        given = values if isinstance(values, Reading) else reading(values)
        self.node.take(instrument, given, self.time.monotonic())
        self.advance(then)

    def do(self, command, ok=True):
        """Carry out a command, waiting for it if it is slow."""
        reply = self.node.execute(command)
        if isinstance(reply, Future):
            wait_until(lambda: self.settle() or reply.done(), "the command's reply")
            reply = reply.result()
        assert reply.ok == ok, reply.message
        self.settle()
        return reply

    def state(self, station):
        return self.node.states[station]

    def alarms(self):
        self.node.refresh_health()
        self.settle()
        return sorted((each.station, each.cause, each.subject) for each in self.node.health.alarms)

    def events(self, name):
        return [each for each in stored(self.node.config.node.data_dir, "events/") if each["event"] == name]


@contextlib.contextmanager
def running(config_path, time):
    """The real daemon on a thread of this process, with `SteppedTime` or `SystemTime`."""
    daemon = Daemon(load_config(config_path), time)
    thread = threading.Thread(target=daemon.run)
    thread.start()
    try:
        assert daemon.ready.wait(30)
        yield daemon
    finally:
        daemon.stop()
        thread.join(30)


class DaemonProcess:
    """`fermsense run`, to signal and to kill."""

    def __init__(self, config_path, *options, env=None):
        self.config_path = config_path
        self.data_dir = data_dir_of(config_path)
        self.log = config_path.with_name("daemon.log")
        self._command = [sys.executable, "-m", "fermsense", "run", config_path, *options]
        self._env = env
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop()

    def start(self, wait=True):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stderr=log, env=self._env)
        if wait:
            wait_until(self.status, "the daemon to answer")

    def ask(self, command, **fields):
        assert self.process.poll() is None, self.log.read_text()
        return control.ask(self.data_dir, {"command": command, **fields})

    def status(self):
        reply = self.ask("get_status")
        return reply["data"] if reply else time.sleep(0.05)

    def health(self):
        return wait_until(self.status)["health"]

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log.read_text()
