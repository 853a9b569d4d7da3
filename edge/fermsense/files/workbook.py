"""Excel workbooks as rows of text.

A tiny file can make the native library ask for all memory and abort, so it runs in a process of its own.
"""

import io
import json
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from pathlib import Path

from fermsense.errors import InputError
from fermsense.files.cell_formats import CellFormats, shown

LARGEST_WORKBOOK = 100 * 2**20
LARGEST_UNPACKED = 512 * 2**20
MOST_CELLS = 20_000_000
_MEMORY = 2 * 2**30
_SECONDS = 300
_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_REFUSED = 3


def is_workbook(data: bytes) -> bool:
    """Judged by content, since loggers often name a text file .xls."""
    return data.startswith((_ZIP, _COMPOUND_FILE))


def sheet_rows(path: Path, data: bytes) -> dict[str, Iterator[list[str]]]:
    """The rows of each visible sheet that holds anything."""
    if len(data) > LARGEST_WORKBOOK or _unpacked_size(path, data) > LARGEST_UNPACKED:
        raise InputError(
            f"{path}: a workbook may have {LARGEST_WORKBOOK >> 20} MiB, and {LARGEST_UNPACKED >> 20} MiB "
            "unpacked; save it as CSV"
        )
    command = [sys.executable, "-P", "-m", __name__]
    try:
        child = subprocess.run(command, input=data, capture_output=True, timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"{path}: the workbook takes too long to open; save it as CSV") from None
    if child.returncode:
        cause = (
            child.stderr.decode(errors="replace") if child.returncode == _REFUSED else "damaged or too large"
        )
        raise InputError(
            f"{path}: cannot read the workbook ({cause.strip()[:200]}); save it again, or as CSV"
        )
    sheets = (sheet.splitlines() for sheet in child.stdout.split(b"\f")[1:])
    return {json.loads(name): map(json.loads, rows) for name, *rows in sheets}


def _unpacked_size(path: Path, data: bytes) -> int:
    if not data.startswith(_ZIP):
        return len(data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise InputError(f"{path}: the workbook is damaged or incomplete; save or copy it again") from None


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)


def _print_sheets(data: bytes) -> None:
    """For each sheet a form feed and its name, then its rows, as lines of JSON."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    formats = CellFormats(data) if data.startswith(_ZIP) else None
    cells = written = 0
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
        if sheet.end is None:
            continue
        cells += (sheet.end[0] + 1) * (sheet.end[1] + 1)
        if cells > MOST_CELLS:
            raise InputError(f"it spans over {MOST_CELLS:,} cells")
        rows = sheet.to_python(skip_empty_area=False)
        for index, column, code in formats.of_sheet(about.name) if formats else ():
            cells_of_row = rows[index] if index < len(rows) else []
            if column < len(cells_of_row) and isinstance(number := cells_of_row[column], float):
                cells_of_row[column] = shown(number, code)
        # A cell merged down several rows, such as a pit's name, belongs to each of them.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        print(f"\f{json.dumps(about.name)}")
        for row in rows:
            written += sys.stdout.write(json.dumps([_text(cell) for cell in row]) + "\n")
            if written > LARGEST_UNPACKED:
                raise InputError("it holds too much text")


def _main() -> None:
    from python_calamine import CalamineError

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY if hard < 0 else min(hard, _MEMORY), hard))
    try:
        _print_sheets(sys.stdin.buffer.read())
    except (CalamineError, InputError) as error:
        print(error, file=sys.stderr)
        sys.exit(_REFUSED)


if __name__ == "__main__":
    _main()
