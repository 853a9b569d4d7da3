import re
from html.parser import HTMLParser

import numpy as np
import pytest

from fermsense.analysis.model import Card
from fermsense_lab.learning.scores import Estimate
from fermsense_lab.report import Report

AWKWARD = '<script>alert("1号窖")</script> $x^{$ & 0.123456'


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(report.html())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href", "xlink:href")]

    def handle_data(self, data):
        self.texts.append(data)


def full_report(text, language="en"):
    report = Report(text, language)
    for add in (report.heading, report.paragraph, report.note):
        add(text)
    report.tiles((text, text, text))
    report.facts({text: text})
    report.table([text], [[text]], text)
    report.bars([text], [1], text, text)
    report.confusion_matrix([text], [text])
    report.predicted_against_actual([1, 2], [1, 3], half_width=0.5)
    report.about(Card(target=text, simulated=True))
    return report


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text_in_the_page_and_its_plots():
    page = Page(full_report(AWKWARD))
    assert "script" not in page.tags
    assert page.texts.count(AWKWARD) == 20
    assert all(link.startswith("#") for link in page.links)


def test_a_chinese_report_is_repeatable_and_its_plots_hold_chinese_as_text():
    html = full_report("出酒率", "zh").html()
    assert html == full_report("出酒率", "zh").html()
    assert re.search(r"<text[^>]*>90 % 区间</text>", html)
    assert "模拟数据" in html
    assert "Actual" not in html


def test_cells_are_written_for_reading():
    cells = [0.71, 12345.6, np.int64(7), None, np.nan, Estimate(0.5, 0.25, 1.0), ("yes", "是"), "007"]
    expected = ["0.710", "12,346", "7", "–", "–", "0.500 (0.250 – 1.00)", "yes", "007"]
    assert [Report("").text(cell) for cell in cells] == expected


def test_the_confusion_matrix_has_actual_classes_as_rows_and_counts_refusals():
    report = Report("")
    report.confusion_matrix(["low", "low", "low", "high"], ["high", "high", None, "high"], ["low", "high"])
    texts = Page(report).texts
    start = texts.index("no answer")
    assert texts[start + 1 : start + 9] == ["low", "·", "2", "1", "high", "·", "1", "·"]


def test_a_crowded_plot_stays_small_and_its_logarithmic_axis_readable():
    report = Report("")
    with report.figure() as axes:
        axes.scatter(*10 ** np.random.default_rng(0).normal(size=(2, 20_000)), s=2)
        axes.set(xscale="log", yscale="log")
    assert len(report.html()) < 250_000
    assert "0.01" in Page(report).texts
