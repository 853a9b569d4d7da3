import csv
import io
import re
import socket
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from fermsense import exports
from fermsense.analysis.pit.features import describe
from fermsense.simulator.time import SteppedTime
from fermsense.stations.batches import Batch
from fermsense.stations.pit import history
from fermsense.store import Keep, Store
from fermsense.store.journal import pack
from fermsense.web import downloads, metrics
from fermsense.web.api import Api
from tests.support.nodes import START, pits, reading, receiver, running, write_config
from tests.support.waiting import wait_until
from tests.web.plant import DAYS, EMPTY, HOSTILE, HOT, plant, served

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with plant(tmp_path_factory.mktemp("plant")) as site:
        yield site


def test_overview_has_every_station_in_the_configured_order(site):
    overview = site.get("/api/overview").json
    assert [each["id"] for each in overview["stations"]] == [HOSTILE, HOT, EMPTY, "R1", "bench"]
    pit, _, empty, reactor, _ = overview["stations"]
    assert (pit["probes"]["middle"]["temperature"], int(pit["day"])) == (34.2, DAYS)
    assert pit["result"]["low"] < pit["result"]["prediction"] < pit["result"]["high"]
    assert empty["probes"]["bottom"] == {"temperature": None, "fault": "no_sensor", "age_s": 0}
    assert reactor["result"]["status"] == "ok"


def test_a_pit_is_drawn_from_what_the_station_scores(site):
    view = site.get("/api/pit", station=HOSTILE).json
    with Store.read(site.daemon.config.node.data_dir) as store:
        stored = history.load(store, store.records.get(Batch, HOSTILE, view["batch"]["name"])).probes
    assert [probe["name"] for probe in view["probes"]] == ["top", "middle", "bottom"]
    for probe in view["probes"]:
        series = stored[probe["name"]]
        assert probe["features"] == describe(series)
        assert sorted(probe["readings"]["time_h"] + probe["rejected"]["time_h"]) == series.time_h.tolist()
        assert probe["tree"][0]["height"] == probe["features"]["h1"]
        assert all(low < high for low, high in zip(probe["band"]["low"], probe["band"]["high"], strict=True))
    assert any(probe["rejected"]["time_h"] for probe in view["probes"])
    assert view["forecasts"][-1]["result"]["prediction"] == site.state(HOSTILE).result.prediction


def test_earlier_batches_and_empty_pits(site):
    assert [batch["name"] for batch in site.get("/api/batches", station=HOT).json][1:] == ["winter"]
    assert site.get("/api/pit", station=HOT, batch="winter").json["batch"]["outcomes"] == {"yield": 43.0}
    assert site.get("/api/pit", station=EMPTY).json == {"batch": None, "probes": [], "forecasts": []}


def test_outlines_are_daily_medians_of_running_batches(site):
    healthy, hot = site.get("/api/outlines").json
    assert (healthy["station"], hot["station"]) == (HOSTILE, HOT)
    assert (
        max(healthy["probes"]["middle"]["temperature"])
        < 37
        < max(hot["probes"]["middle"]["temperature"])
        < 45
    )
    assert len(hot["probes"]["middle"]["time_h"]) <= DAYS + 1


def test_a_reactor_trace_can_be_cut_to_its_last_hours(site):
    whole, last = (site.get("/api/reactor", station="R1", **cut).json["trace"] for cut in ({}, {"hours": 1}))
    assert len(whole["time_h"]) > len(last["time_h"]) > 1
    assert last["prediction"] == whole["prediction"][-len(last["time_h"]) :]


def test_alarms_come_newest_first_across_stations(site):
    alarms = site.get("/api/alarms").json
    assert {HOT, EMPTY} <= {alarm["station"] for alarm in alarms}
    assert [alarm["raised"] for alarm in alarms] == sorted(
        (alarm["raised"] for alarm in alarms), reverse=True
    )
    assert site.get("/api/alarms", limit=2).json == alarms[:2]


def test_a_shared_model_is_listed_once(site):
    assert [use["stations"] for use in site.get("/api/models").json][:2] == [[HOSTILE, HOT, EMPTY], ["R1"]]


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api/pit", 400, "add ?station=NAME"),
        ("/api/pit?station=R1", 404, "no pit 'R1'"),
        ("/api/pit?station=A02&batch=summer", 404, "no batch named 'summer'"),
        ("/api/pit?station=%ff", 400, "not valid"),
        ("/api/sample?station=bench&sample=x", 404, "no sample named 'x'"),
        ("/api/alarms?limit=100000", 400, "<= 500"),
        ("/api/alarms?limt=5", 400, "unknown field `limt`"),
        ("/api/reactor?station=R1&hours=nan", 400, "hours"),
        ("/api/export/curvs.csv", 400, "Did you mean 'curves'"),
        ("/api/export/curves.csv?since=soon", 400, "not a date"),
        ("/api/nothing", 404, "Not found"),
        ("/api/commands", 405, "not allowed"),
        ("/static/../app.py", 403, "denied"),
    ],
)
def test_a_bad_request_gets_its_reason_as_json(site, path, status, words):
    answer = site.request("GET", path)
    assert (answer.status, answer.json["ok"]) == (status, False)
    assert words in answer.json["message"]
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


