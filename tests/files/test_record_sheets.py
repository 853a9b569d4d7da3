"""Sheets as cellars and labs keep them by hand."""

import os

import openpyxl
import pytest

from fermsense.errors import InputError
from fermsense.files.pits import read_pit_batches
from fermsense.files.spectra import read_spectra
from tests.files.test_pits import curves

TWO_DAYS = {("007", ""): [(24, 20), (48, 25)], ("B", ""): [(24, 18), (48, 30)]}


@pytest.mark.parametrize(
    "text",
    [
        "批次,第1天,第2天\n007,20,25\nB,18,30\n",
        "batch,day 1,day 2\n007,20,25\nB,18,30\n",
        "批號,時間,溫度\n007,第1天,20\n007,第2天,25\nB,第1天,18\nB,第2天,30\n",
        'batch,time_h,temperature\n"=""007""",24,20\n"=""007""",48,25。0\nB,24,18\nB,48,30\n',
        "批次,发酵天数,时间,温度\n007,1,0:00,20\n007,2,0:00,25\nB,1,0:00,18\nB,2,0:00,30\n",
        "批次,时间/天,温度\n007,1,20\n007,2,25\nB,1,18\nB,2,30\n以下空白,,\n",
    ],
)
def test_days_and_names_as_people_write_them(write, options, text):
    assert curves(read_pit_batches(write(text), None, options)) == TWO_DAYS


@pytest.mark.parametrize(
    "text",
    [
        "小时,1号窖上层,1号窖下层,2号窖上层,2号窖下层\n0,20,21,22,23\n",
        "小时,1号窖,,2号窖,\n,上层,下层,上层,下层\n0,20,21,22,23\n",
        "批次,小时,上层,下层,平均温度\n1号窖,0,20,21,20.5\n2号窖,0,22,23,22.5\n",
    ],
)
def test_pits_and_depths_across_the_top(write, options, text):
    assert curves(read_pit_batches(write(text), None, options)) == {
        ("1号窖", "上层"): [(0, 20)],
        ("1号窖", "下层"): [(0, 21)],
        ("2号窖", "上层"): [(0, 22)],
        ("2号窖", "下层"): [(0, 23)],
    }


def test_the_moisture_at_opening_is_not_the_charges(write, options):
    log = write("batch,time_h,temperature\nA,0,20\n")
    batches = write("批次,入池,,出池,\n,淀粉,酸度,水分,出酒率\nA,20,1.8,62,41\n", "batches.csv")
    (batch,) = read_pit_batches(log, batches, options, "yield").batches
    assert (batch.charge, batch.outcomes["yield"]) == ({"starch": 20, "acidity": 1.8}, 41)


def test_a_workbooks_cells_are_read_as_they_show(tmp_path, options):
    book = openpyxl.Workbook()
    for row in (["sample", "moisture", 1100, 1102, 1104], [7, 0.125, 0.1, 0.2, 0.3]):
        book.active.append(row)
    book.active["A2"].number_format, book.active["B2"].number_format = "000", "0.0%"
    book.save(tmp_path / "spectra.xlsx")
    spectra = read_spectra(tmp_path / "spectra.xlsx", options, "moisture")
    assert (spectra.samples, list(spectra.columns["moisture"])) == (["007"], [12.5])


def test_an_axis_repeated_beside_each_spectrum(write, options):
    rows = "".join(f"{n},{1100 + n},0.{n},{1100 + n},1.{n}\n" for n in (1, 2, 3))
    spectra = read_spectra(write("序号,波长,a,波长,b\n" + rows), options)
    assert (spectra.samples, spectra.values.tolist()) == (["a", "b"], [[0.1, 0.2, 0.3], [1.1, 1.2, 1.3]])


def test_file_names_from_a_chinese_zip(write, options):
    path = write("time_h,temperature\n0,20\n", "logs/" + os.fsdecode("一号窖池记录.csv".encode("gbk")))
    assert [batch.name for batch in read_pit_batches(path.parent, None, options).batches] == ["一号窖池记录"]


def test_a_short_log_of_whole_numbers_may_count_days(write, options, warnings):
    read_pit_batches(write("批次,发酵时间,温度\nA,0,20\nA,60,25\n"), None, options)
    assert "--column day=发酵时间" in warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batch,time_h,temperature\n2.02701E+11,0,20\n", "row 2.*a spreadsheet has rounded"),
        ("batch,time,temperature\nA,1月2日 8:00,20\n", "row 2.*has no year"),
        ("batch,time_h,temperature\nA,1798761600,20\n", "row 2.*say --column time=time_h"),
        ("batch,time,temperature\nA,26.03.01 8:00,20\nA,26.03.02 8:00,20\n", "--date-order"),
    ],
)
def test_what_cannot_be_known_is_refused(write, options, text, message):
    with pytest.raises(InputError, match=message):
        read_pit_batches(write(text), None, options)
