import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from fermsense.clock import DAY, HOUR
from fermsense.commands import AddNote, StartBatch
from fermsense.errors import FermsenseError
from fermsense.store import Store
from tests.faults import disks
from tests.support.nodes import SteppedNode, pits, receiver, stored, write_config


def run(*command):
    done = subprocess.run([str(each) for each in command], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def used(tmp_path):
    """A stopped node with three days of a batch."""
    with SteppedNode(write_config(tmp_path, receiver() + pits("A01"))) as cellar:
        cellar.do(StartBatch(station="A01", batch="kept"))
        for hour in range(72):
            cellar.poll([20 + hour / 20] * 3, then=HOUR)
    return cellar


def test_kills_lose_nothing_committed(tmp_path):
    assert int(run(sys.executable, "-m", "tests.faults.kills", tmp_path, 15, 1)) > 0


@pytest.mark.parametrize("scenario", [each.__name__ for each in disks.SCENARIOS])
def test_a_failing_disk(tmp_path, scenario):
    run("unshare", "-rm", sys.executable, "-m", "tests.faults.disks", scenario, tmp_path)


def test_a_ruined_database_is_set_aside_whole_and_measuring_goes_on(used, tmp_path):
    old_stream, database = used.node.health.stream, tmp_path / "data/fermsense.db"
    ruined = random.Random(0).randbytes(50_000)
    database.write_bytes(ruined)
    with SteppedNode(used.config_path, used.time) as cellar:
        cellar.poll([21.0] * 3, then=60)
        assert [cause for _, cause, _ in cellar.alarms()] == ["database_damaged"]
        assert cellar.node.health.stream != old_stream
        assert len(stored(tmp_path / "data", "readings")) == 1
    assert (tmp_path / "data/damaged-1/fermsense.db").read_bytes() == ruined


def test_one_bad_page_costs_only_its_own_rows(used, tmp_path):
    database = tmp_path / "data/fermsense.db"
    with closing(sqlite3.connect(database)) as connection:
        root = connection.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = 'messages_by_time'"
        ).fetchone()[0]
    before = stored(tmp_path / "data")
    with database.open("r+b") as file:
        file.seek((root - 1) * 1024)
        file.write(b"\xff" * 1024)
    with SteppedNode(used.config_path, used.time) as cellar:
        cellar.poll([24.0] * 3, then=60)
        cellar.advance(60)
        assert "database_damaged" in [cause for _, cause, _ in cellar.alarms()]
        assert cellar.state("A01").batch.name == "kept"
        after = stored(tmp_path / "data")
    assert after[: len(before)] == before
    assert after[len(before)]["seq"] == 1
    assert any(each.get("values", {}).get("t0") == 24.0 for each in after)


@pytest.mark.parametrize("seed", range(12))
def test_random_damage_never_stops_the_measuring(used, tmp_path, seed):
    database, chance = tmp_path / "data/fermsense.db", random.Random(seed)
    with database.open("r+b") as file:
        for _ in range(8):
            file.seek(chance.randrange(database.stat().st_size // 512) * 512)
            file.write(chance.randbytes(512))
    with SteppedNode(used.config_path, used.time) as cellar:
        for _ in range(5):
            cellar.poll([24.0] * 3, then=HOUR)
        assert not cellar.node.recorder.problem
        assert cellar.state("A01").probes["top"].temperature == 24.0


def test_a_backup_taken_while_running_restores_under_a_new_stream(used, tmp_path, cli):
    config, backup = ("-c", used.config_path), tmp_path / "backup.db"
    with SteppedNode(used.config_path, used.time) as cellar:
        cellar.do(AddNote(station="A01", text="before"))
        curves, messages = cli("export", "curves", *config).stdout, stored(tmp_path / "data")
        cli("backup", backup, *config)
        assert "already exists" in cli("backup", backup, *config, expect=2).stderr
        cellar.do(AddNote(station="A01", text="after"))
        assert "Stop it first" in cli("restore", backup, *config, expect=1).stderr
    assert "cannot be restored" in cli("restore", used.config_path, *config, expect=2).stderr
    cli("restore", backup, *config)
    with SteppedNode(used.config_path, used.time) as cellar:
        cellar.do(AddNote(station="A01", text="again"))
        assert [each["text"] for each in cellar.events("note_added")] == ["before", "again"]
    restored = stored(tmp_path / "data")
    old, new = restored[: len(messages)], restored[len(messages)]
    assert old == messages
    assert (new["seq"], new["stream"] == old[-1]["stream"]) == (1, False)
    assert cli("export", "curves", *config).stdout == curves
    assert (tmp_path / "data/replaced-1/fermsense.db").exists()


def test_a_newer_database_is_refused_untouched(used, tmp_path, cli):
    with closing(sqlite3.connect(tmp_path / "data/fermsense.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "has format 99" in cli("export", "batches", "-c", used.config_path, expect=2).stderr
    with pytest.raises(FermsenseError, match="Upgrade fermsense"):
        SteppedNode(used.config_path)
    assert not list(tmp_path.glob("data/damaged*"))


def test_one_daemon_to_a_folder_and_every_commit_is_synced(used):
    with SteppedNode(used.config_path) as cellar:
        pragma = cellar.node.store.connection.execute
        assert (pragma("PRAGMA journal_mode").fetchone(), pragma("PRAGMA synchronous").fetchone()) == (
            ("wal",),
            (2,),
        )
        with pytest.raises(FermsenseError, match="Another fermsense"):
            SteppedNode(used.config_path)


@pytest.mark.parametrize(("mqtt", "polls_left"), [("", 2), ('[mqtt]\nurl = "mqtt://127.0.0.1:1"\n', 74)])
def test_polls_expire_only_once_sent(used, tmp_path, cli, mqtt, polls_left):
    config = write_config(tmp_path, mqtt + receiver() + pits("A01"), node="retention_days = 2")
    with SteppedNode(config, used.time) as cellar:
        cellar.advance(3 * DAY)
        for _ in range(2):
            cellar.poll([25.0] * 3, then=60)
    assert len(stored(tmp_path / "data", "readings")) == polls_left
    assert len(cli("export", "curves", "-c", config).stdout.splitlines()) == 1 + 3 * 72
    with Store.read(tmp_path / "data") as store:
        assert store.journal.position()[1] == stored(tmp_path / "data")[-1]["seq"]