def test_a_command_is_answered_once_it_is_stored(site):
    assert site.do("add_note", station=HOSTILE, text="封窖泥开裂").status == 200
    assert site.get("/api/notes", station=HOSTILE).json[0]["text"] == "封窖泥开裂"
    refused = site.do("end_batch", station=EMPTY)
    assert (refused.status, refused.json["ok"]) == (400, False)
    assert "no running batch" in refused.json["message"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"\xff", 400),
        (b'{"command": "dance"}', 400),
        (b'{"x":' + b"[" * 20_000, 400),
        (b'{"command": "roll_back_model"}', 403),
        (b'{"command": "deploy_model", "model": ""}', 403),
    ],
)
def test_bad_commands_are_refused(site, body, status):
    assert site.request("POST", "/api/commands", body, {"Content-Type": "application/json"}).status == status


def test_a_repeated_key_does_not_smuggle_in_a_model_command(site):
    body = '{"command": "roll_back_model", "command": "get_status"}'
    answer = site.request("POST", "/api/commands", body, {"Content-Type": "application/json"})
    assert "not a valid command" in answer.json["message"]


def test_an_oversized_body_is_refused_unread(site):
    headers = {"Content-Type": "application/json", "Content-Length": str(1 << 30)}
    assert site.request("POST", "/api/commands", headers=headers).status == 413


@pytest.mark.parametrize("table", exports.TABLES)
def test_a_download_is_the_shells_export_with_a_byte_order_mark(site, cli, tmp_path, table):
    config = site.daemon.config.node.data_dir.with_name("fermsense.toml")
    cli("export", table, "-c", config, "-o", tmp_path / "table.csv")
    body = site.get(f"/api/export/{table}.csv").body
    assert body.startswith(b"\xef\xbb\xbf")
    assert body == (tmp_path / "table.csv").read_bytes()


def test_a_hostile_name_stays_text_in_a_download(site):
    site.do("add_note", station=HOSTILE, text="=1+1")
    answer = site.get("/api/export/notes.csv", station=HOSTILE)
    assert (
        answer.headers["Content-Disposition"]
        == "attachment; filename*=UTF-8''notes-%3Cb%3E%3D1%2B1%2F%23.csv"
    )
    station, _, note = list(csv.reader(io.StringIO(answer.body.decode("utf-8-sig"))))[-1]
    assert (station, note) == (HOSTILE, "'=1+1")


def samples_of(site):
    families = list(text_string_to_metric_families(site.get("/metrics").body.decode()))
    assert all(family.name.startswith("fermsense_") and family.documentation for family in families)
    samples = [sample for family in families for sample in family.samples]
    found = {
        (each.name.removeprefix("fermsense_"), *sorted(each.labels.values())): each.value for each in samples
    }
    assert len(found) == len(samples)
    return found


def test_prometheus_reads_the_metrics(site):
    found = samples_of(site)
    assert found["pit_temperature_celsius", HOSTILE, "middle"] == 34.2
    assert ("pit_temperature_celsius", EMPTY, "bottom") not in found
    assert found["pit_temperature_celsius", EMPTY, "top"] == 15
    assert found["alarm", HOT, "critical", "too_hot"] == 3
    assert found["instrument_up", "receiver"] == 1
    assert found["prediction", "R1", "cells_g_l", "ok", "true"] == pytest.approx(
        site.state("R1").result.prediction
    )


def test_any_name_survives_as_a_label(tmp_path):
    name = 'a"b\\n\n} 1'
    with served(tmp_path, receiver() + pits(name), SteppedTime(START)) as site:
        assert samples_of(site)["batch_running", name] == 0


def test_every_route_and_metric_is_documented(site):
    manual = (DOCS / "api.md").read_text()
    assert set(re.findall(r"^\| `/api/(\w+)`", manual, re.MULTILINE)) == set(Api(site.daemon.node).views)
    assert [name for name in metrics.HELP if f"`{name}`" not in manual] == []


def test_stalled_clients_hold_up_neither_polls_nor_the_page(tmp_path):
    (tmp_path / "data").mkdir()
    with Store.open(tmp_path / "data") as store, store.transaction():
        poll = pack(reading({f"{'channel' * 100}{n}": 20.0 for n in range(300)}))
        for minute in range(200):
            store.journal.append("readings/receiver", START - 60 * (200 - minute), "synced", Keep.POLL, poll)

    with served(tmp_path, receiver() + pits("A01"), SteppedTime(START)) as site:
        clients = [socket.create_connection(("127.0.0.1", site.port)) for _ in range(20)]
        for client in clients[: downloads.AT_ONCE]:
            client.sendall(b"GET /api/export/readings.csv HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert client.recv(15) == b"HTTP/1.1 200 OK"
        for client in clients[downloads.AT_ONCE :]:
            client.sendall(b"GET /api/overview HTT")
        assert site.get("/api/export/notes.csv").status == 429

        stored = site.do("get_status").json["data"]["health"]["seq"]
        site.time.advance(3600)
        wait_until(lambda: site.get("/api/overview").json["health"]["seq"] > stored, "the next poll")

        for client in clients:
            client.close()
        wait_until(lambda: site.get("/api/export/notes.csv").status == 200, "a place for a download")


def test_a_busy_port_is_reported_and_the_node_runs_on(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = write_config(tmp_path, receiver(), web=f'listen = "127.0.0.1:{taken.getsockname()[1]}"')
        with running(config, SteppedTime(START)) as daemon:
            assert "Choose another `listen`" in daemon.node.service_problems["page"]
