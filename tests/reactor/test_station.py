import csv
import io
import shutil

import pytest

from fermsense import model_files
from fermsense.commands import CorrectBatch, DeployModel, EndBatch, StartBatch
from fermsense.config import load_config
from fermsense.errors import InputError
from fermsense.simulator.reactor import INPUTS, simulate
from fermsense.simulator.time import SteppedTime
from fermsense.stations.batches import Batch
from fermsense.stations.reactor import history
from fermsense.stations.reactor.lab import AddLabValue, RemoveLabValue
from fermsense.times import iso
from tests.support.nodes import DEMO_MODELS, START, SteppedNode, receiver, write_config
from tests.support.reactors import chemostat

CYCLE_S = 1200
DEMO = DEMO_MODELS / "reactor-demo.npz"


def configure(folder, names=INPUTS, model=DEMO, extra="", cycle_s=CYCLE_S):
    inputs = ", ".join(f'{name} = "receiver.t{n}"' for n, name in enumerate(names))
    table = f'[[reactor]]\nid = "R1"\ncycle_s = {cycle_s}\ninputs = {{ {inputs} }}\n'
    table += f'model = "{model}"\n' if model else ""
    tables = receiver(count=9, poll_s=cycle_s) + table + extra
    return write_config(folder, tables, node="allow_simulated_models = true")


def ferment(node, culture, hours, **overrides):
    """A poll and a cycle every twenty minutes."""
    for _ in range(round(hours * 3600 / CYCLE_S)):
        node.time.advance(CYCLE_S)
        node.poll(list((culture.readings((node.time.wall() - START) / 3600) | overrides).values()))


def enter(node, culture, hour, factor=1.0):
    value = round(factor * culture.lab_value(hour), 3)
    return node.do(AddLabValue(station="R1", value=value, sampled=iso(START + 3600 * hour)))


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def exported(cli, node, table):
    return cli("export", table, "-c", node.config_path).stdout


def assert_live_equals_predict(cli, node, model_path, at_least):
    log = node.config_path.with_name("log.csv")
    log.write_text(exported(cli, node, "reactor"))
    answers = zip(rows(log.read_text()), rows(cli("predict", model_path, log).stdout), strict=True)
    offline = {float(row["time_h"]): answer for row, answer in answers if not row["available_h"]}
    live = [each for each in node.events("reactor_cycled") if "result" in each]
    assert len(live) >= at_least
    for event in live:
        result, expected = event["result"], offline[event["time_h"]]
        assert result["status"] == expected["status"]
        for field in ("prediction", "low", "high"):
            assert result.get(field, "") == (
                expected[field] and pytest.approx(float(expected[field]), rel=1e-7)
            )
    return {event["result"]["status"] for event in live}


@pytest.fixture
def node(tmp_path):
    with SteppedNode(configure(tmp_path)) as node:
        node.do(StartBatch(station="R1", batch="B1"))
        yield node


def test_live_estimates_equal_predict_through_faults_lab_values_and_restarts(node, culture, cli):
    ferment(node, culture, 5)
    enter(node, culture, 2.1)
    ferment(node, culture, 2, light_lux=None)
    enter(node, culture, 6, factor=10)
    node.restart()
    ferment(node, culture, 3)
    enter(node, culture, 9)
    enter(node, culture, 3.5)
    ferment(node, culture, 2, **dict.fromkeys(INPUTS))
    enter(node, culture, 11.25)
    ferment(node, culture, 1, **dict.fromkeys(INPUTS))
    node.time.advance(3 * 3600)
    node.restart()
    ferment(node, culture, 8)
    assert assert_live_equals_predict(cli, node, DEMO, at_least=60) == {"ok", "fallback"}
    assert len(rows(exported(cli, node, "estimates"))) >= 60


