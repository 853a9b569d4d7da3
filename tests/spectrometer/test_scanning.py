import itertools

import numpy as np
import pytest

from fermsense.clock import HOUR
from fermsense.commands import DeployModel
from fermsense.simulator import optics, spectra
from fermsense.simulator.time import SteppedTime
from fermsense.stations.spectrometer import history
from fermsense.stations.spectrometer.commands import ScanSample, TakeReference
from tests.support.benches import view_of
from tests.support.nodes import START
from tests.support.waiting import wait_until


def test_starches_are_named_and_a_foreign_powder_is_not(open_bench):
    bench = open_bench("kind")
    bench.white()
    for kind in ("corn", "potato"):
        reply = bench.scan(bench.powder(kind))
        assert f"kind {kind}" in reply.message
        assert bench.state.sample == reply.data
    (result,) = bench.scan(bench.powder("foreign")).data.results
    assert (result.status, result.prediction) == ("outside", None)
    assert "none of corn, potato" in result.reason


def test_several_models_score_one_scan(open_bench):
    bench = open_bench("kind", "moisture", "starch")
    bench.white()
    kind, moisture, starch = bench.scan(bench.mash(54.0)).data.results
    assert kind.status == "outside"
    assert moisture.prediction == pytest.approx(54, abs=1.5)
    assert starch.prediction == pytest.approx(19, abs=2)


@pytest.mark.parametrize("driver", ["nirscan", "nirone"])
def test_the_published_raw_scans_give_the_true_absorbance(open_bench, driver):
    bench = open_bench(driver=driver)
    bench.node.do(TakeReference(station="bench", reference="dark"))
    bench.white()
    material = bench.powder("corn")
    assert "no model" in bench.scan(material, repeats=2).message
    scans = {each["scan"]["id"]: each["scan"] for each in bench.node.events("scanned")}
    scan = list(scans.values())[-1]
    dark = np.mean(scans[scan["dark"]]["counts"], axis=0) if driver == "nirone" else 0
    white = np.mean(scans[scan["white"]]["counts"], axis=0)
    true = spectra.reflectance(material, np.array(scan["wavelengths"]))
    assert len(scan["counts"]) == 2
    assert (np.mean(scan["counts"], axis=0) - dark) / (white - dark) == pytest.approx(true, abs=1e-3)
    assert scan["absorbance"] == pytest.approx(-np.log10(true), abs=2e-3)


def test_references_are_asked_for_in_order(open_bench):
    bench = open_bench(driver="nirone")
    assert bench.state.next == "dark"
    assert bench.white(ok=False).data.cause == "needs_dark"
    bench.white(reference="dark")
    assert "fermsense scan white" in bench.scan(bench.mash(), ok=False).message
    bench.white()
    assert bench.state.next == "sample"


def test_a_reference_survives_a_restart_then_expires_with_an_alarm(open_bench):
    bench = open_bench()
    assert bench.alarms() == []
    bench.white()
    bench.node.restart()
    bench.scan(bench.mash())
    bench.node.advance(4 * HOUR + 1)
    assert "expired" in bench.scan(bench.mash(), ok=False).message
    assert bench.alarms() == [("reference_expired", "white")]
    bench.white()
    assert bench.alarms() == []


def test_a_reference_from_before_a_boot_without_a_clock_has_expired(open_bench):
    bench = open_bench()
    bench.white()
    bench.node.restart(SteppedTime(START, synced=False, boot_id="next"))
    assert bench.state.references["white"].status == "expired"


def test_references_belong_to_one_instrument_and_its_settings(open_bench):
    bench = open_bench(driver="nirone")
    bench.white(reference="dark")
    bench.white()
    bench.instrument.serial = "OTHER"
    assert "no dark reference for this instrument" in bench.scan(bench.mash(), ok=False).message
    bench.instrument.serial = "SIM0001"
    bench.wait_for(lambda: "SIM0001" in bench.state.instrument)
    bench.scan(bench.mash())
    bench.instrument.range_nm = (1560.0, 1950.0)
    assert "settings have changed" in bench.scan(bench.mash(), ok=False).message


def wobbling(material):
    gains = itertools.cycle([1.0, 0.9])
    return lambda wavelengths: next(gains) * view_of(material)(wavelengths)


@pytest.mark.parametrize(
    ("cause", "brightness", "view"),
    [
        ("saturated", 60, view_of),
        ("weak_lamp", 0.3, view_of),
        ("empty_window", 1, lambda _: optics.empty_window),
        ("brighter_than_white", 1, lambda _: lambda nm: np.full_like(nm, 1.6)),
        ("repeats_disagree", 1, wobbling),
    ],
)
def test_a_bad_scan_is_refused_but_kept(open_bench, cause, brightness, view):
    bench = open_bench("kind")
    bench.white()
    bench.instrument.brightness = brightness
    assert bench.scan(view(bench.powder("corn")), ok=False).data.cause == cause
    assert (bench.state.refusal.cause, bench.state.sample) == (cause, None)
    kept = bench.node.events("scanned")[-1]["scan"]
    assert (kept["refusal"]["cause"], len(kept["counts"]), kept.get("results")) == (cause, 3, None)


