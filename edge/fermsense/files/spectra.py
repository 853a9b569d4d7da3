"""Spectra from any mix of tables, instruments' files and folders."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from fermsense.analysis.data import Spectra
from fermsense.analysis.spectra.axis import FRACTIONS, in_units, resample, span
from fermsense.errors import InputError
from fermsense.files.jcamp import is_jcamp, jcamp_spectra
from fermsense.files.ocean import is_ocean, ocean_spectra
from fermsense.files.options import DEFAULTS, TableOptions
from fermsense.files.opus import is_opus, opus_spectra
from fermsense.files.spc import is_spc, spc_spectra
from fermsense.files.spectra_table import holds_spectra, table_spectra
from fermsense.files.spectrum import LARGEST_SPECTRUM_FILE, PER_CENT, on_rising_axis
from fermsense.files.table import TABLE_SUFFIXES, files_in, only_table, tables_in
from fermsense.files.text import MIB, MOST_CELLS, name_of, read_bytes, text_lines
from fermsense.instruments.nirscan.scan_file import decode_scan, is_scan

_SUFFIXES = (*TABLE_SUFFIXES, ".jdx", ".dx", ".jcm", ".spc", ".bin", ".prn", ".dpt", ".asc")
# No fraction of the light is this large, so such values are per cent.
_LARGEST_FRACTION = 2.0


def read_spectra(
    paths: Path | Iterable[Path], options: TableOptions = DEFAULTS, target: str | None = None
) -> Spectra:
    """All spectra on one axis. If `target` is given, that column must exist, under exactly that name."""
    sets = [(path, in_standard_units(each)) for path, each in spectra_as_written(paths, options, target)]
    if len(sets) == 1:
        return sets[0][1]
    x_unit = next((each.x_unit for _, each in sets if each.x_unit), "")
    y_unit = next((each.y_unit for _, each in sets if each.y_unit), "")
    parts = []
    for path, each in sets:
        try:
            parts.append(in_units(each, x_unit, y_unit))
        except InputError as error:
            raise InputError(f"{path}: does not go with {sets[0][0]}. {error}") from None
    return replace(_on_one_axis(parts, options), x_unit=x_unit, y_unit=y_unit)


def spectra_as_written(
    paths: Path | Iterable[Path], options: TableOptions = DEFAULTS, target: str | None = None
) -> Iterator[tuple[Path, Spectra]]:
    """Each file's spectra in its own units, as one set for each axis that it has."""
    for path in [paths] if isinstance(paths, Path) else paths:
        # OPUS numbers its files instead of giving them a suffix.
        for file in files_in(
            path, options, lambda f: f.suffix.lower() in _SUFFIXES or f.suffix[1:].isdigit()
        ):
            yield from ((file, each) for each in _file_spectra(file, options, target))


def in_standard_units(spectra: Spectra) -> Spectra:
    """Nanometres for micrometres, and fractions for per cent, which files seldom own up to."""
    if spectra.x_unit == "um":
        spectra = replace(spectra, axis=1000 * spectra.axis, x_unit="nm")
    y_unit = spectra.y_unit.removesuffix(PER_CENT)
    if y_unit not in FRACTIONS:
        return spectra
    per_cent = (y_unit != spectra.y_unit) | ((spectra.values > _LARGEST_FRACTION).mean(axis=1) > 0.25)
    return replace(spectra, values=spectra.values / np.where(per_cent, 100, 1)[:, None], y_unit=y_unit)


def _file_spectra(path: Path, options: TableOptions, target: str | None) -> list[Spectra]:
    data = read_bytes(path)
    try:
        # Damaged numbers become NaN or infinite, and are then refused or missing.
        with np.errstate(all="ignore"):
            sets = _instrument_spectra(path, data, options)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    if sets is None:
        return table_spectra(only_table(tables_in(path, data, options, holds_spectra)), target)
    if target:
        raise InputError(
            f"{path}: an instrument's file has no column {target!r}; "
            "make a table with `fermsense convert`, and add that column"
        )
    return sets


def _instrument_spectra(path: Path, data: bytes, options: TableOptions) -> list[Spectra] | None:
    """None for a table. Formats are told by content, since suffixes are used loosely."""
    if not any(test(data) for test in (is_jcamp, is_ocean, is_opus, is_spc, is_scan)):
        return None
    if len(data) > LARGEST_SPECTRUM_FILE:
        raise InputError(f"larger than the limit of {LARGEST_SPECTRUM_FILE // MIB} MiB for its kind")
    name = name_of(path)
    if is_opus(data):
        return opus_spectra(data, name)
    if is_spc(data):
        return spc_spectra(data, name)
    if is_scan(data):
        # A raw scan comes without the white reference that would make it a reflectance.
        scan = decode_scan(data)
        return [on_rising_axis([name], scan.wavelengths, scan.intensities, "nm", "counts")]
    lines = text_lines(path, data, options.encoding)
    if is_jcamp(data):
        return jcamp_spectra(lines, name)
    return ocean_spectra(lines, name, lambda message: options.warn(f"{path}: {message}"))


def _on_one_axis(parts: list[Spectra], options: TableOptions) -> Spectra:
    """The first's axis, as far as all the others reach."""
    axis = parts[0].axis
    if not all(np.array_equal(each.axis, axis) for each in parts):
        low, high = max(each.axis[0] for each in parts), min(each.axis[-1] for each in parts)
        axis = axis[(axis >= low) & (axis <= high)]
        if len(axis) < 2:
            spans = dict.fromkeys(span(each.axis, each.x_unit) for each in parts)
            raise InputError(f"the spectra have no range in common: {', '.join(list(spans)[:6])}")
        options.warn(
            f"the spectra have different axes, and were brought to the first's over {span(axis, '')}"
        )
    samples = [sample for each in parts for sample in each.samples]
    if len(samples) * len(axis) > MOST_CELLS:
        raise InputError(f"the spectra hold over {MOST_CELLS:,} values; read fewer at once")
    columns = {
        name: [cell for each in parts for cell in each.columns.get(name, [None] * len(each.samples))]
        for name in dict.fromkeys(name for each in parts for name in each.columns)
    }
    values = np.vstack([resample(each, axis) for each in parts])
    return Spectra(samples, axis, values, columns=columns, simulated=any(each.simulated for each in parts))
