"""Users' tables, their times, and instruments' files."""

import io
import math
import re
import zipfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from fermsense.files.names import SYNONYMS
from fermsense.files.options import TableOptions
from fermsense.files.pits import read_pit_batches
from fermsense.files.reactors import read_reactor_runs
from fermsense.files.spectra import read_spectra
from fermsense.times import iso, parse_time
from tests.fuzz.mutation import NUMERALS, TIMES, damaged, retyped

FORMATS = Path(__file__).resolve().parents[3] / "shared" / "formats"
OPTIONS = TableOptions(warn=len, timezone=UTC)

_CURVES = "batch,pit,probe,time,temperature\nA,P,top,2027-01-02 08:00,20.5\nA,P,top,2027-01-03 08:00,21\n"
_BATCHES = "batch,pit,start,end,moisture,yield\nA,P,13/01/2026,2027-03-01,54.1,40\nB,P,2027-04-01,,55,41\n"
_LOG = "batch,time_h,date,ph,cdw,available_h\nF,0,2027-01-02 08:00,7,1,2\nF,1.5,2027-01-02 09:30,7.1,,\n"
_TABLES = [
    ("curves", _CURVES),
    ("curves", "time_h,A,B\n0,20,21\n1.5,22,23\n"),
    (
        "curves",
        "记录\n窖号,日期,时间,上层,下层\n,,,℃,℃\nP,2027/1/2,8:00,20,21\nP,2027/1/3,9:00,22,23\n合计,,,42,44\n",
    ),
    ("curves", "batch;day;temperature (°F)\nA;1;68,5\nA;2;70\n"),
    ("batches", _BATCHES),
    ("log", _LOG),
    ("lab", "取样时间,cdw,报告时间\n2027-01-02 08:10,1,2027-01-02 09:00\n2027-01-02 09:10,2,\n"),
    (
        "spectra",
        "sample,x_unit,y_unit,moisture,1100,1102,1104\na,nm,R,12,0.1,0.2,0.3\nb,um,A,13,0.4,0.5,0.6\n",
    ),
    ("spectra", "wavelength,a,b\nlabel,x,y\n1100,0.1,0.4\n1102,0.2,0.5\n1104,0.3,0.6\n"),
]
_HEADERS = [*SYNONYMS, "时间(min)", "温度1", "top"]
_JCAMP = "##TITLE=a\n##XUNITS=1/CM\n##YUNITS=TRANSMITTANCE\n##FIRSTX=4000\n##LASTX=4005\n##YFACTOR=0.01\n"
_JCAMP_TABLES = [
    "##NPOINTS=6\n##XYDATA=(X++(Y..Y))\n4000 10 20 30\n4003+40-5.5E+1 ?\n##END=\n",
    "##NPOINTS=6\n##XYDATA=(X++(Y..Y))\n4000A0J0U\n4003D0j5%\n4005B5\n##END=\n",
    "##NPOINTS=3\n##XFACTOR=2\n##XYPOINTS=(XY..XY)\n2000,10;2001,20\n2002,30\n##END=\n",
]


@contextmanager
def times(_folder):
    def make(rng):
        text = rng.choice(TIMES)
        if rng.random() < 0.5:
            return retyped(text, rng, ("PM", "UTC", "+99:99", "Feb", "晚上12点", "周六"))
        return damaged(text.encode(), rng).decode(errors="ignore")

    yield make, lambda text: iso(parse_time(text))


def _spectra(path):
    spectra = read_spectra(path, OPTIONS)
    assert spectra.values.shape == (len(spectra.samples), len(spectra.axis))
    assert np.isfinite(spectra.axis).all()
    assert not np.isinf(spectra.values).any()
    return True


def _pits(curves, batches):
    records = read_pit_batches(curves, batches, OPTIONS, "yield")
    for series in (series for batch in records.batches for series in batch.probes.values()):
        assert np.isfinite([series.time_h, series.temperature]).all()
    assert all(math.isfinite(value) for batch in records.batches for value in batch.charge.values())
    return records.batches


def _reactor(log, lab):
    runs = read_reactor_runs(log, lab, "cdw", OPTIONS)
    assert all(np.isfinite([*run.time_h, *run.lab.time_h, *run.lab.value]).all() for run in runs)
    return runs


