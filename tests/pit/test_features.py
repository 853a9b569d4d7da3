import csv
import io

import numpy as np
import pytest

from fermsense.analysis.data import Series
from fermsense.analysis.pit.band import Band
from fermsense.analysis.pit.cleaning import Cleaned
from fermsense.analysis.pit.features import FEATURES, HEIGHTS, describe, features_of
from fermsense.analysis.pit.tree import curve_tree
from fermsense.simulator.pit import simulate
from fermsense_lab.pit.records import write_records


def through(days, degrees):
    """An already cleaned curve of straight lines."""
    hours = np.arange(24.0 * days[0], 24 * days[-1] + 1)
    values = np.interp(hours / 24, days, degrees)
    return Cleaned(hours, values, Series(hours, values), np.zeros(len(hours), bool))


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_triangle_has_one_signed_height(sign):
    root, *others = curve_tree(through([0, 15, 60], [20, 20 + 12 * sign, 20]))
    assert root.height == pytest.approx(sign * 12 / 60)
    assert root.apex == (360, 20 + 12 * sign)
    assert others == [None] * 6


def test_heights_are_perpendicular_and_breadth_first():
    features = features_of(through([0, 4, 8, 20, 40], [20, 21, 26, 25.5, 20]))
    # The second chord runs from (0, 20) to (8, 26): it is 10 long, and (4, 21) lies 1.6 below it.
    assert [features[name] for name in HEIGHTS] == pytest.approx([6 / 40, -0.16, 56 / 1060, 0, 0, 0, 0])


def test_a_straight_line_has_no_heights():
    hours = np.arange(500.0)
    assert [describe(Series(hours, 20 + hours / 100))[name] for name in HEIGHTS] == [0] * 7


def test_the_brewers_figures():
    features = features_of(through([0, 2, 8, 9, 20, 60], [20, 20, 32, 33, 32, 24]))
    expected = {
        "start_temperature": 20,
        "peak_temperature": 33,
        "rise": 13,
        "days_to_peak": 9,
        "fastest_rise": 2,
        "plateau_days": 12,
        "fall_rate": 0.2,
        "end_temperature": 24,
        "days": 60,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected)


def test_what_a_curve_cannot_tell_is_none():
    assert describe(Series(np.arange(2.0), np.full(2, 20.0))) == dict.fromkeys(FEATURES)
    late = features_of(through([5, 5.5], [25, 26]))
    assert late["peak_temperature"] == 26
    assert [late[name] for name in ("start_temperature", "rise", "fastest_rise", "fall_rate")] == [None] * 4


def test_departures_from_a_band():
    band = Band(np.array([0.0, 480]), np.array([18.0, 18]), np.array([22.0, 22]))
    above, below = band.departures(through([0, 2, 4, 10], [20, 24, 20, 14]))
    assert (above.side, above.start_h, above.end_h, above.degrees, above.ongoing) == (
        "above",
        25,
        71,
        2,
        False,
    )
    assert (below.side, below.degrees, below.ongoing) == ("below", 4, True)
    assert band.departures(through([0, 20, 30], [20, 20, 40])) == []


def test_describe_prints_what_the_function_gives(cli, tmp_path):
    batches = [each.batch for each in simulate(2, days=10)]
    rows = rows_of(cli("describe", write_records(tmp_path, batches)[0]))
    assert list(rows[0])[:8] == ["batch", *HEIGHTS]
    assert len(rows) == 6
    printed = {name: float(rows[4][name]) if rows[4][name] else None for name in FEATURES}
    assert printed == pytest.approx(describe(batches[1].probes[rows[4]["probe"]]))


def test_clean_keeps_the_inputs_rows_and_order(cli, tmp_path):
    readings = [
        (name, hour, 85 if hour == 7 else 20 + hour / 10)
        for hour in range(30, -1, -1)
        for name in ("007", "b")
    ]
    path = tmp_path / "curves.csv"
    path.write_text(
        "batch,time_h,temperature\nshort,0,20\n" + "".join(f"{n},{h},{t}\n" for n, h, t in readings)
    )
    result = cli("clean", path)
    short, *rows = rows_of(result)
    assert list(short) == ["batch", "time_h", "temperature", "cleaned", "outlier"]
    assert short["cleaned"] == ""
    assert "batch short cannot be cleaned" in result.stderr
    assert [(row["batch"], float(row["time_h"]), float(row["temperature"])) for row in rows] == readings
    assert [(row["time_h"], row["cleaned"]) for row in rows if row["outlier"] == "1"] == [("7", "20.7")] * 2
