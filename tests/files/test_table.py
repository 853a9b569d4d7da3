import io
import math
import zipfile
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense.errors import InputError
from fermsense.files import table as tables
from fermsense.files.output import write_csv
from fermsense.files.table import read_table

CLEAN = "batch,moisture,yield\n007,54.1,41.25\n1号窖,55,38\n"
ROWS = [["batch", "moisture", "yield"], ["007", 54.1, 41.25], ["1号窖", 55, 38]]


def content(table):
    return table.require("batch").texts(), *(
        table.require(n).numbers().tolist() for n in ("moisture", "yield")
    )


EXPECTED = (["007", "1号窖"], [54.1, 55], [41.25, 38])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "，"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n") + ",,,\n \n\x1a",
        "sep=|\n" + CLEAN.replace(",", "|"),
        "二车间 2026 年生产记录\n\n" + CLEAN,
        "Exported by,Li\nDate:,2026-01-02\n" + CLEAN,
        CLEAN + "合计,109.1,79.25\n制表人：张三\n",
        CLEAN.replace("yield\n", "yield\n,(%),%\n"),
        CLEAN.replace("41.25\n", "41.25\n\nbatch,moisture,yield\n"),
        "批次,入窖水分(%),出酒率（%）\n007,54.1%,41.25 %\n1号窖,５５,38%\n",
        "批次,入窖,出窖\n,水分,出酒率\n007,54.1,41.25\n1号窖,55,38\n",
        " Yield %,MOISTURE ,批次 Batch\n4.125e1,54.1,007\n38.0, 55 ,1号窖\0\n",
    ],
)
def test_tables_as_people_save_them(write, options, text):
    assert content(read_table(write(text), options)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_encodings(write, options, encoding):
    assert content(read_table(write(CLEAN, encoding=encoding), options)) == EXPECTED


@pytest.mark.parametrize(("name", "encoding"), [("1号窖", "gbk"), ("Gärung", "latin-1"), ("−1 窖", "utf-8")])
def test_one_name_late_in_a_long_file_is_read_rightly(write, name, encoding):
    path = write("batch,x\n" + "A,1\n" * 3000 + f"{name},1\n" + "A,1\n" * 999, encoding=encoding)
    assert read_table(path).require("batch").groups()[0] == ["A", name]


def test_a_latin_1_degree_sign_is_not_taken_for_chinese(write):
    table = read_table(write("time_h;Temp (°F)\n0;68\n", encoding="latin-1"))
    assert table.require("temperature").unit == "°F"


@pytest.mark.parametrize("name", ["data.xlsx", "data.xls"])
def test_workbooks(write, options, name):
    assert (
        content(read_table(write({"Sheet1": [["记录"], [], *ROWS], "Sheet2": []}, name), options)) == EXPECTED
    )


def test_text_that_a_logger_named_xls(write, options):
    assert content(read_table(write(CLEAN.replace(",", "\t"), "log.xls"), options)) == EXPECTED


def test_one_of_several_sheets_must_be_chosen(write, options):
    path = write({"old": ROWS[:2], "new": ROWS}, "data.xlsx")
    with pytest.raises(InputError, match=r"\(old, new\); choose with --sheet"):
        read_table(path, options)
    assert content(read_table(path, replace(options, sheets=("new",)))) == EXPECTED


def test_a_cell_merged_down_belongs_to_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["pit", "yield"], ["A1", 40], [None, 41]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "merged.xlsx")
    assert read_table(tmp_path / "merged.xlsx").require("pit").texts() == ["A1", "A1"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "5"], [1.234, 5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1,234.5", "1 234,5", "1.234,5", "1,234,567"], [1234.5, 1234.5, 1234.5, 1234567]),
        (["−1.5", "(1.5)", "1.5-", "+1.5", "1.5℃"], [-1.5, -1.5, -1.5, 1.5, 1.5]),
    ],
)
def test_numbers(write, cells, numbers):
    table = read_table(write("batch;x\n" + "".join(f"B;{cell}\n" for cell in cells)))
    assert table.require("x").numbers().tolist() == numbers


def test_decimal_or_thousands_is_never_guessed(write, options):
    path = write("batch;x\nA;1,234\nB;2\n")
    with pytest.raises(InputError, match=r"row 2, column 'x': '1,234' could be .* --decimal"):
        read_table(path, options).require("x").numbers()
    for mark, number in ((",", 1.234), (".", 1234)):
        assert read_table(path, replace(options, decimal=mark)).require("x").numbers()[0] == number


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "NaN", "--", "/", "#DIV/0!", "未测"])
def test_missing_numbers(write, cell):
    assert math.isnan(read_table(write(f"batch,x\nA,1\nB,{cell}\n")).require("x").numbers()[1])


