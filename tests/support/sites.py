"""Many light publishers, each a real journal, outbox and link with no stations, and collectors for them."""

import contextlib
import queue
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import msgspec

from fermsense import topics
from fermsense.mqtt.link import Link
from fermsense.mqtt.outbox import Outbox
from fermsense.mqtt.settings import MqttSettings
from fermsense.store import Keep, Store
from fermsense.store.journal import pack
from fermsense_lab.fleet.collector import Collector
from fermsense_lab.fleet.database import Database
from tests.support.nodes import reading
from tests.support.waiting import wait_until

_HEALTH_EVERY_S = 1.5
_TURN_S = 0.02


class _Publisher:
    def __init__(self, url, name, post):
        self.name = name
        self.journal = Store.blank(Path()).journal
        self.journal.begin_stream()
        self.stream = self.journal.position()[0]
        self.link = Link(MqttSettings(url=url), name, f"{name}-{self.stream}", lambda job: post(self, job))
        self.outbox = Outbox(self.link, name, lambda: self.journal)
        self.link.start()

    @property
    def backlog(self):
        return self.journal.last_id() - self.outbox.sent_through

    def tell_health(self):
        health = {"stream": self.stream, "seq": self.journal.last_id(), "broker": {"backlog": self.backlog}}
        self.link.retain(topics.topic(self.name, "health"), msgspec.json.encode(health))


class Publishers:
    """They share one thread."""

    def __init__(self, broker, names):
        self._jobs = queue.SimpleQueue()
        self.nodes = {name: _Publisher(broker.url, name, lambda *job: self._jobs.put(job)) for name in names}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        for node in self.nodes.values():
            node.link.close()

    def call(self, name, work):
        """Run `work(publisher)` on their thread."""
        done, node = Future(), self.nodes[name]
        self._jobs.put((node, lambda: done.set_result(work(node))))
        return done.result(30)

    def add(self, name, path, body, count=1, keep=Keep.POLL):
        row = path, time.time(), "synced", keep, pack(body)
        self.call(name, lambda node: [node.journal.append(*row) for _ in range(count)])

    def poll(self, count):
        """So many more polls from each."""
        for name in self.nodes:
            self.add(name, "readings/receiver", reading([21.5, None]), count)

    def wait_until_sent(self):
        for name in self.nodes:
            wait_until(lambda name=name: not self.call(name, lambda node: node.backlog), "an empty backlog")

    def numbers(self):
        """The node, stream and seq of every message so far."""
        last = {name: self.call(name, lambda node: node.journal.last_id()) for name in self.nodes}
        return [(name, node.stream, n + 1) for name, node in self.nodes.items() for n in range(last[name])]

    def _run(self):
        health_at, busy = 0.0, set()
        while not self._stop.is_set():
            with contextlib.suppress(queue.Empty):
                node, job = self._jobs.get(timeout=_TURN_S)
                job()
                busy.add(node)
            if time.monotonic() >= health_at:
                health_at, busy = time.monotonic() + _HEALTH_EVERY_S, set(self.nodes.values())
                for node in busy:
                    node.tell_health()
            for node in busy:
                node.link.pump()
                node.outbox.pump()
            busy = {node for node in busy if node.outbox.busy}


@contextlib.contextmanager
def collecting(settings, address, name="one", **options):
    """A collector on a thread. `settings` may be a broker."""
    settings = settings if isinstance(settings, MqttSettings) else MqttSettings(url=settings.url)
    with Database(address) as database:
        collector, stop = Collector(settings, database, name, **options), threading.Event()
        thread = threading.Thread(target=collector.run, args=[stop])
        thread.start()
        try:
            yield collector
        finally:
            stop.set()
            thread.join()


def query(address, sql, *values):
    with Database(address, create=False) as database:
        return database.rows(sql, *values)


def collected(address):
    return sorted(query(address, "SELECT node, stream, seq FROM messages"))


def wait_for_count(address, count, timeout=40.0):
    with Database(address, create=False) as database:
        counted = "SELECT count(*) FROM messages"
        wait_until(lambda: database.rows(counted)[0][0] >= count, f"{count} messages", timeout)
