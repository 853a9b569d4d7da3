from dataclasses import replace
from datetime import datetime, time

import pytest

from fermsense.errors import InputError
from fermsense.files.pits import read_pit_batches
from fermsense.times import parse_time


def curves(records):
    return {
        (batch.name, probe): list(
            zip(series.time_h.tolist(), series.temperature.round(6).tolist(), strict=True)
        )
        for batch in records.batches
        for probe, series in batch.probes.items()
    }


TWO_BATCHES = {("007", ""): [(0, 20), (36, 25)], ("B", ""): [(0, 18), (36, 30)]}


@pytest.mark.parametrize(
    "text",
    [
        "batch,time_h,temperature\n007,0,20\n007,36,25\nB,0,18\nB,36,30\n",
        "temperature,batch,time_h\n25,007,36\n30,B,36\n18,B,0\n20,007,0\n",
        "批次,时间(天),温度(℃),室温\n007,0,20,5\n007,1.5,25,5\nB,0,18,5\nB,1.5,30,5\n",
        "batch,time,temp\n,min,°F\n007,0,68\n007,2160,77\nB,0,64.4\nB,2160,86\n",
        "batch,time,temp\n007,0:00,20\n007,36:00,25\nB,0:00,18\nB,36:00:00,30\n",
        "batch,day,hour,temp\n007,0,0,20\n007,1,12,25\nB,0,0,18\nB,1,12,30\n",
        "批次,时间,温度\n007,2027/1/2 8:00,20\n007,2027/1/3 20:00,25\n"
        "B,2027/5/1 0:00,18\nB,2027/5/2 12:00,30\n",
        "batch,date,time,temp\n007,12/1/2027,8:00,20\n007,13/1/2027,20:00,25\n"
        "B,1/5/2027,0:00,18\nB,2/5/2027,12:00,30\n",
        "batch,time,temp\n007,46400,20\n007,46401.5,25\nB,46500,18\nB,46501.5,30\n",
        "time_h,007,B\n0,20,18\n36,25,30\n",
        "Date,2027-01-02\ntime,007,B\n0,20,18\n36,25,30\nEND\n",
        "Range,-40,85\nbatch,time_h,temperature\n007,0 h,20℃\n007,36 h,25℃\nB,0 h,18℃\nB,36 h,30℃\n",
        "序号,时间,007(℃),B(℃)\n1,2027-01-02 08:00,20,\n2,2027-01-03 20:00,25,18\n3,2027-01-05 08:00,,30\n",
    ],
)
def test_shapes_of_a_log(write, options, text):
    assert curves(read_pit_batches(write(text), None, options)) == TWO_BATCHES


def test_a_folder_with_a_file_per_batch(write, options, warnings):
    write("time_h,temperature\n0,20\n36,25\n", "logs/007.csv")
    write(b"\x89PNG", "logs/photo.png")
    folder = write("小时,温度\n0,18\n36,30\n", "logs/B.TXT", "gbk").parent
    write("time_h,temperature\n", "logs/C.csv")
    batches = write("batch,yield\n007,40\nB,41\n", "logs/batches.csv")
    assert curves(read_pit_batches(folder, batches, options)) == TWO_BATCHES
    assert "did not read photo.png" in warnings[0]
    assert "C.csv: there are no rows" in warnings[1]


def test_one_workbook_with_a_sheet_per_batch_and_the_batches(write, options):
    def day(number):
        return datetime.fromisoformat(f"2027-01-0{number}")

    header = ["日期", "时间", "温度"]
    sheets = {
        "台账": [
            ["批次", "入窖日期", "入窖水分", "出酒率"],
            [7, day(2), 0.541, 0.4],
            ["B", day(4), 0.55, 0.38],
        ],
        "007": [header, [day(2), time(0), 20], [day(3), time(12), 25]],
        "B": [header, [day(4), time(0), 18], [day(5), time(12), 30]],
    }
    path = write(sheets, "all.xlsx")
    records = read_pit_batches(path, path, options)
    assert list(curves(records).values()) == list(TWO_BATCHES.values())
    assert (records.batches[0].charge, records.batches[0].outcomes) == ({"moisture": 54.1}, {"yield": 40})


