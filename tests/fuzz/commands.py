"""Commands, carried out by a real node that has a pit, a reactor and a bench, each with a model."""

import base64
import json
import random
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import get_args

import msgspec
import numpy as np

from fermsense.commands import snake_case
from fermsense.mqtt.inbox import Inbox
from fermsense.mqtt.signing import Answer, Request, Signed, _signature, seal, unseal
from fermsense.simulator import optics, reactor, spectra
from fermsense.simulator.nirscan import NirscanSimulator
from fermsense.stations.kinds import AnyCommand
from fermsense.times import iso
from tests.fuzz.models import small_models
from tests.fuzz.mutation import altered, damaged
from tests.support.benches import bench_tables, view_of
from tests.support.nodes import DEMO_MODELS, START, SteppedNode, pits, receiver, write_config

KEY = "0123456789abcdef" * 2
# Commands to a node. Then it is restarted on what they left, and a new one takes over.
_LIFE = 300


def _seeds(model):
    charge, outcomes = {"moisture": 55.0, "acidity": 1.6, "starch": 19.0}, {"yield": 40.0, "grade": "优"}
    early, late = iso(START - 9 * 86_400), iso(START - 3600)
    bench = {"station": "bench", "sample": "S1"}
    seeds = [
        ("get_status", {}),
        ("set_clock", {"time": iso(START + 86_400), "force": False}),
        ("acknowledge", {"alarm": None}),
        ("add_note", {"station": "A01", "text": "翻窖"}),
        ("deploy_model", {"model": base64.b64encode(model).decode(), "stations": ["bench"], "shadow": False}),
        ("roll_back_model", {"stations": ["bench"], "target": "moisture", "shadow": False}),
        ("record_yield", {"station": "A01", "outcomes": outcomes}),
        ("add_lab_value", {"station": "R1", "value": 1.5}),
        ("add_lab_value", {"station": "R1", "value": 1.5, "sampled": late}),
        ("remove_lab_value", {"station": "R1", "id": "1"}),
        ("take_reference", {"station": "bench", "reference": "white", "repeats": 1, "new_lamp": False}),
        ("scan_sample", {**bench, "repacks": 1, "again": False, "labels": {"kind": "corn"}, "pit": "A01"}),
        ("scan_check", {"station": "bench", "new_standard": False}),
        ("label_sample", {**bench, "labels": {"moisture": 54.0, "kind": None}, "discard": False}),
        ("fill_charge", {**bench, "pit": "A01", "node": "cellar"}),
    ]
    for at in ({"station": "A01"}, {"station": "R1"}):
        seeds += [
            ("start_batch", at),
            ("start_batch", {**at, "batch": "B1", "start": early, "charge": charge}),
            ("start_batch", {**at, "batch": "B0", "start": "2026-10-01", "end": "2026-12-01"}),
            ("correct_batch", {**at, "charge": charge, "outcomes": outcomes, "discard": False}),
            ("correct_batch", {**at, "batch": "B1", "start": late, "reopen": False, "source": "lab"}),
            ("end_batch", at),
            ("end_batch", {**at, "end": late, "outcomes": outcomes}),
        ]
    assert {name for name, _ in seeds} == {snake_case(kind.__name__) for kind in get_args(AnyCommand)}
    return seeds


class _Site:
    def __init__(self, folder, stack):
        self.folder, self.stepped, self.heard = folder, None, 0
        models = small_models(folder)
        self.seeds = _seeds(models[1].read_bytes())
        self.instrument = stack.enter_context(NirscanSimulator(folder / "port"))
        self.instrument.scan_s = 0.0
        self.mash = view_of(spectra.mash(55, 1.6, 19, np.random.default_rng(0)))
        self.values = [21.0, 22.0, 23.0, *map(reactor.simulate(1).readings(5).get, reactor.INPUTS)]
        inputs = ", ".join(f'{name} = "receiver.t{n}"' for n, name in enumerate(reactor.INPUTS, 3))
        self.tables = (
            receiver(count=len(self.values))
            + pits("A01", extra=f'model = "{DEMO_MODELS}/pit-demo.npz"')
            + f'[[reactor]]\nid = "R1"\ninputs = {{ {inputs} }}\nmodel = "{DEMO_MODELS}/reactor-demo.npz"\n'
            + bench_tables(self.instrument.path, models=models[1:], station="repeats = 1")
        )
        stack.callback(self._retire)

    def command(self, rng):
        """Some are sound, to move the stations on."""
        name, fields = rng.choice(self.seeds)
        chance = rng.random()
        text = json.dumps({"command": name} | (altered(fields, rng) if chance < 0.65 else fields)).encode()
        return damaged(text, rng, 200) if chance > 0.8 else text

    def prepare(self, text):
        """Before each command: a node, a poll now and then, and the right thing on the window."""
        if self.heard % _LIFE == 0:
            self._retire()
            folder = self.folder / str(self.heard)
            self.stepped = SteppedNode(
                write_config(folder, self.tables, node="allow_simulated_models = true")
            )
        self.heard += 1
        if self.heard % 10 == 0:
            self.stepped.poll(self.values, then=1800)
        self.instrument.view = optics.white_tile if b"take_reference" in text else self.mash

    def wait(self, done):
        while not done():
            self.stepped.jobs.get(timeout=60)()
        self.stepped.settle()

    def _retire(self):
        stepped, self.stepped = self.stepped, None
        if stepped:
            with stepped:
                stepped.restart()


def _outcome(reply):
    assert "The command failed" not in reply.message, reply.message
    return reply.ok


@contextmanager
def plain(folder):
    def parse(text):
        site.prepare(text)
        try:
            command = msgspec.json.decode(text, type=AnyCommand)
        except ValueError:
            return False
        reply = site.stepped.node.execute(command)
        if isinstance(reply, Future):
            reply.add_done_callback(lambda _: site.stepped.jobs.put(int))
            site.wait(reply.done)
            reply = reply.result()
        msgspec.json.encode(reply)
        return _outcome(reply)

    with ExitStack() as stack:
        site = _Site(folder, stack)
        yield site.command, parse


@contextmanager
def signed(folder):
    def make(rng):
        """The command; whether the request or the message round it is damaged too; and how."""
        return site.command(rng), rng.choice(("", "", "request", "message")), rng.random()

    def parse(given):
        text, part, seed = given
        site.prepare(text)
        answers, rng, name = [], random.Random(seed), f"request-{site.heard}"

        def published(topic, message):
            answers.append(msgspec.json.decode(unseal(KEY, topic, message)[0], type=Answer))

        inbox = Inbox(site.stepped.node, KEY, published)
        inbox.hear(seal(KEY, inbox.topic, Request(name)))
        body = msgspec.json.encode(Request(name, answers.pop().challenge, msgspec.Raw(text or b"0")))
        body = damaged(body, rng, 100) if part == "request" else body
        sound = msgspec.json.encode(Signed(msgspec.Raw(body), _signature(KEY, inbox.topic, body)))
        message = damaged(sound, rng) if part == "message" else sound
        inbox.hear(message)
        site.wait(lambda: answers or not message)
        accepted = any(each.reply and _outcome(each.reply) for each in answers)
        assert body.strip() in message or not accepted, "a changed message was obeyed"
        return accepted

    with ExitStack() as stack:
        site = _Site(folder, stack)
        yield make, parse
