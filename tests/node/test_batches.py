import csv
import io

import pytest

from fermsense.clock import HOUR
from fermsense.commands import AddNote, CorrectBatch, EndBatch, RecordYield, StartBatch
from fermsense.reading import Reading
from fermsense.times import iso
from tests.support.nodes import START, SteppedNode, pits, receiver, write_config

CHARGE = {"moisture": 54.0, "acidity": 1.8, "starch": 20.5}


def warm(cellar, hours, first=20.0):
    for hour in range(hours):
        cellar.poll([round(first + 0.05 * hour + depth, 2) for depth in range(3)], then=HOUR)


def exported(cli, cellar, *arguments):
    return list(csv.DictReader(io.StringIO(cli("export", *arguments, "-c", cellar.config_path).stdout)))


def test_a_batch_from_charge_to_yield(cellar, cli):
    cellar.do(StartBatch(station="A01", batch="007", charge=CHARGE))
    warm(cellar, 30)
    cellar.restart()
    assert cellar.state("A01").running
    cellar.do(CorrectBatch(station="A01", charge={"moisture": 55.5, "starch": None}))
    warm(cellar, 18, first=21.5)
    cellar.do(EndBatch(station="A01"))
    cellar.do(RecordYield(station="A01", outcomes={"yield": 41.5}))

    (batch,) = exported(cli, cellar, "batches")
    assert (batch["batch"], batch["moisture"], batch["starch"], batch["yield"]) == ("007", "55.5", "", "41.5")
    assert batch["end"] == iso(START + 48 * HOUR)
    curves = exported(cli, cellar, "curves")
    assert [int(row["time_h"]) for row in curves if row["probe"] == "top"] == list(range(48))
    assert {each["age_h"] for each in cellar.events("curve_analysed")} == set(range(3, 49))
    assert len(cellar.events("batch_changed")[-1]["curves"]["bottom"]) == 48


def test_a_batch_entered_after_the_fact_has_its_curve(cellar, cli):
    warm(cellar, 72)
    start, end = iso(START + 10 * HOUR), iso(START + 58 * HOUR)
    cellar.do(StartBatch(station="A01", start=start, end=end, outcomes={"grade": "优"}))
    top = [row for row in exported(cli, cellar, "curves") if row["probe"] == "top"]
    assert (len(top), top[0]["temperature"]) == (48, "20.5")
    assert cellar.events("curve_analysed")[-1]["final"]


def test_hours_are_medians_without_faults_repeats_or_impossible_values(tmp_path, cli):
    with SteppedNode(
        write_config(tmp_path, receiver() + pits("A01", extra="offsets = { top = 0.5 }"))
    ) as cellar:
        cellar.do(StartBatch(station="A01"))
        for value in (20.0, 0.0, 0.0, None, 97.7, 97.7, 97.7, 21.0, 29.0):
            cellar.poll([value, None, None], then=60)
        for _ in range(10):
            cellar.poll(Reading({"t0": 29.0}, {}, repeats=["t0"]), then=60)
        cellar.advance(HOUR)
        assert [row["temperature"] for row in exported(cli, cellar, "curves")] == ["21.5"]
        assert exported(cli, cellar, "readings")[0]["value"] == "20"


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (StartBatch(station="A01"), "is still running"),
        (StartBatch(station="A1"), "Did you mean 'A01'?"),
        (StartBatch(station="A01", batch="old", start="2025-01-01", end="2025-02-01"), "already has a batch"),
        (StartBatch(station="A01", start="2026-02-01", end="2026-04-01"), "one batch at a time"),
        (CorrectBatch(station="A01", charge={"moisture": 0.55}), "must be from 20 to 85 %"),
        (CorrectBatch(station="A01", charge={"moisture": float("nan")}), "must be from"),
        (CorrectBatch(station="A01", charge={"sugar": 1}), "A charge has no 'sugar'"),
        (CorrectBatch(station="A01", batch="old", reopen=True), "one batch at a time"),
        (EndBatch(station="A01", end="2027-06-01"), "in the future"),
        (EndBatch(station="A01", end="2026-06-01"), "before its start"),
        (RecordYield(station="A01", outcomes={"yield": 0.41}), "per cent"),
        (AddNote(station="A01", text=" "), "empty"),
    ],
)
def test_a_refused_command_changes_nothing(cellar, command, complaint):
    cellar.do(StartBatch(station="A01", batch="old", start="2026-01-01", end="2026-03-01"))
    cellar.do(StartBatch(station="A01", batch="new", charge=CHARGE))
    warm(cellar, 4)
    before = cellar.state("A01").batch, cellar.node.store.journal.last_id()
    assert complaint in cellar.do(command, ok=False).message
    assert (cellar.state("A01").batch, cellar.node.store.journal.last_id()) == before


def test_a_mistaken_end_or_start_can_be_undone(cellar):
    cellar.do(StartBatch(station="A01", batch="real"))
    cellar.advance(HOUR)
    cellar.do(EndBatch(station="A01"))
    cellar.advance(HOUR)
    cellar.do(StartBatch(station="A01", batch="slip"))
    cellar.do(CorrectBatch(station="A01", discard=True))
    cellar.do(CorrectBatch(station="A01", reopen=True))
    assert (cellar.state("A01").batch.name, cellar.state("A01").running) == ("real", True)


def test_the_shell_works_while_the_daemon_is_stopped(tmp_path, cli):
    config = ("-c", write_config(tmp_path, receiver() + pits("<b>=1+1/#")))
    cli(
        "batch",
        "start",
        "<b>=1+1/#",
        "--name",
        "=1+1",
        "--at",
        "2026年1月5日 8:00",
        "--moisture",
        54,
        *config,
    )
    cli("batch", "end", "<b>=1+1/#", "--at", "2026-03-05", *config)
    cli("batch", "yield", "<b>=1+1/#", 41.5, *config)
    cli("batch", "note", "<b>=1+1/#", "窖泥开裂", *config)
    assert (
        "must be from"
        in cli("batch", "correct", "<b>=1+1/#", "--name", "=1+1", "--starch", 0.2, *config, expect=2).stderr
    )
    row = cli("batch", "list", *config).stdout.splitlines()[1]
    assert "41.5" in row
    assert not row.startswith("=")
    assert "窖泥开裂" in cli("export", "notes", *config).stdout
    assert "not running" in cli("status", *config, expect=1).stderr
    assert "Did you mean 'curves'?" in cli("export", "curve", *config, expect=2).stderr
