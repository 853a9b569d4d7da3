from concurrent.futures import Future
from dataclasses import replace

import pytest

from fermsense.commands import Reply, StartBatch
from fermsense.stations.spectrometer.commands import FillCharge, LabelSample

FILL = FillCharge(station="bench", pit="A01")


@pytest.fixture
def bench(open_bench):
    bench = open_bench("kind", "moisture", "starch")
    bench.node.do(StartBatch(station="A01", batch="B1", charge={"acidity": 1.5}))
    bench.white()
    return bench


def label(bench, ok=True, **labels):
    return bench.node.do(LabelSample(station="bench", labels=labels), ok)


def test_the_last_repack_fills_in_the_charge_with_its_source(bench):
    mash = bench.mash(56.0)
    bench.scan(mash, sample="S1", repacks=2, pit="A01")
    assert "1 of its 2 packings" in bench.node.do(FILL, ok=False).message
    sample = bench.scan(mash).data
    batch = bench.node.state("A01").batch
    assert batch.charge == pytest.approx({"moisture": 56, "acidity": 1.5, "starch": 19}, abs=2)
    assert batch.sources["acidity"] == "entered"
    assert batch.sources["moisture"].startswith(f"scan of S1 on bench (model {sample.results[1].model}")
    assert sample.charged == "B1"


def test_the_scan_is_kept_when_the_pit_refuses(bench):
    reply = bench.scan(bench.mash(), ok=False, sample="S1", pit="A99")
    assert "moisture" in reply.message
    assert "no station 'A99'" in reply.message
    assert bench.node.do(FILL).data.name == "S1"


def test_a_foreign_material_fills_in_nothing(bench):
    assert "unlike" in bench.scan(bench.powder("foreign"), ok=False, pit="A01").message
    assert bench.node.state("A01").batch.charge == {"acidity": 1.5}


@pytest.mark.parametrize(
    "answer", [Reply(True, data={"name": "C7"}), Reply(False, "A01 has no running batch.")]
)
def test_a_charge_goes_to_another_node(bench, answer):
    sent, answered = [], Future()
    answered.set_result(answer)
    bench.node.node.sender = lambda *message: sent.append(message) or answered
    bench.scan(bench.mash(), ok=answer.ok, pit="A01", node="cellar-2")
    ((node, correction),) = sent
    assert (node, correction.station, set(correction.charge)) == ("cellar-2", "A01", {"moisture", "starch"})
    assert bench.state.sample.charged == ("C7" if answer.ok else "")


def test_a_failed_check_stops_charges_until_one_passes(bench):
    standard = bench.powder("corn")
    assert "standard" in bench.check(standard).message
    assert "passed" in bench.check(replace(standard, offset=standard.offset + 0.003)).message
    assert "Drift" in bench.check(replace(standard, tilt=0.1), ok=False).message
    bench.node.restart()
    assert bench.alarms() == [("drift", "check sample")]
    assert "drift check has failed" in bench.scan(bench.mash(), ok=False, pit="A01").message
    bench.check(standard)
    assert bench.state.check.passed
    assert "drift check has failed" in bench.node.do(FILL, ok=False).message, "scanned while it was failing"
    bench.scan(bench.mash(), pit="A01")


def test_a_check_fails_when_a_result_moves_though_the_spectrum_hardly_does(open_bench):
    bench = open_bench("moisture", station="limits = { check_differs = 1.0 }")
    bench.white()
    bench.check(bench.mash(52.0))
    assert "now gives moisture" in bench.check(bench.mash(58.0), ok=False).message
    bench.check(bench.mash(58.0), new_standard=True)
    assert bench.alarms() == []


def test_a_running_bias_is_drift_but_one_mistyped_value_is_not(bench):
    for error in (0.2, -0.3, 480.0, 0.1, -0.2):
        label(bench, moisture=bench.scan(bench.mash()).data.results[1].prediction + error)
    assert bench.alarms() == []
    for _ in range(6):
        label(bench, moisture=bench.scan(bench.mash()).data.results[1].prediction - 2.0)
    (agreement,) = bench.state.agreement
    assert (agreement.pairs, agreement.bias) == (10, pytest.approx(2.0))
    assert bench.alarms() == [("drift", "moisture")]
    assert "off by +2" in bench.node.do(FILL, ok=False).message


def test_classes_that_keep_being_wrong_are_drift(bench):
    for kind in ("Corn", "cassava", "cassava"):
        reply = bench.scan(bench.powder("corn"), labels={"kind": kind})
        assert f"no answer for moisture, starch. The label {kind!r} is new" in reply.message
    assert bench.alarms() == []
    bench.scan(bench.powder("corn"), labels={"kind": "potato"})
    assert bench.alarms() == [("drift", "kind")]


@pytest.mark.parametrize(
    ("labels", "why"),
    [
        ({"moisture": "wet"}, "must be a number"),
        ({"moisture": float("nan")}, "must be a number"),
        ({"1450": 2.0}, "cannot name"),
        ({"Sample": "x"}, "cannot name"),
    ],
)
def test_a_label_that_would_spoil_the_table_is_refused(bench, labels, why):
    bench.scan(bench.mash())
    assert why in label(bench, ok=False, **labels).message
    assert why in bench.scan(bench.mash(), ok=False, labels=labels).message
    assert len(bench.node.events("scanned")) == 2
