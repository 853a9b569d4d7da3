"""The whole loop over two nodes, on the shipped broker, with every message checked against its schema."""

import json
import time

import jsonschema
import numpy as np
import pytest

from fermsense import model_files, topics
from fermsense.clock import HOUR
from fermsense.commands import EndBatch, RecordYield, StartBatch
from fermsense.simulator import optics, spectra
from fermsense.simulator.nirscan import NirscanSimulator
from fermsense.simulator.pit import simulate
from fermsense.simulator.time import SteppedTime
from fermsense.stations.reactor.lab import AddLabValue
from fermsense_lab.fleet.connection import load_settings
from fermsense_lab.fleet.dispatch import COMMAND_TYPES, Dispatcher
from fermsense_lab.fleet.schemas import schemas
from tests.fleet.helpers import REPOSITORY, ShippedBroker, on_loop, online, rows, settle
from tests.support.benches import bench_tables, save_mash_model, view_of
from tests.support.cellars import polls
from tests.support.mosquitto import Subscriber
from tests.support.nodes import pits, reading, receiver
from tests.support.sites import collecting, wait_for_count
from tests.support.waiting import wait_until

PITS = [f"{n}号窖" for n in range(1, 33)]
REACTOR = '[[reactor]]\nid = "R1"\ninputs = { temperature = "receiver.t0" }\n'
SCHEMAS = REPOSITORY / "docs" / "schemas"


def ferment(cellar, clock, batches):
    """All their hours at once. The node then catches up from its store, as it does after a stall."""

    def feed():
        for values in polls(batches):
            cellar.node.take("receiver", reading(values), clock.monotonic())
            clock.advance(HOUR)

    on_loop(cellar, feed)
    settle(cellar)


class Distillery:
    def __init__(self, folder, broker, toolkit, dispatcher):
        self.folder, self.toolkit, self.dispatcher = folder, toolkit, dispatcher
        self.config, self.database = broker.file("engineer"), str(folder / "site.db")
        self.nodes = dispatcher.nodes(["cellar"])

    def run(self, *arguments):
        return self.toolkit(*arguments, "-c", self.config).stdout

    def tell_cellar(self, command):
        ((_, reply),) = self.dispatcher.send(self.nodes, {"cellar": command}, 60)
        assert reply.ok, reply.message

    def export(self, table):
        path = self.folder / f"{table}.csv"
        self.run("collect", "--database", self.database, "--export", table, "-o", path)
        return rows(path.read_text(encoding="utf-8-sig"))

    def catch_up(self, *daemons):
        for daemon in daemons:
            settle(daemon)
            daemon.node.clock.source.advance(15)  # Its next health shows how far its numbers go.
            settle(daemon)
        wait_for_count(self.database, sum(on_loop(each, each.node.store.journal.last_id) for each in daemons))


def scan_and_charge(site, instrument, batches):
    instrument.scan_s, instrument.view = 0.0, optics.white_tile
    site.run("send", "lab", "take_reference", "station=bench")
    for pit, each in zip(PITS, batches, strict=True):
        site.tell_cellar(StartBatch(station=pit, charge={} if pit == PITS[0] else each.batch.charge))
    true = [batches[0].batch.charge[name] for name in ("moisture", "acidity", "starch")]
    instrument.view = view_of(spectra.mash(*true, np.random.default_rng(0)))
    site.run("send", "lab", "scan_sample", "station=bench", "sample=S1", f"pit={PITS[0]}", "node=cellar")


def record_yields(site, batches):
    for pit, each in zip(PITS, batches, strict=True):
        site.tell_cellar(EndBatch(station=pit))
        site.tell_cellar(RecordYield(station=pit, outcomes=each.batch.outcomes))