@pytest.mark.parametrize("driver", ["nirscan", "nirone"])
def test_a_bad_white_does_not_replace_a_good_one(open_bench, driver):
    bench = open_bench(driver=driver)
    bench.white(reference="dark")
    bench.instrument.brightness = 0.0
    assert bench.white(ok=False).data.cause == "empty_window"
    bench.instrument.brightness = 1.0
    bench.white()
    good = bench.state.references["white"]
    bench.node.advance(60)
    for brightness, cause in ((0.3, "weak_lamp"), (30, "saturated"), (0.01, "empty_window")):
        bench.instrument.brightness = brightness
        assert bench.white(ok=False).data.cause == cause
    assert bench.state.references["white"] == good


def test_a_slowly_dying_lamp_is_noticed_and_a_new_one_can_be_dimmer(open_bench):
    bench = open_bench()
    for bench.instrument.brightness in (1.0, 0.85, 0.72):
        bench.white()
    bench.instrument.brightness = 0.62
    assert "only 62%" in bench.white(ok=False).message
    bench.white(new_lamp=True)
    bench.white()


def test_a_range_that_does_not_cover_the_model_gives_no_answer(open_bench):
    bench = open_bench("kind", driver="nirone")
    bench.white(reference="dark")
    bench.white()
    reply = bench.scan(bench.powder("corn"), ok=False)
    assert reply.data.cause == "range_not_covered"
    assert "1550-1950 nm, but 930-1670 nm is needed" in reply.message
    assert bench.state.sample.results[0].prediction is None


def test_a_sample_is_the_mean_of_its_repacks(open_bench):
    bench = open_bench("moisture")
    bench.white()
    mash = bench.mash()
    first = bench.scan(spectra.repack(mash, bench.rng), sample="1号窖", repacks=3)
    assert (first.data.results, bench.state.next) == ((), "repack")
    assert bench.scan(bench.powder("foreign"), ok=False).data.cause == "repacks_disagree"
    bench.node.restart()
    bench.scan(spectra.repack(mash, bench.rng))
    sample = bench.scan(spectra.repack(mash, bench.rng)).data
    each = [scan.results[0].prediction for scan in history.scans_of(bench.node.node.store, "bench", sample)]
    assert (sample.name, len(each), bench.state.next) == ("1号窖", 3, "sample")
    assert sample.results[0].prediction == pytest.approx(np.mean(each), abs=0.02)
    shown = history.sample_spectra(bench.node.node.store, "bench", "1号窖")
    assert shown.mean == pytest.approx(np.mean(shown.packings, axis=0), abs=1e-6)


def test_samples_never_merge_by_accident(open_bench):
    bench = open_bench()
    bench.white()
    mash = bench.mash()
    bench.scan(mash, sample="A")
    assert "already has a sample" in bench.scan(mash, ok=False, sample="A").message
    assert len(bench.scan(mash, again=True).data.scans) == 2
    abandoned = bench.scan(mash, repacks=2).data
    bench.node.advance(HOUR)
    assert bench.scan(mash).data.name != abandoned.name


def test_a_shadow_model_is_recorded_beside_the_active_one(open_bench, models):
    bench = open_bench("moisture")
    bench.node.do(DeployModel(model=models["starch"].read_bytes(), shadow=True))
    bench.white()
    reply = bench.scan(bench.mash())
    assert [each.target for each in (*reply.data.results, *reply.data.shadow)] == ["moisture", "starch"]
    assert "starch" not in reply.message


def test_a_lost_instrument_is_reported_and_found_again(open_bench):
    bench = open_bench()
    bench.white()
    bench.instrument.unplug()
    assert bench.scan(bench.mash(), ok=False).transient
    bench.wait_for(
        lambda: any(
            cause == "instrument_lost" for _, cause, subject in bench.node.alarms() if subject == "nir"
        )
    )
    assert "does not exist" in bench.state.problem
    bench.instrument.plug()
    bench.wait_for(lambda: not bench.state.problem)
    bench.scan(bench.mash())


def test_one_scan_at_a_time_and_stopping_turns_the_lamp_off(open_bench):
    bench = open_bench(driver="nirone")
    bench.white(reference="dark")
    bench.instrument.scan_s = 0.3
    bench.node.node.execute(TakeReference(station="bench", repeats=20))
    assert bench.state.scanning == "white"
    assert "still scanning" in bench.node.do(ScanSample(station="bench"), ok=False).message
    wait_until(lambda: bench.instrument.lamp_percent)
    bench.node.node.stations["bench"].close()
    wait_until(lambda: bench.instrument.lamp_percent == 0)
