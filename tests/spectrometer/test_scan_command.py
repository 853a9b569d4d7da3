import csv
import io

import numpy as np
import pytest

from fermsense.clock import SystemTime
from fermsense.errors import InputError
from fermsense.simulator import spectra
from fermsense.simulator.nirscan import NirscanSimulator
from fermsense.stations.spectrometer.history import table_rows
from fermsense.stations.spectrometer.records import Sample, Scan
from tests.support.benches import bench_tables, view_of
from tests.support.nodes import pits, receiver, running, write_config


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_day_at_the_bench_ends_in_a_training_table(tmp_path, cli, models, monkeypatch):
    rng = np.random.default_rng(3)
    tables = receiver() + pits("A01") + bench_tables(tmp_path / "port", models=[models["moisture"]])
    config = write_config(tmp_path, tables, node="allow_simulated_models = true")
    monkeypatch.setenv("FERMSENSE_CONFIG", str(config))
    with NirscanSimulator(tmp_path / "port") as instrument, running(config, SystemTime()):
        assert "fermsense scan white" in cli("scan", "sample", expect=2).stderr
        assert "needs no dark" in cli("scan", "dark").stderr
        cli("scan", "white")
        cli("batch", "start", "A01")
        instrument.view = view_of(spectra.mash(54, 1.5, 20, rng))
        cli("scan", "check")
        (first,) = rows(cli("scan", "sample", "<b>=1+1/#", "--label", "origin=泸州"))[1:]
        assert float(first["low"]) < 54 < float(first["high"])
        instrument.view = view_of(spectra.mash(58, 1.5, 18, rng))
        assert "packing 1 of 2" in cli("scan", "sample", "S2", "--repacks", "2", "--pit", "A01").stderr
        assert "is filled in" in cli("scan", "sample").stderr
        cli("scan", "sample", "mistake")
    cli("scan", "label", "S2", "moisture＝５８.２%")
    cli("scan", "label", "mistake", "--discard")
    cli("scan", "charge", "A01", "--sample", "<b>=1+1/#")
    assert "NAME=VALUE" in cli("scan", "label", "S2", "58", expect=2).stderr
    assert rows(cli("scan", "list"))[-1]["label"] == "58.2"

    cli("export", "spectra", "-o", tmp_path / "spectra.csv")
    exported = [(row["sample"], row["moisture"], row["origin"]) for row in rows(cli("export", "spectra"))]
    assert exported == [("<b>=1+1/#", "", "泸州"), ("S2", "58.2", ""), ("S2", "58.2", "")]
    predicted = rows(cli("predict", models["moisture"], tmp_path / "spectra.csv"))
    assert float(predicted[0]["prediction"]) == pytest.approx(float(first["prediction"]), abs=1e-3)


def test_a_station_must_be_there(tmp_path, cli):
    config = write_config(tmp_path, receiver() + pits("A01"))
    assert "no [[spectrometer]]" in cli("scan", "white", "-c", config, expect=2).stderr


def packing(axis):
    line = (axis / 1000).tolist()
    scan = Scan(
        id="a", role="sample", serial="", setup="", wavelengths=axis.tolist(), counts=[], absorbance=line
    )
    return Sample(name="S", repacks=1), scan


def test_two_instruments_scans_share_one_axis_if_they_overlap():
    axes = [np.arange(901.5, 1700, 4), np.arange(900.0, 1702, 4)]
    header, *table = table_rows(map(packing, axes), [], axes)
    assert (header[6], header[-1]) == ("904.0", "1696.0")
    assert table[0][6:] == pytest.approx(table[1][6:])
    with pytest.raises(InputError, match="900-1700 nm and 1550-1950 nm"):
        list(table_rows([], [], [axes[1], np.arange(1550.0, 1951)]))
