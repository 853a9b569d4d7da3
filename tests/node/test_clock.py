import pytest

from fermsense.clock import DAY, HOUR
from fermsense.commands import SetClock, StartBatch
from fermsense.simulator.time import SteppedTime
from fermsense.stations.batches import Batch
from fermsense.stations.pit import history
from fermsense.times import iso, parse_time
from tests.support.nodes import START, SteppedNode, pits, receiver, stored, write_config


def log(cellar, hours, value):
    for hour in range(hours):
        cellar.poll([value + 0.01 * hour] * 3, then=HOUR)


def top_curve(cellar):
    store = cellar.node.store
    series = history.load(store, store.records.latest(Batch, "A01")[0]).probes["top"]
    return dict(zip(series.time_h, series.temperature, strict=True))


@pytest.fixture
def after_a_power_cut(cellar):
    """Ten hours logged, two days without power, then five hours on a clock that is far behind."""
    cellar.do(StartBatch(station="A01"))
    log(cellar, 10, 20.0)
    cellar.restart(SteppedTime(START - 30 * DAY, boot_id="second", synced=False))
    log(cellar, 5, 22.0)
    return cellar


@pytest.mark.parametrize("source", ["ntp", "operator"])
def test_times_are_marked_and_then_corrected(after_a_power_cut, source):
    cellar, true_time = after_a_power_cut, START + 63 * HOUR
    polls = stored(cellar.node.config.node.data_dir, "readings")
    assert [each["clock"] for each in polls] == ["synced"] * 10 + ["untrusted"] * 5
    assert [each["time"] for each in polls] == sorted(each["time"] for each in polls)
    assert cellar.state("A01").age_uncertain
    assert cellar.events("curve_analysed")[-1]["age_uncertain"]
    assert ("node", "clock_untrusted", "") in cellar.alarms()

    cellar.restart()
    if source == "ntp":
        cellar.time.epoch, cellar.time.synced = START + 58 * HOUR, True
        cellar.advance(5)
    else:
        cellar.do(SetClock(time=iso(true_time)))
    log(cellar, 2, 23.0)

    corrected = stored(cellar.node.config.node.data_dir, "readings")[10:15]
    assert [each["clock"] for each in corrected] == ["corrected"] * 5
    assert [parse_time(each["time"]) for each in corrected] == pytest.approx(
        [START + hour * HOUR for hour in range(58, 63)], abs=1
    )
    curve = top_curve(cellar)
    assert list(curve) == [*range(10), *range(58, 65)]
    assert (curve[9], curve[58], curve[63]) == (20.09, 22.0, 23.0)
    assert not cellar.state("A01").age_uncertain
    assert cellar.alarms() == []
    (event,) = cellar.events("clock_corrected")
    assert event["first_seq"] <= corrected[0]["seq"]


def test_the_operators_time_survives_a_restart_but_not_a_reboot(after_a_power_cut):
    cellar = after_a_power_cut
    cellar.do(SetClock(time=iso(START + 63 * HOUR)))
    cellar.restart()
    assert (cellar.node.clock.trust, cellar.node.clock.now()) == ("manual", START + 63 * HOUR)
    cellar.restart(SteppedTime(START, boot_id="third", synced=False))
    assert cellar.node.clock.trust == "untrusted"
    assert cellar.node.clock.now() >= START + 63 * HOUR


def test_a_mistyped_time_is_refused_or_can_be_mended(after_a_power_cut):
    cellar = after_a_power_cut
    assert "before the previous one ended" in cellar.do(SetClock(time="2026-01-03 15:00"), ok=False).message
    assert "Check the year" in cellar.do(SetClock(time="2072-01-03 15:00"), ok=False).message
    cellar.do(SetClock(time=iso(START + 200 * DAY)))
    cellar.do(SetClock(time=iso(START + 63 * HOUR)))
    assert list(top_curve(cellar)) == [*range(10), *range(58, 63)]


def test_a_start_stamped_by_a_wrong_clock_moves_but_a_typed_one_stays(tmp_path):
    config = write_config(tmp_path, receiver(count=6) + pits("A01", "A02"))
    with SteppedNode(config, SteppedTime(START, synced=False)) as cellar:
        cellar.advance(2 * HOUR)
        cellar.do(StartBatch(station="A01"))
        cellar.do(StartBatch(station="A02", start=iso(START + HOUR)))
        cellar.do(SetClock(time=iso(START + 12 * HOUR)))
        assert cellar.state("A01").batch.start == iso(START + 12 * HOUR)
        assert cellar.state("A02").batch.start == iso(START + HOUR)
        assert cellar.events("batch_changed")[-2]["batch"]["start"] == iso(START + 12 * HOUR)


@pytest.mark.parametrize("step", [-3 * DAY, 3 * DAY])
def test_a_date_that_nobody_vouches_for_is_ignored(cellar, step):
    cellar.do(StartBatch(station="A01"))
    log(cellar, 3, 20.0)
    cellar.time.epoch, cellar.time.synced = START + step, False
    log(cellar, 3, 21.0)
    assert list(top_curve(cellar)) == list(range(6))
    assert cellar.node.clock.trust == "synced"


@pytest.mark.parametrize("step", [-2 * HOUR, 400 * DAY])
def test_logging_goes_on_when_ntp_steps_the_time(cellar, step):
    cellar.do(StartBatch(station="A01"))
    log(cellar, 4, 20.0)
    cellar.time.epoch += step
    cellar.advance(5)
    log(cellar, 4, 21.0)
    assert cellar.events("clock_corrected")[0]["shift_s"] == step
    assert top_curve(cellar)[7 + step // HOUR] == 21.03


def test_a_declared_rtc_is_trusted_unless_it_has_run_down(tmp_path):
    config = write_config(tmp_path, receiver() + pits("A01"), node="rtc = true")
    with SteppedNode(config, SteppedTime(START, synced=False)) as cellar:
        assert cellar.node.clock.trust == "rtc"
        log(cellar, 2, 20.0)
        cellar.restart(SteppedTime(START - DAY, boot_id="second", synced=False))
        assert cellar.node.clock.trust == "untrusted"
