"""SIGKILL at random moments: `python -m tests.faults.kills FOLDER KILLS SEED`."""

import itertools
import os
import random
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from fermsense import model_files
from fermsense.analysis import model_file
from fermsense.clock import HOUR
from fermsense.commands import AddNote, DeployModel, RollBackModel, StartBatch
from fermsense.simulator.time import SteppedTime
from fermsense.store import Store, schema
from tests.support.nodes import DEMO_MODELS, START, SteppedNode, pits, receiver, stored, write_config

# A later format that takes long enough to be interrupted.
MIGRATION = """CREATE TABLE later (n); INSERT INTO later WITH RECURSIVE numbers(n) AS
               (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 40000) SELECT n FROM numbers;
               CREATE INDEX later_by_n ON later (n)"""


def kill_during(work, within_s, chance):
    """Run `work(tell)` in a child that dies at a random moment. Returns what it had told by then."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            work(lambda line: os.write(writing, f"{line}\n".encode()))
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading) as told:  # noqa: PTH123
        first = told.readline()
        time.sleep(chance.uniform(0, within_s))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the child failed by itself"
        return (first + told.read()).splitlines()


def busy_node(config, now, models, mark):
    def work(tell):
        tell("starting")
        cellar = SteppedNode(config, SteppedTime(now, boot_id=str(mark)))
        cellar.node.execute(StartBatch(station="A01"))
        for step in itertools.count():
            value = 1000 * mark + step
            cellar.poll([25.0] * 6 + [value], then=HOUR / 3)
            tell(f"poll {value}")
            cellar.do(AddNote(station="A01", text=str(value)))
            tell(f"note {value}")
            cellar.do(RollBackModel() if step % 3 == 2 else DeployModel(model=models[step % 3]))

    return work


def migrating(path):
    def work(tell):
        tell("starting")
        schema.migrate(sqlite3.connect(path, isolation_level=None), path, (*schema.MIGRATIONS, MIGRATION))
        signal.pause()

    return work


def check_node(config, now, told):
    data_dir = config.parent / "data"
    with SteppedNode(config, SteppedTime(now, boot_id="check")) as cellar:
        assert not cellar.node.recorder.problem
        assert cellar.node.store.connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        first, second = (cellar.node.stations[pit].lineup for pit in ("A01", "A02"))
        assert first.info == second.info, "a swap reached one pit only"
        assert not first.problems
    messages = stored(data_dir)
    assert [each["seq"] for each in messages] == list(range(1, len(messages) + 1))
    kept = {f"poll {each['values']['t6']:.0f}" for each in messages if "values" in each}
    kept |= {f"note {each['text']}" for each in messages if "text" in each}
    assert set(told) - {"starting"} <= kept, "something committed was lost"
    assert not list(data_dir.glob("damaged-*"))
    return len(told) - 1


def check_migration(path, messages):
    with closing(sqlite3.connect(path)) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert copy.execute("SELECT count(*) FROM messages").fetchone() == (messages,)
        made = copy.execute("SELECT count(*) FROM sqlite_schema WHERE name LIKE 'later%'").fetchone()[0]
        assert (copy.execute("PRAGMA user_version").fetchone()[0] - len(schema.MIGRATIONS), made) in [
            (0, 0),
            (1, 2),
        ]


def campaign(folder, kills, seed):
    """Returns how many acknowledged commits were checked."""
    chance, checked = random.Random(seed), 0
    model = model_files.load_any(DEMO_MODELS / "pit-demo.npz")
    models = [model_file.encode(replace(model, card=replace(model.card, method=name))) for name in "ab"]
    for kill in range(kills):
        # A fresh node now and then, so that kills hit the first start too.
        home = folder / f"node-{kill // 20}"
        tables = receiver(count=7) + pits("A01", "A02")
        config, now = (
            write_config(home, tables, node="allow_simulated_models = true"),
            START + kill % 20 * 48 * HOUR,
        )
        if kill % 5 == 4:
            copy = home / f"copy-{kill}.db"
            with Store.read(home / "data") as store, closing(sqlite3.connect(copy)) as target:
                store.connection.backup(target)
            kill_during(migrating(copy), 0.05, chance)
            check_migration(copy, len(stored(home / "data")))
        else:
            told = kill_during(busy_node(config, now, models, kill), 0.01 if kill % 20 == 0 else 0.15, chance)
            checked += check_node(config, now + 47 * HOUR, told)
    return checked


if __name__ == "__main__":
    print(campaign(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
