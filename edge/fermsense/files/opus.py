"""Bruker OPUS files, read by brukeropus."""

import struct
from typing import Any

import numpy as np

from fermsense.analysis.data import Spectra
from fermsense.errors import InputError
from fermsense.files.spectrum import (
    MOST_POINTS,
    MOST_SPECTRA,
    MOST_VALUES,
    numbered,
    on_rising_axis,
    require_count,
)

# The library's names for the blocks that hold a result, best first. The rest are steps on the way to one.
_RESULTS = {
    "a": "absorbance",
    "logr": "absorbance",
    "r": "reflectance",
    "t": "transmittance",
    "km": "kubelka-munk",
    "atr": "atr",
    "sm": "single beam",
    "rf": "single beam",
}
_X_UNITS = {"WN": "cm-1", "MI": "um", "NM": "nm"}
_MOST_BLOCKS = 1000


def is_opus(data: bytes) -> bool:
    """Every OPUS file starts alike."""
    return data.startswith(b"\n\n\xfe\xfe")


def opus_spectra(data: bytes, name: str) -> list[Spectra]:
    """The file's result: of several versions, the latest, which is the one that OPUS shows."""
    try:
        key, block = _result(data)
        values = np.atleast_2d(block.y)
        require_count(values.shape[1], block.params.npt)
        x_unit = _X_UNITS.get(block.params.dxu, str(block.params.dxu).casefold())
    except InputError:
        raise
    except Exception as error:  # The library has no error of its own for a damaged file.
        raise _damaged(str(error)[:100]) from None
    return [on_rising_axis(numbered(name, len(values)), block.x, values, x_unit, _RESULTS[key])]


def _result(data: bytes) -> tuple[str, Any]:
    """Parses only the result's blocks, once checked, since the library loops for ever on some damage."""
    from brukeropus.file import Data, DataSeries, is_data_status_type_match, pair_data_and_status_blocks

    blocks = _blocks(data)
    keys = {block.get_data_key() for block in blocks}
    key = next((key for key in _RESULTS if key in keys), None)
    if key is None:
        raise InputError("holds no spectrum")
    # A block without a status block of its type is an evaluation of the spectrum, not the spectrum.
    matches = [
        (block, status)
        for block in blocks
        if block.get_data_key() == key
        for status in blocks
        if status.is_data_status() and is_data_status_type_match(block, status)
    ]
    results, statuses = (list(dict.fromkeys(match[side] for match in matches)) for side in (0, 1))
    for block in results + statuses:
        if not (_parameters_end(block.bytes) if block.is_data_status() else _series_fits(block)):
            raise _damaged("a block's sizes are impossible")
        block.parse()
    pairs = pair_data_and_status_blocks(results + statuses)
    if len(pairs) < max(1, len(results)) or not 0 <= pairs[0][1].data["npt"] <= MOST_POINTS:
        raise _damaged("its points disagree with their header")
    result, status = pairs[0]
    return key, (DataSeries if result.is_data_series() else Data)(result, status, key, 0)


def _blocks(data: bytes) -> list[Any]:
    from brukeropus.file import FileBlock, parse_directory, parse_header

    _, start, room, _ = parse_header(data)
    if not 0 < room <= _MOST_BLOCKS:
        raise _damaged("its directory's size is impossible")
    entries = parse_directory(data[start : start + 12 * room])
    total = sum(size for _, size, _ in entries)
    if total > 2 * len(data) or any(not 0 <= size <= len(data) - at for _, size, at in entries):
        raise _damaged("it holds less than its directory says")
    return [FileBlock(filebytes=data, block_type=kind, size=size, start=at) for kind, size, at in entries]


def _parameters_end(block: bytes) -> bool:
    """Each is a name, a type and a size in 16-bit words, then its value."""
    at = 0
    while at + 8 <= len(block) and not block.startswith(b"END", at):
        (words,) = struct.unpack_from("<h", block, at + 6)
        if words < 0:
            return False
        at += 8 + 2 * words
    return True


def _series_fits(block: Any) -> bool:
    if not block.is_data_series():
        return True
    _, count, _, size, info_size = struct.unpack_from("<5i", block.bytes)
    return bool(0 < count <= MOST_SPECTRA and 0 < count * size <= 4 * MOST_VALUES and info_size >= 0)


def _damaged(why: str) -> InputError:
    return InputError(f"is a damaged OPUS file ({why}); export or copy it again")
