import csv
import io

import pytest
from msgspec.structs import replace

from fermsense import model_files
from fermsense.analysis import model_file
from fermsense.clock import HOUR
from fermsense.commands import DeployModel, EndBatch, RollBackModel, SetClock
from fermsense.simulator.pit import simulate
from fermsense.simulator.time import SteppedTime
from fermsense.times import iso
from tests.support.cellars import cellar_for, polls
from tests.support.nodes import DEMO_MODELS, START, SteppedNode, pits, receiver, stored, write_config

MODEL = DEMO_MODELS / "pit-demo.npz"


@pytest.fixture
def day_six(tmp_path):
    batches = simulate(["healthy"], seed=21, days=6, faults=False)
    with cellar_for(tmp_path, batches, MODEL) as cellar:
        for values in polls(batches):
            cellar.poll(values, then=HOUR)
        yield cellar


def variant(name):
    model = model_files.load_any(MODEL)
    data = model_file.encode(replace(model, card=replace(model.card, method=name)))
    return data, model_file.identity(data)


def test_the_published_forecast_is_what_predict_gives_for_the_export(day_six, tmp_path, cli):
    event = day_six.events("curve_analysed")[-1]
    assert event["result"]["simulated"]
    assert event["band"]["middle"]["low"] < event["band"]["middle"]["high"]
    day_six.do(EndBatch(station="P0"))
    for table in ("curves", "batches"):
        cli("export", table, "-o", tmp_path / f"{table}.csv", "-c", day_six.config_path)
    output = cli("predict", MODEL, tmp_path / "curves.csv", "--batches", tmp_path / "batches.csv").stdout
    (row,) = csv.DictReader(io.StringIO(output))
    assert (row["status"], float(row["prediction"])) == ("ok", pytest.approx(event["result"]["prediction"]))
    assert row["prediction"][:5] in cli("export", "forecasts", "-c", day_six.config_path).stdout


def test_forecasts_wait_for_the_time_and_stop_with_the_readings(day_six):
    day_six.restart(SteppedTime(0, boot_id="second", synced=False))
    assert (day_six.state("P0").result.prediction, day_six.state("P0").result.reason) == (
        None,
        "the clock is not set",
    )
    day_six.do(SetClock(time=iso(START + 146 * HOUR)))
    assert day_six.state("P0").result.status == "ok"
    day_six.advance(100 * HOUR)
    assert day_six.state("P0").result.status == "too_little_data"


def test_deploy_shadow_and_roll_back(day_six):
    def models():
        state = day_six.state("P0")
        return state.result.model, state.shadow and state.shadow.model

    (configured, _), (first, first_id), (second, second_id) = models(), variant("a"), variant("b")
    day_six.do(DeployModel(model=first))
    day_six.do(DeployModel(model=second, shadow=True))
    day_six.restart()
    assert models() == (first_id, second_id)
    day_six.do(DeployModel(model=second))
    assert models() == (second_id, None)
    day_six.do(DeployModel(model=second[:-9]), ok=False)
    for expected in (first_id, configured):
        day_six.do(RollBackModel())
        assert models() == (expected, None)
    assert "no deployed model" in day_six.do(RollBackModel(), ok=False).message


def test_a_deployment_that_one_pit_refuses_reaches_none(tmp_path):
    odd = '[[pit]]\nid = "odd"\nprobes = { east = "receiver.t3", west = "receiver.t4" }'
    config = write_config(
        tmp_path, receiver(count=5) + pits("A01") + odd, node="allow_simulated_models = true"
    )
    with SteppedNode(config) as cellar:
        assert "does not fit odd" in cellar.do(DeployModel(model=MODEL.read_bytes()), ok=False).message
        assert cellar.state("A01").models == []


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (MODEL.read_bytes, "trained on simulated data"),
        (lambda: MODEL.read_bytes()[:2000], "model.npz"),
        ((DEMO_MODELS / "reactor-demo.npz").read_bytes, "reactor"),
    ],
)
def test_a_bad_model_is_refused_with_the_reason_and_logging_goes_on(tmp_path, content, reason):
    (tmp_path / "model.npz").write_bytes(content())
    with SteppedNode(write_config(tmp_path, receiver() + pits("A01", extra='model = "model.npz"'))) as cellar:
        cellar.poll([25.0] * 3, then=60)
        (alarm,) = cellar.state("A01").alarms
        assert alarm.cause == "model_refused"
        assert reason in alarm.detail
        assert len(stored(tmp_path / "data", "readings")) == 1