@pytest.mark.parametrize(
    "text",
    [
        "batch,probe,time_h,temperature\nA,top,0,20\nA,bottom,0,21\n",
        "batch,time_h,top,bottom,humidity\nA,0,20,21,80\n",
        "time_h,top (°C),bottom (°C)\n0,20,21\n",
    ],
)
def test_depths_stay_apart(write, options, text):
    records = read_pit_batches(write(text, "A.csv"), None, options)
    assert curves(records) == {("A", "top"): [(0, 20)], ("A", "bottom"): [(0, 21)]}


def test_faults_are_missing_readings_and_order_is_kept(write, options, warnings):
    path = write("batch,time_h,temperature\nA,4,24\nA,1,ERR\nDead,0,--\nA,2,\nA,3,OPEN\nA,0,20\n")
    records = read_pit_batches(path, None, options)
    assert curves(records) == {("A", ""): [(0, 20), (4, 24)]}
    assert records.batches[0].probes[""].order.tolist() == [5, 0]
    assert records.skipped == [("Dead", "it has no temperature readings")]
    assert records.names == ["A", "Dead"]
    assert "row 6, column 'temperature': 'OPEN'" in warnings[0]


BATCHES = "batch,pit,start,end\nA,P1,2027-01-01,2027-01-03\nB,P1,2027-01-05,\nC,P2,2027-01-01,\nD,P2,,\n"


@pytest.mark.parametrize(
    "log",
    [
        "pit,time,temperature\n"
        + "".join(f"P1,2027-01-0{d},2{d}\n" for d in (2, 3, 4, 5, 6))
        + "P2,2027-01-02,30\n",
        "time,P1,P2\n2027-01-02,22,30\n" + "".join(f"2027-01-0{d},2{d},\n" for d in (3, 4, 5, 6)),
    ],
)
def test_a_continuous_log_is_cut_by_dates(write, options, warnings, log):
    records = read_pit_batches(write(log), write(BATCHES, "batches.csv"), options)
    assert curves(records) == {
        ("A", ""): [(24, 22), (48, 23)],
        ("B", ""): [(0, 25), (24, 26)],
        ("C", ""): [(24, 30)],
    }
    assert records.skipped == [("D", "it has no start date, by which to find it in its pit's log")]
    assert warnings == ["pit P1: 1 reading(s) fall in no batch's dates"]


def test_overlapping_batches_are_not_used(write, options):
    batches = write("batch,pit,start,end\nA,P,2027-01-01,2027-03-01\nB,P,2027-02-01,2027-04-01\n", "b.csv")
    log = write("pit,time,temperature\nP,2027-01-02,20\nP,2027-02-02,20\n")
    assert read_pit_batches(log, batches, options).skipped[0] == (
        "A",
        "its dates overlap those of B in pit P",
    )


def test_what_export_writes(write, options):
    log = write("\ufeffbatch,probe,time_h,temperature,simulated\n'=1+1,top,0,20,1\n")
    batches = write(
        "\ufeffbatch,pit,start,end,moisture,acidity,starch,charge_temperature,ground_temperature,yield,grade\n"
        "'=1+1,1号窖,2027-01-02T08:00:00Z,,54.1,1.5,,18,,40.5,优\n",
        "batches.csv",
    )
    records = read_pit_batches(log, batches, options, target="出酒率")
    [batch] = records.batches
    assert (batch.name, batch.pit, batch.start, batch.end) == (
        "=1+1",
        "1号窖",
        parse_time("2027-01-02T08:00Z"),
        None,
    )
    assert batch.charge == {"moisture": 54.1, "acidity": 1.5, "charge_temperature": 18}
    assert batch.outcomes == {"出酒率": 40.5, "grade": "优"}
    assert records.simulated


def test_a_ledger_with_a_header_of_two_rows(write, options):
    ledger = "批次,入窖,,,,出窖,\n,日期,时间,温度,水分,水分,出酒率\nA,2027/1/2,8:00,18,54,62,40\n"
    log = write("batch,time,temperature\nA,2027-01-02 10:00,20\n")
    records = read_pit_batches(log, write(ledger, "b.csv", "gbk"), options)
    assert curves(records) == {("A", ""): [(2, 20)]}
    assert records.batches[0].charge == {"moisture": 54, "charge_temperature": 18}