def test_a_continuous_run_restarts_from_its_last_few_days(tmp_path, continuous_model, cli):
    path, run = tmp_path / "continuous.npz", chemostat(hours=190, every_h=1, seed=1)
    model_files.save(path, continuous_model)
    assert continuous_model.replay_from_h(170) > 30
    with SteppedNode(configure(tmp_path, run.inputs, path, cycle_s=3600)) as node:
        node.do(StartBatch(station="R1"))
        for hour in range(1, 190):
            node.time.advance(3600)
            node.poll([float(values[hour]) for values in run.inputs.values()])
            if hour % 20 == 2:
                value = float(run.lab.value[hour // 2 - 1]) + 0.1
                node.do(AddLabValue(station="R1", value=value, sampled=iso(START + 3600 * (hour - 1))))
            if hour == 170:
                node.restart()
        assert_live_equals_predict(cli, node, path, at_least=185)


def test_a_late_lab_value_corrects_from_then_on_and_can_be_taken_back(node, culture, model):
    ferment(node, culture, 30)
    reply = enter(node, culture, 28, factor=1.06)
    assert "The estimate then was" in reply.message
    assert enter(node, culture, 28, factor=1.06).data.id == reply.data.id
    ferment(node, culture, 1 / 3)
    corrected = node.state("R1")
    node.do(RemoveLabValue(station="R1", id=reply.data.id))
    node.advance(30)
    plain = node.state("R1")
    assert (corrected.corrected, plain.corrected, plain.lab) == (True, False, [])
    assert corrected.result.prediction > plain.result.prediction + 0.01
    assert [each["change"] for each in node.events("lab_value_changed")] == ["added", "removed"]


def test_a_mistyped_lab_value_is_shown_as_doubted_and_changes_nothing(node, culture):
    ferment(node, culture, 20)
    enter(node, culture, 19, factor=10)
    ferment(node, culture, 1)
    state = node.state("R1")
    assert state.lab[0].doubted
    assert "looks mistyped" in state.summary
    assert state.result.prediction == pytest.approx(culture.cells[21 * 60], abs=0.15)
    assert node.alarms() == []


def test_drift_is_raised_while_lab_values_stay_far_and_the_estimate_follows_them(node, culture):
    ferment(node, culture, 20)
    for hour in (22, 24, 26):
        assert node.alarms() == []
        ferment(node, culture, 2)
        enter(node, culture, hour - 0.5, factor=1.4)
    ferment(node, culture, 1 / 3)
    assert node.alarms() == [("R1", "drift", "")]
    assert node.state("R1").result.prediction == pytest.approx(1.4 * culture.cells[26 * 60 + 20], rel=0.07)
    enter(node, culture, 26.2)
    ferment(node, culture, 1 / 3)
    assert node.alarms() == []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (AddLabValue(station="R1", value=1, sampled=iso(START + 86_400)), "in the future"),
        (AddLabValue(station="R1", value=1, sampled=iso(START - 3600)), "had no batch"),
        (RemoveLabValue(station="R1", id="none"), "has no lab value"),
    ],
)
def test_impossible_lab_entries_are_refused(node, command, message):
    assert message in node.do(command, ok=False).message


def test_a_lab_value_may_come_after_its_batch_has_ended(node, culture):
    ferment(node, culture, 2)
    node.do(EndBatch(station="R1"))
    ferment(node, culture, 1)
    node.do(StartBatch(station="R1", batch="B2"))
    assert enter(node, culture, 2.01).data.batch == "B1"
    ferment(node, culture, 1)
    assert not node.state("R1").corrected


def test_without_a_model_it_logs_a_table_to_train_on(tmp_path, lab, cli):
    with SteppedNode(configure(tmp_path, model=None, extra='target = "菌浓"')) as node:
        for number in range(2):
            node.do(StartBatch(station="R1"))
            culture, start = simulate(number), node.time.wall()
            for step in range(1, 31):
                node.time.advance(CYCLE_S)
                node.poll(list(culture.readings(step / 3).values()))
                if step % 5 == 0:
                    value, sampled = culture.lab_value(step / 3 - 0.5), iso(start + step * CYCLE_S - 1800)
                    node.do(AddLabValue(station="R1", value=value, sampled=sampled))
            node.do(EndBatch(station="R1"))
        assert node.state("R1").summary.startswith("no batch, light_lux")
        (tmp_path / "log.csv").write_text(exported(cli, node, "reactor"))
    trained = lab("train", "reactor", tmp_path / "log.csv", "--target", "菌浓", "-o", tmp_path / "m.npz")
    assert f"Inputs: {', '.join(INPUTS)}." in trained.stderr


def test_limits_have_delay_and_hysteresis_and_rest_between_batches(tmp_path, culture):
    limits = "[reactor.alarms]\ninputs = { ph = [6, 8] }\nestimate = [0, 0.6]\n"
    with SteppedNode(configure(tmp_path, extra=limits)) as node:
        ferment(node, culture, 1, temperature_c=121.0)
        node.do(StartBatch(station="R1"))
        ferment(node, culture, 1 / 3, ph=9.0)
        node.advance(900)
        ferment(node, culture, 1)
        assert node.alarms() == []
        for ph, expected in ((8.2, 1), (7.99, 1), (7.3, 0)):
            ferment(node, culture, 1, ph=ph)
            assert node.alarms().count(("R1", "input_out_of_range", "ph")) == expected
        ferment(node, culture, 12)
        assert ("R1", "estimate_out_of_range", "") in node.alarms()


def test_a_silent_or_unfamiliar_input_gives_a_fallback_and_an_alarm(node, culture):
    ferment(node, culture, 2, ph=None)
    assert node.alarms() == [("R1", "probe_silent", "ph")]
    assert "ph no_sensor" in node.state("R1").summary
    ferment(node, culture, 2, stirrer_rpm=0.0)
    state = node.state("R1")
    assert (state.result.status, state.inputs["stirrer_rpm"].outside) == ("fallback", True)
    assert node.alarms() == [("R1", "input_out_of_range", "stirrer_rpm")]


