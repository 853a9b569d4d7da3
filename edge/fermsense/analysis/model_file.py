"""A model as bytes: an `.npz` of plain arrays and a JSON header. See docs/models.md.

A `.tflite` model is a TensorFlow Lite file followed by such an archive.
"""

import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar, get_args

import msgspec
import numpy as np
from msgspec import Struct, structs

from fermsense.analysis import npz
from fermsense.analysis.arrays import Floats
from fermsense.analysis.machines import Network, Scorer
from fermsense.analysis.model import Model
from fermsense.analysis.trees import parts_of, with_parts
from fermsense.errors import FermsenseError, ModelError

M = TypeVar("M", bound=Model)
# Opens a TensorFlow Lite file, and gives the scorer of each of its graphs by signature.
OpenNetwork: TypeAlias = Callable[[bytes], Callable[[str], Scorer]]

FORMAT = 1
MAX_HEADER_BYTES = 1 << 20
MAX_CHECKS = 64
# Shares of an output's size by which processors and library versions may differ.
TOLERANCE = 1e-5
NETWORK_TOLERANCE = 1e-2


class _Version(Struct):
    format: int


class _Header(_Version, omit_defaults=True):
    station: str
    model: dict[str, Any]
    network_bytes: int = 0
    network_sha256: str = ""


def encode(model: Model, network: bytes = b"") -> bytes:
    """The same model always gives the same bytes. `network` is the file that holds its `Network`s."""
    arrays: npz.Arrays = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a model cannot hold a {type(value).__name__}")
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"array": name}

    tree = msgspec.to_builtins(model, enc_hook=set_aside, str_keys=True)
    tree["card"].pop("id")
    # JSON has no infinity or NaN, so those are written as text.
    tree = with_parts(tree, float, lambda number: number if math.isfinite(number) else str(number))
    header = _Header(FORMAT, model.station, tree, len(network), _sha256(network) if network else "")
    text = np.frombuffer(msgspec.json.encode(header), np.uint8)
    return npz.pack({"header": text, "check_outputs": _check_outputs(model), **arrays}, network)


def decode(data: bytes, kind: type[M], open_network: OpenNetwork | None = None) -> M:
    """Read a model and prove that it gives the answers that its file records, or raise ModelError."""
    with _refusing():
        header = _header(data)
        if header.station != kind.station:
            raise ModelError(f"it is a {header.station} model, and a {kind.station} model is needed here")
        arrays = npz.unpack(data)

        def fetch(wanted: Any, reference: Any) -> object:
            dtype = get_args(get_args(wanted)[-1])[0]  # ndarray[shape, dtype[float64]]
            return arrays.pop(reference["array"]).astype(dtype, casting="safe", copy=False)

        model = msgspec.convert(header.model, kind, dec_hook=fetch, str_keys=True, strict=False)
        model.card = structs.replace(model.card, id=identity(data))
        if header.network_bytes:
            _attach(model, data[: header.network_bytes], header.network_sha256, open_network)
        if mismatch(_check_outputs(model), arrays["check_outputs"], bool(header.network_bytes)) > 1:
            raise ModelError(
                "it does not give the answers recorded when it was trained; it has been altered, "
                "or was made by another version of fermsense: train it again"
            )
        with np.errstate(divide="raise", over="raise", invalid="raise"):
            model.rehearse()
    return model


def station_of(data: bytes) -> str:
    with _refusing():
        return _header(data).station


def identity(data: bytes) -> str:
    """A model's id: the start of its file's SHA-256."""
    return _sha256(data)[:12]


def is_tflite(data: bytes) -> bool:
    return data[4:8] == b"TFL3"


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@contextmanager
def _refusing() -> Iterator[None]:
    """A damaged file can trip zipfile, NumPy or a station's model in any way; all mean the same."""
    try:
        yield
    except FermsenseError as error:
        raise ModelError(str(error)) from error
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error) or type(error).__name__
        raise ModelError(f"it is damaged ({cause[:200]}); copy it again, or train it again") from error


def _header(data: bytes) -> _Header:
    if not (data.startswith(b"PK") or is_tflite(data)):
        raise ModelError("it is not a model file; `fermsense-lab train` makes one")
    if is_tflite(data) and b"header.npy" not in data:
        raise ModelError(
            "it is cut short, or is a bare TensorFlow Lite network; "
            "`fermsense-lab adopt` declares a network's inputs and classes"
        )
    found = npz.unpack(data, only="header")
    if not found:
        raise ModelError("it is an archive, but not a fermsense model; `fermsense-lab train` makes one")
    if found["header"].nbytes > MAX_HEADER_BYTES:
        raise ModelError(f"its header is larger than the limit of {MAX_HEADER_BYTES >> 20} MiB")
    text = found["header"].tobytes()
    version = msgspec.json.decode(text, type=_Version).format
    if version > FORMAT:
        raise ModelError(f"it has format {version}, and this fermsense reads {FORMAT}; upgrade fermsense")
    return msgspec.json.decode(text, type=_Header)


def _attach(model: Model, network: bytes, sha256: str, open_network: OpenNetwork | None) -> None:
    if _sha256(network) != sha256:
        raise ValueError("its network does not match its checksum")
    if open_network is None:
        raise ModelError("it needs the TensorFlow Lite interpreter")
    graph = open_network(network)
    for machine in parts_of(model, Network):
        machine.attach(graph(machine.signature))


def _check_outputs(model: Model) -> Floats:
    if not 0 < len(model.check_inputs) <= MAX_CHECKS:
        raise ValueError(f"a model needs 1 to {MAX_CHECKS} check inputs, not {len(model.check_inputs)}")
    with np.errstate(all="ignore"):
        return np.asarray(model.raw_outputs(model.check_inputs), np.float64)


def mismatch(outputs: Floats, expected: Floats, through_network: bool) -> float:
    """The largest difference between two sets of check outputs, as a share of what loading allows."""
    finite = np.isfinite(expected)
    if outputs.shape != expected.shape or (np.isfinite(outputs) != finite).any():
        return math.inf
    outputs, expected = np.where(finite, outputs, 0), np.where(finite, expected, 0)
    size = np.abs(expected).max(axis=0)
    allowed = NETWORK_TOLERANCE * np.maximum(size, 1) if through_network else TOLERANCE * size + 1e-9
    return float((np.abs(outputs - expected) / allowed).max())