def test_two_spellings_of_a_probe_or_a_grade_are_one(write, options, warnings):
    log = write("batch,probe,time_h,temperature\nA,top,0,20\nA,TOP,1,21\nB,top,0,20\n")
    records = read_pit_batches(log, write("batch,grade\nA,good\nB,Good.\n", "b.csv"), options)
    assert curves(records)["A", "top"] == [(0, 20), (1, 21)]
    assert [batch.outcomes["grade"] for batch in records.batches] == ["good", "good"]
    assert len(warnings) == 2


def test_workbooks_in_a_folder_are_named_by_file(write, options):
    for name, rows in (("007", [[0, 20], [36, 25]]), ("B", [[0, 18], [36, 30]])):
        sheets = {"Info": [["Logger", "RC-4"]], "Data": [["time_h", "temperature"], *rows]}
        folder = write(sheets, f"logs/{name}.xlsx").parent
    assert curves(read_pit_batches(folder, None, options)) == TWO_BATCHES


def test_pits_may_number_their_batches_alike(write, options):
    log = write("pit,batch,time_h,temperature\nP1,1,0,20\nP2,1,0,30\n")
    records = read_pit_batches(log, write("pit,batch,yield\nP2,1,42\nP1,1,41\n", "b.csv"), options)
    assert [(batch.name, batch.outcomes["yield"]) for batch in records.batches] == [
        ("P1/1", 41),
        ("P2/1", 42),
    ]


def test_no_batch_is_dropped_silently(write, options, warnings):
    log = write("batch,time_h,temperature\nA,0,20\nB,0,20\nC,0,20\n")
    records = read_pit_batches(log, write("batch,yield\nA,40\nA,40\nB,40\nB,41\nD,40\n", "b.csv"), options)
    assert [batch.name for batch in records.batches] == ["A", "C"]
    assert records.skipped == [
        ("B", "the batches table has rows for it that disagree"),
        ("D", "it has no temperature readings"),
    ]
    assert warnings == ["the batches table has no row for C"]


def test_an_ambiguous_date_needs_the_option(write, options):
    path = write("batch,time,temperature\nA,01/02/2027,20\nA,02/02/2027,21\n")
    with pytest.raises(InputError, match=r"'01/02/2027' could be .*--date-order"):
        read_pit_batches(path, None, options)
    assert curves(read_pit_batches(path, None, replace(options, date_order="dmy")))["A", ""][1] == (24, 21)


@pytest.mark.parametrize(
    ("log", "batches", "message"),
    [
        ("batch,time_h,humidity\nA,0,80\n", None, "no column 'temperature'"),
        ("batch,temperature\nA,20\n", None, "no column 'time_h'"),
        ("batch,time_h,temperature\nA,0,20\n,1,21\n", None, "row 3, column 'batch': the batch has no name"),
        ("batch,time_h,temperature\nA,0,20\nA,,21\n", None, "row 3, column 'time_h': the time is missing"),
        ("batch,time,temperature\nA,08:00,20\nA,09:00,21\n", None, "has no date"),
        ("batch,time (weeks),temperature\nA,1,20\n", None, "is not h, d, min or s"),
        ("batch,time_h,temperature\nA,0,20\n", "batch,yield\nX,40\n", r"none of its batches \(X\)"),
        ("batch,time_h,temperature\nA,0,20\n", "batch,grade\nA,good\n", "no column 'yield'"),
        ("batch,time_h,temperature\nA,0,20\n", "batch,yield,starch\nA,40,high\n", "'high' is not a number"),
        (
            "batch,time_h,temperature\nA,0,20\n",
            "batch,yield\nA,40.5\nB,39\nC,40ish\n",
            "'40ish' is not a number",
        ),
    ],
)
def test_bad_records_name_the_cause(write, options, log, batches, message):
    with pytest.raises(InputError, match=message):
        read_pit_batches(write(log), batches and write(batches, "b.csv"), options, target="yield")