def test_an_old_estimate_is_not_shown(node, culture):
    ferment(node, culture, 1)
    node.time.advance(3 * CYCLE_S)
    assert node.node.stations["R1"].state().result is None
    node.do(EndBatch(station="R1"))
    assert node.state("R1").result is None


def test_no_estimate_until_the_clock_is_set_after_a_power_cut(node, culture):
    ferment(node, culture, 2)
    node.restart(SteppedTime(START, synced=False, boot_id="next"))
    ferment(node, culture, 1)
    state = node.state("R1")
    assert (state.age_uncertain, state.result.prediction) == (True, None)


def test_a_batch_entered_late_uses_the_readings_since_its_true_start(tmp_path, culture):
    with SteppedNode(configure(tmp_path)) as node:
        ferment(node, culture, 10)
        node.do(StartBatch(station="R1"))
        node.do(CorrectBatch(station="R1", start=iso(START)))
        ferment(node, culture, 1 / 3)
        result = node.state("R1").result
        assert (result.status, result.prediction) == ("ok", pytest.approx(culture.cells[620], abs=0.1))


def test_a_shadow_model_runs_beside_and_an_unfit_one_is_refused(node, culture, continuous_model, tmp_path):
    ferment(node, culture, 2)
    node.do(DeployModel(model=DEMO.read_bytes(), shadow=True))
    ferment(node, culture, 1)
    state = node.state("R1")
    assert state.shadow.prediction == pytest.approx(state.result.prediction)
    model_files.save(tmp_path / "other.npz", continuous_model)
    assert (
        "it needs feed, heat"
        in node.do(DeployModel(model=(tmp_path / "other.npz").read_bytes()), False).message
    )


def test_the_chart_is_thinned_and_breaks_at_an_outage(node, culture):
    ferment(node, culture, 10)
    enter(node, culture, 4)
    node.time.advance(8 * 3600)
    ferment(node, culture, 6)
    batch = node.node.store.records.get(Batch, "R1", "B1")
    whole, thinned = (history.trace(node.node.store, batch, points=points) for points in (600, 12))
    assert (len(whole.time_h), whole.prediction.count(None), len(whole.lab)) == (49, 1, 1)
    assert len(thinned.time_h) <= 13
    assert thinned.time_h[-1] == whole.time_h[-1] == 24
    assert list(whole.inputs) == list(INPUTS)


def test_lab_values_from_the_shell(tmp_path, cli):
    config = ("-c", configure(tmp_path, model=shutil.copy(DEMO, tmp_path)))
    cli("batch", "start", "R1", "--at", "2026-01-01T08:00Z", *config)
    assert "hour 2.0" in cli("lab", "add", "R1", "0.52", "--at", "2026-01-01T10:00Z", *config).stderr
    assert "not a measurement" in cli("lab", "add", "R1", "nan", *config, expect=2).stderr
    (listed,) = rows(cli("lab", "list", *config).stdout)
    assert (listed["target"], listed["value"]) == ("cells_g_l", "0.52")
    cli("lab", "remove", "R1", listed["id"], *config)
    assert rows(cli("lab", "list", "R1", *config).stdout) == []


@pytest.mark.parametrize(
    ("names", "extra", "message"),
    [
        (["time_h"], "", "another column called 'time_h'"),
        (["ph"], 'target = "ph"', "another column called 'ph'"),
        (["ph"], "alarms.inputs = { pH = [6, 8] }", "alarms names 'pH'"),
        (["ph"], "alarms.estimate = [8, 6]", "lowest, highest"),
    ],
)
def test_bad_settings_are_named(tmp_path, names, extra, message):
    with pytest.raises(InputError, match=message):
        load_config(configure(tmp_path, names, extra=extra))


def test_a_new_batch_is_not_scored_on_the_last_readings_of_the_one_before(node, culture):
    ferment(node, culture, 1, **culture.readings(48))
    node.do(EndBatch(station="R1"))
    node.do(StartBatch(station="R1"))
    node.advance(60)
    assert node.state("R1").result is None
    node.restart()
    ferment(node, culture, 1 / 3, **culture.readings(0.3))
    result = node.state("R1").result
    assert (result.status, result.prediction) == ("ok", pytest.approx(culture.cells[20], abs=0.1))


def test_cycles_keep_in_step_with_slow_polls_and_go_on_without_them(node, culture):
    node.advance(700)
    for poll in range(4):
        node.poll(list(culture.readings(poll / 3).values()))
        for _ in range(CYCLE_S // 30):
            node.advance(30)
    for _ in range(2 * CYCLE_S // 30):
        node.advance(30)
    cycled_s = [3600 * each["time_h"] for each in node.events("reactor_cycled")]
    assert cycled_s[:4] == pytest.approx([700 + CYCLE_S * poll for poll in range(4)], abs=31)
    assert len(cycled_s) == 6
