"""The cells of an xlsx file that do not show the number they store: 12.5% is 0.125, and 007 is 7.

The workbook library gives values but not their formats.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import fromstring, iterparse

_BUILT_IN = {"9": "0%", "10": "0.00%"}
# Quoted, escaped and padding characters, and colours, leave the number as it is.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_REFERENCE = re.compile(r"([A-Z]{1,3})(\d{1,7})")


class CellFormats:
    """Knows only the formats that matter, which most workbooks lack: then no sheet is read twice."""

    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._codes: dict[str, str] = {}
        if "xl/styles.xml" not in self._archive.namelist():
            return
        styles = fromstring(self._archive.read("xl/styles.xml"))
        codes = _BUILT_IN | {
            each.get("numFmtId", ""): each.get("formatCode", "")
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            code = _LITERAL.sub("", codes.get(style.get("numFmtId", ""), "")).partition(";")[0].strip()
            if "%" in code or re.fullmatch("0{2,30}", code):
                self._codes[str(index)] = code

    def of_sheet(self, name: str) -> Iterator[tuple[int, int, str]]:
        """The row and the column, from 0, and the format of each such cell."""
        if not self._codes:
            return
        row = column = -1
        with self._archive.open(self._part(name)) as part:
            for event, element in iterparse(part, ("start", "end")):
                tag = element.tag.rpartition("}")[2]
                if event == "end":
                    element.clear()
                elif tag == "row":
                    row, column = int(element.get("r", row + 2)) - 1, -1
                elif tag == "c":
                    row, column = _position(element.get("r", "")) or (row, column + 1)
                    if code := self._codes.get(element.get("s", "0")):
                        yield row, column, code

    def _part(self, name: str) -> str:
        sheets = fromstring(self._archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
        sheet = next(each for each in sheets if each.get("name") == name)
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        links = fromstring(self._archive.read("xl/_rels/workbook.xml.rels"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        return target[1:] if target.startswith("/") else f"xl/{target}"


def shown(number: float, code: str) -> float | str:
    """What a cell of that format shows, but with every digit."""
    if "%" in code:
        return f"{100 * number:.15g}%"
    return f"{number:0{len(code)}.0f}" if number % 1 == 0 else number


def _position(reference: str) -> tuple[int, int] | None:
    if not (match := _REFERENCE.fullmatch(reference)):
        return None
    column = sum(26**power * (ord(letter) - ord("@")) for power, letter in enumerate(reversed(match[1])))
    return int(match[2]) - 1, column - 1
