"""Models on disk or from the network, as plain arrays (`.npz`) or for TensorFlow Lite (`.tflite`)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fermsense.analysis import model_file
from fermsense.analysis.machines import Scorer
from fermsense.analysis.model import Model
from fermsense.analysis.model_file import M
from fermsense.analysis.npz import MAX_BYTES
from fermsense.atomic import write_atomically
from fermsense.errors import ModelError


def load(path: Path, kind: type[M]) -> M:
    """The model in a file. Any fault, a missing file included, is a ModelError."""
    return from_bytes(read(path), kind, str(path))


def load_any(path: Path) -> Model:
    """The model in a file, whichever station it is for."""
    return any_from_bytes(read(path), str(path))


def from_bytes(data: bytes, kind: type[M], name: str = "the model") -> M:
    """The content, not the name, tells the two formats apart."""
    with _naming(name):
        return model_file.decode(data, kind, _open_network)


def any_from_bytes(data: bytes, name: str = "the model") -> Model:
    with _naming(name):
        kind = kind_of(model_file.station_of(data))
    return from_bytes(data, kind, name)


def save(path: Path, model: M, network: bytes = b"") -> M:
    """Write a model, unless it would not load again. Returns it as loaded, so with its id."""
    data = model_file.encode(model, network)
    loaded = from_bytes(data, type(model), "the new model")
    write_atomically(path, data)
    return loaded


def read(path: Path) -> bytes:
    """A file's bytes, stopping just past the size at which it will be refused."""
    with _naming(str(path)):
        try:
            if not path.is_file():
                raise ModelError("it is not a file" if path.exists() else "there is no such file")
            with path.open("rb") as stream:
                return stream.read(min(path.stat().st_size, MAX_BYTES) + 1)
        except OSError as error:
            raise ModelError(f"it cannot be read ({error.strerror})") from error


def kind_of(station: str) -> type[Model]:
    """A station's class of model. Only that station's code is imported."""
    if station == "pit":
        from fermsense.analysis.pit.model import PitModel

        return PitModel
    if station == "reactor":
        from fermsense.analysis.reactor.model import ReactorModel

        return ReactorModel
    if station == "spectra":
        from fermsense.analysis.spectra.model import SpectraModel

        return SpectraModel
    raise ModelError(f"it is for a {station[:40]!r} station, which this version lacks; upgrade fermsense")


def _open_network(network: bytes) -> Callable[[str], Scorer]:
    from fermsense.tflite import Interpreter

    return Interpreter(network).scorer


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"Cannot use {name}: {error}.") from error
