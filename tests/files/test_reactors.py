import numpy as np
import pytest

from fermsense.errors import InputError
from fermsense.files.reactors import read_reactor_runs

ONE_TABLE = """batch,time_h,split,T,Light (lux),note,cdw,available_h
F1,1,train,31,ERR,,2.5,1.5
F2,0,test,29,900,ok,,
F1,0,train,30,800,foam,1.5,
"""


def test_one_table(write, options):
    first, second = read_reactor_runs(write(ONE_TABLE), None, "CDW", options, inputs=["light"])
    assert (first.name, first.time_h.tolist(), first.order.tolist()) == ("F1", [0, 1], [2, 0])
    np.testing.assert_equal(first.inputs, {"T": [30, 31], "light": [800, np.nan]})
    np.testing.assert_equal(
        vars(first.lab), {"time_h": [0, 1], "value": [1.5, 2.5], "available_h": [np.nan, 1.5]}
    )
    assert first.units["light"] == "lux"
    assert len(second.lab.value) == 0


def test_a_target_that_is_not_needed_is_not_read(write, options):
    [run] = read_reactor_runs(write("time_h,ph,cdw\n0,7,pending\n"), None, "cdw", options, need_target=False)
    assert (list(run.inputs), len(run.lab.value)) == (["ph"], 0)


def test_the_real_pair_is_aligned_by_its_stamps(shared, options):
    folder = shared / "formats/bioreactor"
    [run] = read_reactor_runs(folder / "online.CSV", folder / "offline.csv", "cX", options)
    assert (len(run.time_h), len(run.inputs), run.units["TEMP"]) == (313, 43, "°C")
    assert (run.inputs["pH"][0], run.inputs["pHo"][0]) == (5.133, pytest.approx(-2e-4))
    # The log starts at 10:24:14, the lab's hours at 10:06, and its second value is from 10:38.
    assert (run.lab.time_h[1], run.lab.value[1]) == (pytest.approx((13 * 60 + 46) / 3600), 1.7)
    assert len(run.lab.value) == 20


def test_a_column_of_steps_is_the_time(shared, options):
    [run] = read_reactor_runs(shared / "data/reactor/debutanizer.csv", None, "c4", options)
    assert (run.time_column, run.time_h[2], list(run.inputs)) == ("sample", 2, [f"u{n}" for n in range(1, 8)])


LOG = (
    "batch,time,ph\nA,2027-01-01 00:00,7\nA,2027-01-02 00:00,7\nB,2027-02-01 00:00,7\nB,2027-02-02 00:00,7\n"
)


@pytest.mark.parametrize(
    "sheet",
    [
        "batch,time_h,cdw\nB,12,2\nA,6,1\n",
        "批次,取样时间,cdw\nb,2027/2/1 12:00,2\na,2027/1/1 6:00,1\n",
        "time,cdw\n2027-02-01 12:00,2\n2027-01-01 06:00,1\n",
    ],
)
def test_a_lab_sheet_for_several_batches(write, options, sheet):
    runs = read_reactor_runs(write(LOG), write(sheet, "lab.csv"), "cdw", options)
    assert [(run.lab.time_h.tolist(), run.lab.value.tolist()) for run in runs] == [([6], [1]), ([12], [2])]


def test_folders_with_a_file_per_batch(write, options):
    for name in "AB":
        logs = write("time_h,ph\n0,7\n9,7\n", f"logs/{name}.csv").parent
    sheets = write("t,cdw\n3,1.5\n", "lab/B.csv").parent
    assert [len(run.lab.value) for run in read_reactor_runs(logs, sheets, "cdw", options)] == [0, 1]


@pytest.mark.parametrize(
    ("log", "sheet", "message"),
    [
        ("time_h,ph\n0,7\n", None, "no column 'cdw'"),
        ("time_h,ph,cdw\n0,7,<0.1\n", None, "row 2, column 'cdw': '<0.1' is not a number"),
        ("time_h,ph,cdw,available_h\n5,7,1,2\n", None, "available before"),
        ("time_h,ph,ph,cdw\n0,7,7,1\n", None, "two columns"),
        ("time_h,ph\n0,7\n", "time,cdw\n2027-01-01 06:00,1\n", "log has only hours"),
        (LOG, "time_h,cdw\n6,1\n", "no column 'batch'"),
        (LOG, "batch,time_h,cdw\nZ,6,1\n", "no batch Z; it has A, B"),
    ],
)
def test_bad_tables_name_the_cause(write, options, log, sheet, message):
    with pytest.raises(InputError, match=message):
        read_reactor_runs(write(log), sheet and write(sheet, "lab.csv"), "cdw", options)
