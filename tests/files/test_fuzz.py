"""Damaged files give a result or an InputError, and nothing else."""

import random

import pytest

from fermsense.errors import InputError
from fermsense.files.pits import read_pit_batches
from fermsense.files.reactors import read_reactor_runs
from fermsense.files.spectra import read_spectra

pytestmark = pytest.mark.filterwarnings("error")

PIECES = [
    b"",
    b",",
    b";",
    b"\n",
    b'"',
    b" ",
    b"\0",
    b"-",
    b":",
    b".",
    b"e308",
    b"9" * 30,
    b"\xff\xff\xff\x7f",
    b"nan",
]
CURVES = b"batch,pit,probe,time,temperature\nA,P,top,2027-01-02 08:00,20.5\nA,P,top,2027-01-03 08:00,21\n"
BATCHES = b"batch,pit,start,end,moisture,yield\nA,P,13/01/2026,2027-03-01,54.1,40\nB,P,2027-04-01,,55,41\n"
REACTOR = b"batch,time_h,date,ph,cdw,available_h\nF,0,2027-01-02 08:00,7,1,2\nF,1.5,2027-01-02 09:30,7.1,,\n"
ROWS = b"sample,x_unit,moisture,1100,1102,1104\na,nm,12,0.1,0.2,0.3\nb,nm,13,0.4,0.5,0.6\n"
COLUMNS = b"wavelength,a,b\nlabel,x,y\n1100,0.1,0.4\n1102,0.2,0.5\n1104,0.3,0.6\n"


def damaged(data, rng, reach):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(min(reach, len(data)) + 1)
        piece = rng.choice([*PIECES, rng.randbytes(1), rng.randbytes(1), data[at // 2 : at][:30]])
        data[at : at + rng.choice([len(piece), len(piece), rng.randrange(12)])] = piece
    return bytes(data)


def refusals(read, write, data, rounds, reach=1000, seed=0):
    rng, count = random.Random(seed), 0
    for _ in range(rounds):
        try:
            read(write(damaged(data, rng, reach), "damaged"))
        except InputError:
            count += 1
    return count


def test_tables(write, options):
    curves, batches = write(CURVES, "curves.csv"), write(BATCHES, "batches.csv")
    for data, read in [
        (CURVES, lambda path: read_pit_batches(path, batches, options)),
        (b"time_h,A,B\n0,20,21\n1.5,22,23\n", lambda path: read_pit_batches(path, None, options)),
        (BATCHES, lambda path: read_pit_batches(curves, path, options, "yield")),
        (REACTOR, lambda path: read_reactor_runs(path, None, "cdw", options)),
        (ROWS, lambda path: read_spectra(path, options)),
        (COLUMNS, lambda path: read_spectra(path, options)),
    ]:
        assert 0 < refusals(read, write, data, 120) < 120


@pytest.mark.parametrize(
    "name",
    [
        "jcamp/SPECFILE.DX",
        "jcamp/blckpac1.jdx",
        "spc/m_ordz.spc",
        "spc/s_xy.spc",
        "opus/BF_lo_01_soil_cal.1",
        "ocean/OOusb4000.txt",
        "nirscan/innospectra_demo1.csv",
    ],
)
def test_instruments_files(shared, write, options, name):
    data = (shared / "formats" / name).read_bytes()
    reach = 40 if name.endswith("spc") else 3000
    assert refusals(lambda path: read_spectra(path, options), write, data, 40, reach) > 0
