"""The files that the manual's examples take for granted. All their data is simulated."""

import csv
import shutil

import numpy as np
from sklearn.linear_model import LogisticRegression

from fermsense.analysis.spectra.preprocessing import snv
from fermsense.simulator import pit, spectra
from fermsense.times import iso
from tests.learning.test_adopt import powders, table, write_network
from tests.support.benches import AXIS, save_mash_model
from tests.support.nodes import DEMO_MODELS

BATCHES = pit.simulate(24, seed=1, days=22)


def _write(path, header, rows, encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows([header, *rows])


def _rename_target(path, name):
    path.write_text(path.read_text().replace("target", name, 1))


def pit_records(folder):
    batches = [each.batch for each in BATCHES]
    readings = [
        (batch.name, iso(batch.start + 3600 * hour), value)
        for batch in batches
        for hour, value in zip(batch.probes["middle"].time_h, batch.probes["middle"].temperature, strict=True)
    ]
    _write(folder / "curves.csv", ("batch", "time", "temperature"), readings)
    _write(folder / "log.csv", ("pit", "time", "temperature"), readings)
    _write(folder / "温度记录.csv", ("批次", "时间", "温度(℃)"), readings, "gbk")
    charges = [
        (each.name, *map(each.charge.get, ("moisture", "acidity", "starch")), each.outcomes["yield"])
        for each in batches
    ]
    _write(folder / "批次台账.csv", ("批次", "入窖水分", "入窖酸度", "入窖淀粉", "出酒率"), charges, "gbk")
    dated = [(*row, each.name, iso(each.start)) for row, each in zip(charges, batches, strict=True)]
    _write(folder / "batches.csv", ("batch", "moisture", "acidity", "starch", "yield", "pit", "start"), dated)


def models(folder):
    for name, demonstration in {"yield": "pit", "cells": "reactor", "starch": "starch"}.items():
        shutil.copy(DEMO_MODELS / f"{demonstration}-demo.npz", folder / f"{name}.npz")
    save_mash_model(folder / "moisture.npz", "moisture")


def reactor_records(folder, lab):
    header, *rows = csv.reader(lab("simulate", "reactor", "--batches", 1).stdout.splitlines())
    _write(folder / "online.csv", header[:-2], [row[:-2] for row in rows])
    _write(folder / "lab.csv", [*header[:2], header[-2]], [[*row[:2], row[-2]] for row in rows if row[-2]])


def scans(folder, shared):
    shutil.copy(shared / "formats/ocean/OceanOptics.spc", folder / "corn.spc")
    shutil.copy(shared / "formats/ocean/OceanOptics_period.jdx", folder / "potato.jdx")
    (folder / "scans").mkdir()
    shutil.copy(shared / "formats/nirscan/CalciumO1_229118_20180506_172815.csv", folder / "scans")


def standards(folder):
    rng = np.random.default_rng(0)
    moistures = np.linspace(51, 59, 10)
    mashes = [spectra.mash(each, 1.8, 20, rng) for each in moistures]
    for name in ("first", "second"):
        table(folder / "standard.csv", mashes, moistures, rng, AXIS)
        _rename_target((folder / "standard.csv").rename(folder / f"{name}.csv"), "moisture")


def own_network(folder):
    rng, kinds = np.random.default_rng(0), ["potato", "corn"]
    values = powders(folder / "training.csv", kinds * 15, rng)
    powders(folder / "test.csv", kinds * 8, rng)
    write_network(folder, LogisticRegression(C=1e4).fit(snv(values), [0, 1] * 15), "LOGISTIC")
    (folder / "own.tflite").rename(folder / "network.tflite")
    for name in ("training.csv", "test.csv"):
        _rename_target(folder / name, "kind")
