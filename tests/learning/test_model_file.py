import hashlib
import io
import json
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fermsense import model_files
from fermsense.analysis import npz
from fermsense.analysis.model_file import decode, encode, station_of
from fermsense.errors import ModelError
from tests.support.toy_model import ToyModel, toy_model

MODEL = toy_model(scores={"rmse": 0.5})
DATA = encode(MODEL)
ROWS = np.random.default_rng(5).normal(size=(20, 4))


def with_arrays(**changes):
    arrays = npz.unpack(DATA) | changes
    return npz.pack({name: array for name, array in arrays.items() if array is not None})


def with_header(old, new):
    text = npz.unpack(DATA)["header"].tobytes()
    assert old in text
    return with_arrays(header=np.frombuffer(text.replace(old, new, 1), np.uint8))


def with_member(content, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO(with_arrays(array_1=None))
    with zipfile.ZipFile(stream, "a", compression, compresslevel=1) as archive:
        archive.writestr("array_1.npy", content)
    return stream.getvalue()


def npy_header(shape, descr="<f8"):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": descr, "fortran_order": False, "shape": shape})
    return stream.getvalue()


def test_a_saved_model_gives_the_same_answers_and_is_named_by_its_digest(tmp_path):
    path = tmp_path / "模型.npz"
    saved = model_files.save(path, MODEL)
    loaded = model_files.load(path, ToyModel)
    np.testing.assert_array_equal(loaded.raw_outputs(ROWS), MODEL.raw_outputs(ROWS))
    assert loaded.stages[0].columns.dtype == np.int64
    assert loaded.card.id == saved.card.id == hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    assert encode(loaded) == DATA


def test_numpy_opens_the_file_without_pickles():
    with np.load(io.BytesIO(DATA), allow_pickle=False) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    assert (header["format"], header["station"], header["model"]["card"]["target"]) == (1, "toy", "出酒率")
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    assert station_of(stream.getvalue()) == decode(stream.getvalue(), ToyModel).station


def test_scores_that_are_not_finite_survive():
    scores = decode(encode(toy_model(scores={"r2": np.float64("nan"), "rpd": np.inf})), ToyModel).card.scores
    assert np.isnan(scores["r2"])
    assert scores["rpd"] == np.inf


def test_another_processors_rounding_is_accepted():
    recorded = npz.unpack(DATA)["check_outputs"]
    assert decode(with_arrays(check_outputs=recorded * (1 + 1e-8)), ToyModel).card.target == "出酒率"


REFUSALS = {
    "empty": (lambda: b"", "not a model file"),
    "a table": (lambda: b"batch,yield\n1,40\n", "not a model file"),
    "cut short": (lambda: DATA[:-30], "damaged"),
    "other arrays": (lambda: npz.pack({"x": np.ones(2)}), "not a fermsense model"),
    "newer": (lambda: with_header(b'"format":1,"station"', b'"format":2,"kind"'), "format 2.*upgrade"),
    "other station": (lambda: with_header(b'"toy"', b'"pit"'), "a pit model, and a toy model is needed"),
    "altered number": (lambda: with_header(b'"gamma":0.2', b'"gamma":0.21'), "answers recorded"),
    "altered array": (lambda: with_arrays(array_1=np.zeros(4)), "answers recorded"),
    "unknown kernel": (lambda: with_header(b'"rbf"', b'"cubic"'), "cubic"),
    "huge degree": (lambda: with_header(b'"degree":3', b'"degree":1000000'), "degree"),
    "array lost": (lambda: with_arrays(array_1=None), "array_1.* is missing"),
    "array used twice": (lambda: with_header(b'"array_2"', b'"array_1"'), "array_1.* is missing"),
    "wrong shape": (lambda: with_arrays(array_1=np.ones(5)), "shape"),
    "not finite": (lambda: with_arrays(array_1=np.full(4, np.nan)), "not a finite number"),
    "many checks": (lambda: with_arrays(array_0=np.ones((9999, 4))), "check inputs"),
    "deep header": (lambda: with_header(b"0.5", b"[" * 100_000 + b"]" * 100_000), "damaged"),
    "long header": (lambda: with_header(b"0.5", b" " * 2**20 + b"1"), "header is larger"),
    "pickle": (lambda: with_member(npy_header((1,), "|O") + bytes(8)), "rather than plain numbers"),
    "lying shape": (lambda: with_member(npy_header((10**12,)) + bytes(32)), "claims the shape"),
    "empty but long": (lambda: with_member(npy_header((10**12, 0))), "claims the shape"),
    "bzip2": (lambda: with_member(bytes(99), zipfile.ZIP_BZIP2), "compressed in a way"),
    "bomb": (lambda: with_member(bytes(npz.MAX_BYTES), zipfile.ZIP_DEFLATED), "unpacks to more"),
    "many arrays": (lambda: npz.pack({str(n): np.ones(1) for n in range(4097)}), "limit of 4096 arrays"),
    "bare network": (lambda: b"\x1c\0\0\0TFL3" + bytes(99), "fermsense-lab adopt"),
}


@pytest.mark.parametrize(("make", "reason"), REFUSALS.values(), ids=REFUSALS)
def test_a_bad_file_is_refused_with_the_reason(make, reason):
    with pytest.raises(ModelError, match=f"Cannot use yield.npz: .*{reason}"):
        model_files.from_bytes(make(), ToyModel, "yield.npz")


def test_a_bomb_that_understates_its_size_is_never_unpacked():
    data = bytearray(with_member(bytes(30 << 20), zipfile.ZIP_DEFLATED))
    size_field = data.rindex(b"PK\x01\x02") + 24
    data[size_field : size_field + 4] = (160).to_bytes(4, "little")
    tracemalloc.start()
    with pytest.raises(ModelError, match="damaged"):
        decode(bytes(data), ToyModel)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 << 20


@given(st.lists(st.tuples(st.integers(0, len(DATA) - 1), st.integers(1, 255)), min_size=1, max_size=3))
def test_damage_is_refused_or_harmless(flips):
    data = bytearray(DATA)
    for place, bits in flips:
        data[place] ^= bits
    try:
        model = decode(bytes(data), ToyModel)
    except ModelError:
        return
    assert encode(model) == DATA


def test_paths_that_hold_no_model_are_named(tmp_path):
    with (tmp_path / "huge.npz").open("wb") as stream:
        stream.write(b"PK")
        stream.truncate(1 << 30)
    (tmp_path / "toy.npz").write_bytes(DATA)
    reasons = {"absent": "no such file", "": "not a file", "huge.npz": "64 MiB", "toy.npz": "'toy' station"}
    for name, reason in reasons.items():
        with pytest.raises(ModelError, match=f"{tmp_path / name}: .*{reason}"):
            model_files.load_any(tmp_path / name)


def test_a_model_that_would_not_load_does_not_replace_a_good_one(tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(DATA)
    with pytest.raises(ModelError, match="unit"):
        model_files.save(path, toy_model(unit=5))
    assert path.read_bytes() == DATA


def test_plain_arrays_import_no_heavy_library(pytestconfig):
    program = (
        "import sys; from fermsense import model_files; from tests.support.toy_model import ToyModel;"
        "model_files.from_bytes(sys.stdin.buffer.read(), ToyModel); print(*sys.modules)"
    )
    imported = subprocess.check_output([sys.executable, "-c", program], input=DATA, cwd=pytestconfig.rootpath)
    assert not {b"fermsense.tflite", b"ai_edge_litert", b"scipy", b"sklearn"} & set(imported.split())