def _reader(folder):
    """Reads bytes as the given kind of file, beside sound files of the other kinds."""
    path, curves, batches, log = (folder / name for name in ("data", "curves", "batches", "log"))
    for sound, text in ((curves, _CURVES), (batches, _BATCHES), (log, _LOG)):
        sound.write_text(text)
    readers = {
        "curves": lambda: _pits(path, batches),
        "batches": lambda: _pits(curves, path),
        "log": lambda: _reactor(path, None),
        "lab": lambda: _reactor(log, path),
        "spectra": lambda: _spectra(path),
    }

    def parse(given):
        kind, data = given
        path.write_bytes(data)
        return readers[kind]()

    return parse


def _damaged_text(text, rng, words=()):
    if rng.random() < 0.3:
        return damaged(text.encode(), rng)
    return retyped(text, rng, words).encode(rng.choice(("utf-8",) * 8 + ("gb18030", "utf-16")))


@contextmanager
def tables(folder):
    def make(rng):
        kind, text = rng.choice(_TABLES)
        return kind, _damaged_text(text, rng, _HEADERS)

    yield make, _reader(folder)


def _damaged_xml(text, rng):
    """Mostly still well-formed, with one value changed."""
    if rng.random() < 0.2:
        return _damaged_text(text, rng)
    value = rng.choice(list(re.finditer(r'(?<==")[^"]+|(?<=>)[^<]+', text)))
    other = rng.choice((*NUMERALS, "XFD1048576", "A1:XFD1048576", "A0", "000", "0%", "s", "e", ""))
    return text[: value.start()] + other + text[value.end() :]


@contextmanager
def workbooks(folder):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["batch", "time", "temperature"], ["A", datetime.fromisoformat("2027-01-02"), 0.2]):
        book.active.append(row)
    book.active["C2"].number_format = "0.0%"
    book.active.merge_cells("A2:A3")
    book.save(folder / "seed.xlsx")
    with zipfile.ZipFile(folder / "seed.xlsx") as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}

    def make(rng):
        name, stream = (
            rng.choice(("xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/workbook.xml")),
            io.BytesIO(),
        )
        with zipfile.ZipFile(stream, "w") as archive:
            for each, text in parts.items():
                archive.writestr(zipfile.ZipInfo(each), _damaged_xml(text, rng) if each == name else text)
        return "curves", stream.getvalue()

    yield make, _reader(folder)


def _instruments_texts(folder, small, names):
    """Mostly `small` ones, which are quick; now and then the real files."""
    real = [(FORMATS / name).read_text("latin-1") for name in names]

    def make(rng):
        return "spectra", _damaged_text(rng.choice(real if rng.random() < 0.02 else small), rng)

    return make, _reader(folder)


@contextmanager
def jcamp(folder):
    single = [_JCAMP + table for table in _JCAMP_TABLES]
    linked = f"##TITLE=all\n##BLOCKS=3\n{''.join(single)}##END=\n"
    yield _instruments_texts(folder, [*single, linked], ("jcamp/SPECFILE.DX", "jcamp/blckpac1.jdx"))


@contextmanager
def exports(folder):
    small = [
        "Data from x\nNumber of Pixels in Spectrum: 3\nXAxis mode: Wavelengths\n"
        ">>>>>Begin Spectral Data<<<<<\n900,1\t10,5\n901,2\t11\n902,3\t12\n>>>>>End<<<<<\n",
        "Method:,Column 1,,\nDigital Resolution:,3,,\nWavelength (nm),Absorbance (AU),"
        "Reference Signal (unitless),Sample Signal (unitless)\n"
        "901.5,0.5,900,300\n905.1,0.6,910,250\n909.2,0.7,920,200\n",
    ]
    yield _instruments_texts(folder, small, ("ocean/OOusb4000.txt", "nirscan/innospectra_demo1.csv"))


@contextmanager
def spc(folder):
    names = ("m_ordz.spc", "m_evenz.spc", "s_xy.spc", "resolutionPro.spc")
    seeds = [(FORMATS / "spc" / name).read_bytes() for name in names]
    yield lambda rng: ("spectra", damaged(rng.choice(seeds), rng, rng.choice((32, 600)))), _reader(folder)


@contextmanager
def opus(folder):
    from brukeropus.file import parse_directory, parse_header

    seed = (FORMATS / "opus" / "BF_lo_01_soil_cal.1").read_bytes()
    _, start, room, _ = parse_header(seed)
    blocks = [0, start, *(at for _, _, at in parse_directory(seed[start : start + 12 * room]))]

    def make(rng):
        at = rng.choice(blocks)
        # The size is kept, so that the directory still finds the later blocks.
        return "spectra", seed[:at] + damaged(seed[at : at + 200], rng)[:200].ljust(200) + seed[at + 200 :]

    yield make, _reader(folder)
