"""Named arrays as an `.npz`. Unlike `numpy.load`, reading believes no size that a file states."""

import io
import math
import zipfile
from typing import Any, TypeAlias

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from fermsense.errors import ModelError

Arrays: TypeAlias = dict[str, NDArray[Any]]

MAX_BYTES = 64 << 20
MAX_ARRAYS = 4096
_DIRECTORY_ENTRY = b"PK\x01\x02"
_UNIX = 3


def pack(arrays: Arrays, prefix: bytes = b"") -> bytes:
    """The same arrays always give the same bytes. A zip archive may follow any `prefix`."""
    stream = io.BytesIO()
    stream.write(prefix)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.create_system, entry.external_attr = _UNIX, 0o644 << 16
            with archive.open(entry, "w") as member:
                np.save(member, np.asarray(array, order="C"), allow_pickle=False)
    return stream.getvalue()


def unpack(data: bytes, only: str | None = None) -> Arrays:
    """Read every array, or `only` one. The arrays are read-only."""
    if len(data) > MAX_BYTES:
        raise ModelError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    if data.count(_DIRECTORY_ENTRY) > MAX_ARRAYS:
        raise ModelError(f"it holds more than the limit of {MAX_ARRAYS} arrays")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ModelError(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
        entries = {
            entry.filename.removesuffix(".npy"): entry
            for entry in archive.infolist()
            if entry.filename.endswith(".npy")
        }
        return {name: _read(archive, entry) for name, entry in entries.items() if only in (None, name)}


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> NDArray[Any]:
    # zipfile bounds what it unpacks only for these two methods, and only when asked for a size.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{entry.filename} is compressed in a way that NumPy does not use")
    with archive.open(entry) as member:
        content = member.read(entry.file_size)
    stream = io.BytesIO(content)
    if npy.read_magic(stream) != (1, 0):
        raise ValueError(f"{entry.filename} is not a plain array")
    shape, by_column, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "fiub":
        raise ValueError(f"{entry.filename} holds {dtype} values rather than plain numbers")
    size = len(content) - stream.tell()
    if math.prod(shape) * dtype.itemsize != size or not all(0 <= side <= MAX_BYTES for side in shape):
        raise ValueError(f"{entry.filename} claims the shape {shape} but holds {size} bytes")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape, order="F" if by_column else "C")
