import numpy as np
import pytest

from fermsense.clock import DAY, HOUR
from fermsense.commands import Acknowledge, EndBatch, StartBatch
from fermsense.reading import Reading
from fermsense.simulator.pit import simulate
from tests.support.cellars import PROCESS_ALARMS, alarms_raised
from tests.support.nodes import SteppedNode, pits, receiver, running, write_config
from tests.support.waiting import wait_until


@pytest.fixture
def cellar(tmp_path):
    with SteppedNode(write_config(tmp_path, receiver(poll_s=600) + pits("A01"))) as node:
        yield node


def hold(cellar, top, hours):
    for _ in range(round(6 * hours)):
        cellar.poll([top, 30.0, 30.0], then=600)


def test_an_alarm_has_delay_and_hysteresis_and_its_life_is_kept(cellar, cli):
    too_hot = [("A01", "too_hot", "top")]
    hold(cellar, 35.0, 1)
    hold(cellar, 60.0, 1 / 3)
    hold(cellar, 35.0, 1)
    assert cellar.events("alarm_changed") == []
    hold(cellar, 38.5, 1.5)
    assert cellar.alarms() == too_hot

    cellar.do(Acknowledge())
    cellar.restart()
    hold(cellar, 36.5, 3)
    assert cellar.alarms() == too_hot
    assert cellar.state("A01").alarms[0].acknowledged
    hold(cellar, None, 0.5)
    assert cellar.alarms() == too_hot
    hold(cellar, 35.0, 2)
    assert cellar.alarms() == []

    events = cellar.events("alarm_changed")
    assert [each["change"] for each in events] == ["raised", "acknowledged", "cleared"]
    assert len({each["alarm"]["id"] for each in events}) == 1
    assert "Too hot: top: 38.5, limit 37" in cli("export", "alarms", "-c", cellar.config_path).stdout


def test_one_radio_spike_polled_for_an_hour_raises_nothing(cellar):
    hold(cellar, 30.0, 1)
    for minute in range(60):
        cellar.poll(Reading({"t0": 55.0, "t1": 30.0, "t2": 30.0}, {}, age_s={"t0": 60.0 * minute}), then=60)
    assert cellar.alarms() == []


def test_a_sudden_sustained_rise_is_never_cleaned_away(cellar):
    cellar.do(StartBatch(station="A01"))
    for hour in range(72):
        hold(cellar, 22 + hour / 50, 1)
    for hour in range(14):
        hold(cellar, 24 + 1.2 * hour, 1)
    assert {cause for _, cause, _ in cellar.alarms()} >= {"heating_too_fast", "too_hot"}


def test_probe_faults(cellar):
    cellar.do(StartBatch(station="A01"))
    for step in range(6 * 50):
        values = {"t0": None, "t1": 25.0, "t2": 25 + step / 200}
        cellar.poll(Reading(values, {"t0": "no_sensor"}, battery_v={"t1": 3.0, "t2": 2.4}), then=600)
    faults = [
        ("A01", "low_battery", "bottom"),
        ("A01", "probe_frozen", "middle"),
        ("A01", "probe_silent", "top"),
    ]
    assert cellar.alarms() == faults
    cellar.do(EndBatch(station="A01"))
    assert ("A01", "probe_frozen", "middle") not in cellar.alarms()


@pytest.mark.parametrize("how", ["unplugged", "silent", "no radio"])
def test_a_lost_receiver_is_one_alarm_and_shows_no_old_value(tmp_path, how):
    tables = receiver(count=300, poll_s=600) + pits(*(f"P{n}" for n in range(100)))
    with SteppedNode(write_config(tmp_path, tables)) as cellar:
        cellar.poll([25.0] * 300, then=600)
        if how == "unplugged":
            cellar.node.report("receiver", "the port is gone")
        for _ in range(18):
            cellar.advance(600) if how == "silent" else cellar.poll([None] * 300, then=600)
        assert cellar.alarms() == [("node", "instrument_lost", "receiver")]
        assert cellar.state("P7").probes["top"].temperature is None
        cellar.node.report("receiver", None)
        for _ in range(2):
            cellar.poll([25.0] * 300, then=600)
        assert cellar.alarms() == []
        assert len(cellar.events("alarm_changed")) == 2


def test_a_removed_pit_takes_its_alarms_along(cellar, tmp_path):
    hold(cellar, 39.0, 2)
    write_config(tmp_path, receiver(poll_s=600) + pits("B01"))
    cellar.restart()
    assert cellar.alarms() == []
    assert cellar.events("alarm_changed")[-1]["change"] == "cleared"


def test_a_failing_station_is_an_alarm_and_stops_nothing(cellar, monkeypatch):
    monkeypatch.setattr(cellar.node.stations["A01"], "tick", lambda: np.ones(2) @ np.ones(3))
    hold(cellar, 25.0, 1)
    assert cellar.alarms() == [("A01", "station_failed", "")]
    assert cellar.node.health.seq == 7


def test_a_growing_backlog_is_an_alarm(tmp_path):
    config = write_config(tmp_path, '[mqtt]\nurl = "mqtt://127.0.0.1:1"\n' + receiver())
    with SteppedNode(config) as cellar:
        cellar.poll([25.0] * 3, then=DAY)
    with running(config, cellar.time) as daemon:
        wait_until(lambda: "backlog" in [alarm.cause for alarm in daemon.node.health.alarms])
        assert daemon.node.health.broker.backlog_age_s > 23 * HOUR


def test_simulated_mishaps_raise_process_alarms_and_healthy_batches_do_not(tmp_path):
    batches = simulate(["healthy", "overheated", "stalled"], seed=11, days=16)
    healthy, overheated, stalled = (causes & PROCESS_ALARMS for causes in alarms_raised(tmp_path, batches))
    assert (healthy, "too_hot" in overheated, stalled) == (set(), True, {"not_heating"})
