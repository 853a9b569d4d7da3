"""Unusual days in Chromium: a full cellar, no node, no clock, a password, another site."""

import http.server
import re
import threading
import time
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from fermsense.analysis.pit.features import FEATURES, HEIGHTS
from fermsense.clock import DAY
from fermsense.commands import StartBatch
from fermsense.instruments.faults import ADVICE
from fermsense.simulator.time import SteppedTime
from fermsense.stations.alarms import CAUSES
from fermsense.web.passwords import hash_password
from tests.support.nodes import START, pits, reading, receiver
from tests.support.waiting import wait_until
from tests.web.plant import EMPTY, HOT, plant, served
from tests.web.visitor import PHONE, WALL, visit

ONE_PIT = receiver() + pits("A01")
ENGLISH_WORDS = re.compile(r"[a-z]{2,} [a-z]{2,} [a-z]{2,}")


def call(user, module, function, arguments):
    """Put each argument to one of the page's own functions."""
    script = "([path, name, each]) => import(path).then((module) => each.map((x) => module[name](x)))"
    return user.page.evaluate(script, [f"./static/lib/{module}.js", function, list(arguments)])


def test_a_hundred_pits_fit_a_wall_screen(browser, tmp_path):
    names = [f"P{number:03}" for number in range(100)]
    with served(tmp_path, receiver(count=300) + pits(*names), SteppedTime(START)) as site:
        daemon = site.daemon
        wait_until(lambda: daemon.node.channels.heard("receiver") is not None)
        daemon.post(lambda: daemon.node.take("receiver", reading([33.3] * 300), 0.0))
        for name in names:
            assert daemon.submit(StartBatch(station=name)).result().ok
        with visit(browser, site.url, WALL) as user:
            expect(user.tile("P099")).to_contain_text("33.3")
            expect(user.tile("P099")).to_be_in_viewport(ratio=1)
            user.page.get_by_role("searchbox").fill("ｐ０４")
            expect(user.page.locator(".tile")).to_have_count(10)


def test_a_lone_station_opens_at_once_and_stale_values_say_so(browser, tmp_path):
    clock, first_run = SteppedTime(START), ExitStack()
    site = first_run.enter_context(served(tmp_path, ONE_PIT, clock))
    with first_run, visit(browser, site.url) as user:
        user.sees("A01", where="h1")
        first_run.close()
        user.sees("The node cannot be reached. These values are not current", where=".lost")
        expect(user.page.locator("main")).to_have_css("filter", "grayscale(1)")
        user.press("Start batch")
        user.fill("Batch name", "typed in the dark")
        user.press("Start")
        user.sees("The node did not answer", where="dialog")
        with served(tmp_path, ONE_PIT, clock, port=site.port) as site:
            expect(user.page.locator(".lost")).to_have_count(0)
            user.submit("Start")
            assert site.state("A01").batch.name == "typed in the dark"


def test_a_stalled_loop_is_told_although_the_server_answers(browser, tmp_path):
    with served(tmp_path, ONE_PIT, SteppedTime(START)) as site, visit(browser, site.url) as user:
        user.sees("A01", where="h1")
        stalled, release = threading.Event(), threading.Event()
        site.daemon.post(lambda: (stalled.set(), release.wait(60)))
        try:
            stalled.wait(60)
            site.time.advance(600)
            user.page.clock.set_system_time(time.time() + 60)
            user.sees("The node has stopped updating", where=".lost")
        finally:
            release.set()


def test_an_offline_site_sets_its_clock_from_the_phone(browser, tmp_path):
    behind = SteppedTime(time.time() - 3 * DAY, synced=False)
    with served(tmp_path, ONE_PIT, behind) as site, visit(browser, site.url, PHONE, "zh-CN") as user:
        user.sees("节点时钟未校准")
        user.press("校准时间")
        user.submit("校准")
        assert site.daemon.node.clock.trust == "manual"
        assert site.daemon.node.clock.now() == pytest.approx(time.time(), abs=600)


