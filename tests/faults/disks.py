"""Real full and read-only disks: `unshare -rm python -m tests.faults.disks SCENARIO FOLDER`."""

import contextlib
import random
import resource
import subprocess
import sys
from pathlib import Path

from fermsense.clock import HOUR
from fermsense.commands import Acknowledge, AddNote, StartBatch
from fermsense.stations.pit import history
from tests.support.nodes import SteppedNode, pits, receiver, stored, write_config

CHANNELS = 600


def small_disk(folder):
    (folder / "data").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=5m", "small", folder / "data"], check=True)
    return write_config(folder, receiver(count=CHANNELS) + pits("A01"))


def log(cellar, polls, value=25.0, every_s=HOUR / 20):
    chance = random.Random(polls)
    for _ in range(polls):
        cellar.poll(
            [value] * 3 + [round(chance.uniform(0, 40), 2) for _ in range(CHANNELS - 3)], then=every_s
        )


def causes(cellar):
    return {cause for _, cause, _ in cellar.alarms()}


def curve_hours(cellar):
    batch = cellar.node.stations["A01"]._batches.latest
    return history.load(cellar.node.store, batch).probes["top"].time_h.tolist()


def polls_with(cellar, value):
    return sum(
        each["values"]["t0"] == value for each in stored(cellar.config_path.parent / "data", "readings")
    )


def filled_by_polls(folder):
    with SteppedNode(small_disk(folder)) as cellar:
        cellar.do(StartBatch(station="A01"))
        log(cellar, 1400)
        assert "disk_full" in causes(cellar)
        assert not cellar.node.recorder.problem
        assert curve_hours(cellar) == list(range(70))
        assert len(cellar.events("curve_analysed")) == 68
        messages = stored(folder / "data")
        missing = set(range(1, messages[-1]["seq"])) - {each["seq"] for each in messages}
        told = {seq for gap in cellar.events("gap") for seq in range(gap["first_seq"], gap["last_seq"] + 1)}
        assert missing
        assert missing <= told
        assert max(missing) < min(each["seq"] for each in messages if "values" in each)


def filled_by_another_program(folder):
    with SteppedNode(small_disk(folder)) as cellar:
        cellar.do(StartBatch(station="A01"))
        log(cellar, 10)
        hog = folder / "data/hog"
        for _ in range(6):
            with contextlib.suppress(OSError), hog.open("ab") as file:
                file.write(bytes(6 << 20))
            log(cellar, 20, value=26.0)
        assert cellar.state("A01").probes["top"].temperature == 26.0
        assert causes(cellar) & {"disk_full", "storage_failed"}
        hog.unlink()
        log(cellar, 30, value=27.0)
        assert not causes(cellar)
        assert curve_hours(cellar) == list(range(8))


def read_only_at_boot(folder):
    with SteppedNode(small_disk(folder)) as cellar:
        cellar.do(StartBatch(station="A01", batch="kept"))
        log(cellar, 20)
    subprocess.run(["mount", "-o", "remount,ro", folder / "data"], check=True)
    with SteppedNode(cellar.config_path, cellar.time) as cellar:
        outage(cellar, lambda: subprocess.run(["mount", "-o", "remount,rw", folder / "data"], check=True))


def writes_start_failing(folder):
    with SteppedNode(small_disk(folder)) as cellar:
        cellar.do(StartBatch(station="A01", batch="kept"))
        log(cellar, 20)
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, usual[1]))
        outage(cellar, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, usual))


def outage(cellar, mend):
    log(cellar, 40, value=39.0)
    assert cellar.state("A01").batch.name == "kept"
    assert cellar.state("A01").probes["top"].temperature == 39.0
    assert causes(cellar) >= {"storage_failed", "too_hot"}
    assert cellar.do(AddNote(station="A01", text="x"), ok=False).transient
    cellar.do(Acknowledge())
    mend()
    log(cellar, 20)
    assert "storage_failed" not in causes(cellar)
    assert polls_with(cellar, 39.0) == 40
    assert curve_hours(cellar) == [0, 1, 2, 3]
    changes = [
        each["change"]
        for each in cellar.events("alarm_changed")
        if each["alarm"]["cause"] == "storage_failed"
    ]
    assert changes == ["raised", "acknowledged", "cleared"]


SCENARIOS = (filled_by_polls, filled_by_another_program, read_only_at_boot, writes_start_failing)

if __name__ == "__main__":
    {each.__name__: each for each in SCENARIOS}[sys.argv[1]](Path(sys.argv[2]))
