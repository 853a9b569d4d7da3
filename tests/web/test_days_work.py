"""A day's work in Chromium, on a phone and a desktop and in both languages, against the real daemon."""

import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from fermsense.simulator import optics, spectra
from tests.support.benches import view_of
from tests.support.waiting import wait_until
from tests.web.plant import EMPTY, HOSTILE, HOT, plant
from tests.web.visitor import DESKTOP, PHONE, visit


@pytest.mark.parametrize("language", ["en", "zh-CN"])
@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_a_days_work(browser, tmp_path, size, language):
    with plant(tmp_path) as site, visit(browser, site.url, size, language) as user:
        for chore in (look_round, run_a_batch, enter_a_lab_sample, scan, acknowledge, write_a_note, download):
            chore(user, site)
            user.check_layout()


def look_round(user, site):
    expect(user.page.locator(".tile")).to_have_count(5)
    user.sees("simulated", "模拟", where=".bar")
    user.sees("2027-01-21 10:4", where=".bar")
    for words in (
        user.say("Day 20", "第 20 天"),
        "40.5",
        user.say("Too hot", "温度过高"),
        user.say("ago", "前"),
    ):
        expect(user.tile(HOT)).to_contain_text(words)
    expect(user.tile(EMPTY)).to_contain_text(user.say("no sensor", "未接探头"))
    user.check_layout()

    user.open(HOT)
    legend = "figcaption >> nth=0"
    user.sees("good batches", "优质批次区间", where=legend)
    user.sees("rejected", "已剔除", where=legend)
    user.sees("Forecast over time", "预测变化")
    picture = "document.querySelector('canvas').toDataURL()"
    plain = user.page.evaluate(picture)
    user.press("Curve tree", "曲线树")
    wait_until(lambda: user.page.evaluate(picture) != plain, "the tree to be drawn")
    user.page.get_by_role("combobox").select_option("winter")
    user.sees("winter", where=legend)
    user.check_layout()

    user.tab("Health", "系统状态")
    user.sees("kept by NTP", "网络对时")
    user.sees(site.state(HOT).models[0].id)


def run_a_batch(user, site):
    user.open(EMPTY)
    user.press("Start batch", "开始批次")
    user.fill("Batch name", "批次名称", "春酿")
    user.fill("Start", "开始时间", "2027-01-20T08:00")
    user.fill("Moisture", "水分", "0.55")
    user.press("Start", "开始")
    user.sees("must be from 20 to 85 %", "应在 20 至 85 % 之间", where="dialog")
    user.fill("Moisture", "水分", "５５。５")
    user.fill("Acidity", "酸度", "1,6")
    user.submit("Start", "开始")
    batch = site.state(EMPTY).batch
    assert (batch.start, batch.charge) == ("2027-01-20T00:00:00Z", {"moisture": 55.5, "acidity": 1.6})

    user.press("Charge", "入窖条件")
    user.fill("Starch", "淀粉", "19")
    user.fill("Acidity", "酸度", "")
    user.submit()
    user.press("End batch", "结束批次")
    user.submit("End", "结束")
    user.press("Enter the yield", "录入出酒率")
    user.fill("Yield", "出酒率", "41.5")
    user.submit()
    user.sees("41.5 %")
    state = site.state(EMPTY)
    assert not state.running
    assert (state.batch.charge, state.batch.outcomes) == ({"moisture": 55.5, "starch": 19}, {"yield": 41.5})


def enter_a_lab_sample(user, site):
    user.open("R1")
    user.sees("90 % interval", "90% 预测区间", where="figcaption")
    user.press("Lab sample", "录入化验值")
    user.fill("Cells", "菌体浓度", "0.345")
    user.fill("Sampled at", "取样时间", "2027-01-21T10:00")
    user.submit()
    user.sees("lab values", "化验值", where="figcaption")
    (lab,) = site.state("R1").lab
    assert (lab.value, lab.time_h) == (0.345, 2.0)


def scan(user, site):
    user.open("bench")
    site.spectrometer.view = optics.white_tile
    user.press("Take the white", "采集白板参比")
    user.sees("valid for 4 h", "4 小时内有效")

    site.spectrometer.view = optics.empty_window
    user.fill("Sample name", "样品名称", "sack 7")
    user.press("Scan", "扫描")
    user.sees("Hardly any light came back", "几乎没有反射光")
    site.spectrometer.view = view_of(spectra.powder("corn", np.random.default_rng(7)))
    user.press("Scan", "扫描")
    user.sees("corn", "玉米", where=".result .value")
    expect(user.page.locator("canvas")).to_be_visible()

    user.press("Label", "标注")
    user.fill("Kind", "种类", user.say("corn", "玉米"))
    user.submit()
    sample = site.state("bench").sample
    assert (sample.name, sample.labels) == ("sack 7", {"kind": "corn"})

    site.spectrometer.view = view_of(spectra.mash(55.0, 1.6, 19.0, np.random.default_rng(7)))
    user.press("Scan", "扫描")
    user.press("Use as a charge", "写入入窖条件")
    user.fill("Pit", "窖池", HOSTILE)
    user.submit()
    assert site.state(HOSTILE).batch.sources["moisture"].startswith("scan of bench-")
    expect(user.page.locator("tbody tr")).to_have_count(2)


def acknowledge(user, site):
    user.tab("Alarms", "报警")
    line = user.page.get_by_role("listitem").filter(has_text=user.say("Too hot", "温度过高"))
    user.press("Acknowledge", "确认", within=line)
    expect(line.get_by_role("button")).to_have_count(0)
    expect(line).to_contain_text(user.say("Acknowledged", "已确认"))
    assert {alarm.cause for alarm in site.state(HOT).alarms if alarm.acknowledged} == {"too_hot"}


def write_a_note(user, site):
    user.open(HOSTILE)
    user.press("Add a note", "添加备注")
    user.page.get_by_role("textbox").fill("<img src=x onerror=alert(1)>")
    user.submit()
    user.sees("<img src=x onerror=alert(1)>")
    user.page.reload()
    user.sees(f"{HOSTILE}-2027", where=".heading")
    user.sees("from the scan of bench-", "的扫描")
    expect(user.page.locator("h1 b, h2 b, main img")).to_have_count(0)


def download(user, site):
    user.tab("Downloads", "数据下载")
    user.page.get_by_role("combobox").select_option(EMPTY)
    with user.page.expect_download() as pending:
        user.page.get_by_role("link", name=user.say("Pit batches", "窖池批次")).click()
    with pending.value.path().open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["batch"], row["pit"], row["yield"], row["simulated"]) == ("春酿", EMPTY, "41.5", "1")
