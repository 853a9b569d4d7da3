"""Model files: damaged bytes, and sound archives with another header or array. What loads must predict."""

import json
import math
import random
from contextlib import contextmanager, nullcontext
from unittest import mock

import msgspec
import numpy as np

from fermsense import model_files
from fermsense.analysis import model_file, npz
from fermsense.analysis.data import LabValues, ReactorRun, Spectra
from fermsense.simulator import pit, reactor, spectra
from tests.fuzz.mutation import altered, damaged
from tests.support.benches import AXIS, save_mash_model, save_starch_model
from tests.support.nodes import DEMO_MODELS

_ARRAY_CHANGES = {
    "empty": lambda array: array[:0],
    "short": lambda array: array[1:],
    "flat": np.ravel,
    "turned": np.transpose,
    "nested": lambda array: array[None],
    "reversed": np.flip,
    "zero": np.zeros_like,
    "negative": np.negative,
    "not a number": lambda array: np.full(array.shape, np.nan),
    "huge": lambda array: np.full_like(array, 10**9),
}


def small_models(folder):
    return [save_starch_model(folder / "starch.npz"), save_mash_model(folder / "mash.npz", "moisture")]


def _predictor():
    """A model's answers for a little data of its station."""
    rng, hours, culture = np.random.default_rng(0), np.arange(3.0), reactor.simulate(1)
    batch = pit.simulate(["healthy"], 1, days=6)[0].batch
    inputs = {name: np.array([culture.readings(hour)[name] for hour in hours]) for name in reactor.INPUTS}
    run = ReactorRun("run", hours, inputs, LabValues(hours[:1], np.ones(1), hours[1:2]))
    values = [
        spectra.reflectance(each, AXIS)
        for each in (spectra.powder("corn", rng), spectra.mash(55, 2, 19, rng))
    ]
    scans = Spectra(["corn", "mash"], AXIS, np.array(values), "nm", "reflectance")

    def predict(model):
        if model.station == "pit":
            return [model.predict(batch, True)]
        return model.predict(run if model.station == "reactor" else scans, True)

    return predict


def _fuzzer(files, weights):
    predict, archives = _predictor(), [npz.unpack(data) for data in files]
    headers = [json.loads(arrays["header"].tobytes()) for arrays in archives]

    def make(rng):
        """Which file; what is done to it; and whether its recorded answers are brought into line."""
        (index,) = rng.choices(range(len(files)), weights)
        return index, rng.choice(("bytes", "array", "header", "header")), rng.random(), rng.random() < 0.5

    def changed(index, how, rng):
        data, arrays, header = files[index], dict(archives[index]), headers[index]
        if how == "bytes":
            at = rng.choice((0, rng.randrange(len(data)), data.find(b"PK\1\2"), len(data) - 22))
            return data[:at] + damaged(data[at:], rng, 200)
        if how == "array":
            name, change = rng.choice(list(arrays)[1:]), rng.choice(list(_ARRAY_CHANGES))
            arrays[name] = _ARRAY_CHANGES[change](arrays[name])
        else:
            arrays["header"] = np.frombuffer(msgspec.json.encode(altered(header, rng)), np.uint8)
        return npz.pack(arrays, data[: header.get("network_bytes", 0)])

    def parse(given):
        index, how, seed, repaired = given
        data = changed(index, how, random.Random(seed))
        with mock.patch.object(model_file, "mismatch", return_value=0) if repaired else nullcontext():
            model = model_files.any_from_bytes(data)
        for result in predict(model):
            numbers = (result.prediction, result.confidence, result.low, result.high)
            assert all(math.isfinite(each) for each in numbers if isinstance(each, float)), result
        return True

    return make, parse


@contextmanager
def plain(folder):
    demonstration = [DEMO_MODELS / f"{name}-demo.npz" for name in ("starch", "reactor", "pit")]
    yield _fuzzer([path.read_bytes() for path in small_models(folder) + demonstration], (3, 3, 2, 3, 1))


@contextmanager
def lite(folder):
    from fermsense_lab.tflite.export import to_tflite

    exported = [to_tflite(model_files.load_any(path)) for path in small_models(folder)]
    yield _fuzzer([model_file.encode(each.model, each.network) for each in exported], (1, 1))