@pytest.mark.parametrize("cell", ["about 5", "inf", "1e999", "1_000", "<0.1", "5-6", "77°F"])
def test_other_text_is_not_a_number(write, cell):
    with pytest.raises(InputError, match=r"data\.csv, row 4, column 'x': .* is not a number"):
        read_table(write(f"batch,x\nA,1\n\nB,{cell}\n")).require("x").numbers()


def test_a_stray_word_does_not_turn_measurements_into_classes(write, options, warnings):
    table = read_table(write("yield,grade,code\n40.5,1,001\nabout 41,2,002\n39,特,003\n"), options)
    assert [column.values() for column in table.columns] == [
        [40.5, None, 39],
        ["1", "2", "特"],
        ["001", "002", "003"],
    ]
    assert "'about 41'" in warnings[0]


def test_what_is_left_out_is_reported(write, options, warnings):
    read_table(write(CLEAN + "Total,109.1,79.25\n"), options)
    assert "row 4: left out 'Total 109.1 79.25'" in warnings[0]


def test_columns_can_be_renamed(write, options):
    path = write("batch,Charge,Nr (-)\nx,54,7\n")
    table = read_table(path, replace(options, columns=(("batch", "nr"), ("moisture", "Charge"))))
    assert (table.require("batch").texts(), table.require("moisture").texts()) == (["7"], ["54"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n\n", "no rows"),
        ("batch,moisture\n", "no rows"),
        ("lot number,x\nA,1\n", "no column 'batch' among lot number, x.*--column batch=NAME"),
        ("批次,批号\nA,B\n", "several columns"),
        ("batch,moisture\nA,54\nB,54,1\nC,55\n", "row 3: has 3 cells"),
        ('batch,moisture\nA,54\n"B,54\nC,55\n', "quotation mark"),
        ("<html><table><tr><td>batch", "web page"),
        ("PK\x03\x04 cut short", "damaged"),
        ("x" * (5 << 20), "line of over"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_tables_name_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text)).require("batch")


def test_rows_keep_their_numbers_across_blocks(write):
    table = read_table(write("batch,x\n" + "A,1\n\n" * 700 + "A,1\n" * 700 + "A,bad\n"))
    with pytest.raises(InputError, match="row 2102,"):
        table.require("x").numbers()


def test_too_many_cells(write, monkeypatch):
    monkeypatch.setattr(tables, "MOST_CELLS", 1000)
    with pytest.raises(InputError, match="over 1,000 cells"):
        read_table(write("batch,x\n" + "A,1\n" * 600))


def test_too_large_a_file_is_not_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match="limit of 1024 MiB"):
        read_table(tmp_path / "huge.csv")


def test_a_workbook_that_unpacks_to_too_much(write):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " ")
        archive.infolist()[0].file_size = 2**30
    with pytest.raises(InputError, match="512 MiB unpacked"):
        read_table(write(packed.getvalue(), "bomb.xlsx"))


def test_a_workbook_with_a_cell_in_the_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "sparse.xlsx")
    with pytest.raises(InputError, match="cannot read the workbook"):
        read_table(tmp_path / "sparse.xlsx")


def written(header, rows, **keywords):
    stream = io.StringIO()
    write_csv(stream, header, rows, **keywords)
    return stream.getvalue()


def test_output_is_harmless_in_a_spreadsheet():
    rows = [["=1+1", -1.5], ["@SUM(A1)", None], ["\t-2+3", math.nan], ["-5", 0.1 + 0.2], ["007", True]]
    assert (
        written(["+x", "y"], rows, bom=True)
        == "\ufeff'+x,y\n'=1+1,-1.5\n'@SUM(A1),\n'\t-2+3,\n-5,0.3\n007,1\n"
    )


NAMES = [
    "007",
    "1号窖",
    "<b>=1+1/#",
    "=1+1",
    "'=1",
    "it's",
    "a,b;c",
    'say "x"',
    "a\nb",
    "-",
    "NA",
    "Total",
    "batch",
    "h",
]


@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4), st.booleans())
def test_names_round_trip(tmp_path_factory, names, bom):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    rows = [(name, hour, 20.5) for name in names for hour in (0, 1)]
    path.write_bytes(written(["batch", "time_h", "temperature"], rows, bom=bom).encode())
    assert read_table(path).require("batch").texts() == [name for name, _, _ in rows]