def test_scan_charge_ferment_collect_train_deploy_forecast_and_roll_back(tmp_path, lab):
    clock, batches = SteppedTime(time.time() // HOUR * HOUR + HOUR), simulate(len(PITS), seed=3, days=40)
    models = [save_mash_model(tmp_path / f"{name}.npz", name) for name in ("moisture", "acidity", "starch")]
    wiring = receiver(count=3 * len(PITS)) + pits(*PITS) + REACTOR
    with (
        ShippedBroker(tmp_path / "broker", "cellar", "lab") as broker,
        Subscriber(broker, login=("engineer", "secret"), ca_file=broker.ca_file) as witness,
        NirscanSimulator(tmp_path / "port") as instrument,
        online(tmp_path, "lab", broker.table("lab") + bench_tables(instrument.path, models=models)) as bench,
        online(tmp_path, "cellar", broker.table("cellar") + wiring, clock) as cellar,
        Dispatcher(load_settings(broker.file("engineer"), None)) as dispatcher,
    ):
        site = Distillery(tmp_path, broker, lab, dispatcher)
        scan_and_charge(site, instrument, batches)
        site.tell_cellar(StartBatch(station="R1"))
        site.tell_cellar(AddLabValue(station="R1", value=0.4))
        # It starts late, so it must fetch the beginning from the nodes.
        with collecting(load_settings(broker.file("collector"), None), site.database):
            ferment(cellar, clock, batches)
            record_yields(site, batches)
            site.catch_up(cellar, bench)

            table = {row["pit"]: row for row in site.export("batches")}
            assert [float(table[f"cellar/{pit}"]["yield"]) for pit in PITS] == [
                b.batch.outcomes["yield"] for b in batches
            ]
            scanned = float(table[f"cellar/{PITS[0]}"]["moisture"])
            assert scanned == pytest.approx(batches[0].batch.charge["moisture"], abs=2)
            assert [row["sample"] for row in site.export("spectra")] == ["lab/S1"]
            site.export("curves")
            model = tmp_path / "yield.npz"
            tables = tmp_path / "curves.csv", "--batches", tmp_path / "batches.csv"
            lab("train", "pit", *tables, "--target", "yield", "-o", model)
            model_id = model_files.load_any(model).card.id

            site.run("deploy", model, "--all", "--shadow")
            site.tell_cellar(StartBatch(station=PITS[1], batch="next", charge=batches[1].batch.charge))
            ferment(cellar, clock, simulate(len(PITS), seed=3, days=20, faults=False))
            site.catch_up(cellar, bench)
            assert {(row["model"], row["shadow_model"]) for row in site.export("shadow")} == {("", model_id)}

            assert [row["node"] for row in rows(site.run("deploy", model, "--all"))] == ["cellar"]
            settle(cellar)
            result = wait_until(lambda: witness.heard(f"state/{PITS[1]}")[-1].get("result"))
            assert (result["model"], result["status"]) == (model_id, "ok"), result
            assert result["prediction"] == pytest.approx(batches[1].expected_yield, abs=5)

            site.run("rollback", "--all")
            wait_until(lambda: "result" not in witness.heard(f"state/{PITS[1]}")[-1])
    assert_schemas_hold(witness.messages)


def assert_schemas_hold(messages):
    """On the last few messages of each kind, event and station."""
    by_kind = {}
    for message in messages:
        kind = topics.split(message.topic)[1]
        if kind != "status":
            body = json.loads(message.payload)
            command = body.get("body", {}).get("command", {}).get("command")
            by_kind.setdefault((kind, body.get("event"), body.get("kind"), command), []).append(body)
    assert {kind for kind, *_ in by_kind} == schemas().keys() - {"gone"}
    for (kind, *_), bodies in by_kind.items():
        validator = jsonschema.Draft202012Validator(json.loads((SCHEMAS / f"{kind}.json").read_text()))
        for body in bodies[-3:]:
            validator.validate(body)
        assert not validator.is_valid({})


def test_the_schemas_are_current():
    published = {path.stem: json.loads(path.read_text()) for path in SCHEMAS.glob("*.json")}
    remedy = "run `python -m fermsense_lab.fleet.schemas docs/schemas`"
    assert published == {kind: json.loads(text) for kind, text in schemas().items()}, remedy
    for schema in published.values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_the_manual_names_every_topic_event_and_command():
    definitions = json.loads(schemas()["events"])["$defs"].values()
    events = [each["properties"]["event"]["enum"][0] for each in definitions if "event" in each["properties"]]
    manual = (REPOSITORY / "docs" / "mqtt.md").read_text()
    assert [name for name in [*schemas(), *events, *COMMAND_TYPES] if f"`{name}" not in manual] == []