def test_signing_in_and_out_and_switching_language(browser, tmp_path):
    web = f'password_hash = "{hash_password("open sesame", 1000)}"'
    with served(tmp_path, ONE_PIT, SteppedTime(START), web) as site, visit(browser, site.url, PHONE) as user:
        user.press("中文")
        user.chinese = True
        user.fill("密码", "open barley")
        user.press("登录")
        user.sees("密码错误")
        user.fill("密码", "open sesame")
        user.press("登录")
        user.sees("A01", where="h1")
        user.page.reload()
        user.sees("开始批次")
        user.check_layout()
        user.press("退出")
        user.sees("登录", where="h1")
        expect(user.page.locator("body")).not_to_contain_text("A01")


class _Blank(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_another_site_in_the_same_browser_gets_nowhere(browser, tmp_path):
    attempts = """async (node) => {
        const body = JSON.stringify({ command: "add_note", station: "A01", text: "from elsewhere" });
        const headers = { "Content-Type": "application/json" };
        const outcomes = await Promise.allSettled([
            fetch(`${node}api/overview`),
            fetch(`${node}metrics`, { mode: "no-cors" }),
            fetch(`${node}api/commands`, { method: "POST", body, headers }),
            fetch(`${node}api/commands`, { method: "POST", body, mode: "no-cors" }),
        ]);
        return outcomes.map((outcome) => outcome.status);
    }"""
    with (
        served(tmp_path, ONE_PIT, SteppedTime(START)) as site,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Blank) as other,
        browser.new_page() as page,
    ):
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
        assert page.evaluate(attempts, site.url) == ["rejected"] * 4
        assert site.get("/api/notes", station="A01").json == []


def test_the_daemons_codes_and_refusals_have_their_chinese(browser, tmp_path):
    with plant(tmp_path) as site, visit(browser, site.url, language="zh-CN") as user:
        features = [name for name in FEATURES if name not in HEIGHTS]
        for glossary, codes in {"causeName": CAUSES, "faultName": ADVICE, "featureName": features}.items():
            assert [name for name in call(user, "words", glossary, codes) if name.isascii()] == []

        refusals = [
            site.do("start_batch", station=HOT),
            site.do("start_batch", station=EMPTY, batch="winter"),
            site.do("start_batch", station=EMPTY, start="2030-01-01T00:00:00.000Z"),
            site.do("start_batch", station=EMPTY, start="1999-01-01T00:00:00.000Z"),
            site.do("end_batch", station=EMPTY),
            site.do("end_batch", station=HOT, end="2026-12-31T00:00:00.000Z"),
            site.do("end_batch", station=HOT, outcomes={"yield": 0.4}),
            site.do("correct_batch", station=HOT, start="2026-12-10T00:00:00.000Z"),
            site.do("add_note", station=HOT, text=" "),
            site.do("acknowledge", alarm="gone"),
            site.do("set_clock", time="2027-02-01T00:00:00.000Z"),
            site.do("add_lab_value", station="R1", value=1, sampled="2026-01-01T00:00:00.000Z"),
            site.do("scan_sample", station="bench"),
            site.do("label_sample", station="bench", sample="lost"),
        ]
        sentences = [each.json["message"] for each in refusals if each.status == 400]
        assert len(sentences) == len(refusals)
        sentences += [ADVICE[fault] for fault in ("no_reply", "garbled", "refused", "device_error")]
        sentences += [alarm.detail for alarm in site.state(HOT).alarms]
        sentences += [
            each["result"].get("reason", "") for each in site.get("/api/pit", station=HOT).json["forecasts"]
        ]
        translated = call(user, "messages", "translate", sentences)
        assert [each for each in translated if ENGLISH_WORDS.search(each)] == []
        assert translated[0].endswith("（2027-01-01 08:00 开始）仍在进行中。")

        typed = ["54.5", " ５４，５ ", "-3", "0,125", "1e3", "1,250", "54.5 %", "0x10", "Infinity", "."]
        numbers = [each if each == each else None for each in call(user, "format", "parseNumber", typed)]
        assert numbers == [54.5, 54.5, -3, 0.125, 1000, None, None, None, None, None]
