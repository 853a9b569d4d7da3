from datetime import UTC

import pytest

from fermsense.files.options import TableOptions


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes, or sheets of rows as a workbook, and gives the path."""

    def write(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, dict):
            (_save_xls if path.suffix == ".xls" else _save_xlsx)(content, path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def options(warnings):
    return TableOptions(warn=warnings.append, timezone=UTC)


def _save_xlsx(sheets, path):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def _save_xls(sheets, path):
    import xlwt

    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                sheet.write(r, c, cell)
    book.save(str(path))
