import re
import struct

import numpy as np
import pytest
from brukeropus import read_opus

from fermsense.errors import InputError
from fermsense.files.spectra import read_spectra, spectra_as_written


def as_written(path, options):
    return [spectra for _, spectra in spectra_as_written(path, options)]


def jcamp(table, points=10, form="XYDATA=(X++(Y..Y))"):
    return (
        "##TITLE=test\n##JCAMP-DX=4.24\n##XUNITS=NANOMETERS\n##YUNITS=ABSORBANCE\n##YFACTOR=0.5 $$ halves\n"
        f"##FIRSTX=1\n##LASTX=10\n##NPOINTS={points}\n##{form}\n{table}\n##END=\n"
    )


@pytest.mark.parametrize(
    "table",
    [
        "1 1 2 3 3 2\n6 1 0 -1 -2 -3",
        "1 1.0E0 0.2e+1 3 3 2\n6 1,0,-1,-2,-30E-1",
        "1+1+2+3+3+2+1+0-1-2-3",
        "1ABCCBA@abc",
        "1ABCTBA@abc",
        "1AJJ%jjjjjj",
        "1AJT%jX",
        "1AJT%j\n5BjW\n10c",
    ],
)
def test_every_jcamp_form(write, options, table):
    spectra = read_spectra(write(jcamp(table), "a.jdx"), options)
    assert (2 * spectra.values).tolist() == [[1, 2, 3, 3, 2, 1, 0, -1, -2, -3]]
    assert (spectra.axis.tolist(), spectra.x_unit, spectra.y_unit) == (list(range(1, 11)), "nm", "absorbance")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (jcamp("1ABC"), "holds 3 points but its header says 10"),
        (jcamp("1,1 2,2", form="XYPOINTS=(XY..XY)"), "holds 2 points"),
        (jcamp("1AJT%j\n5CjW"), "line 11: starts at 3 but the line before ends at 2"),
        (jcamp("1As99999999999"), "more points than"),
        (jcamp("1As99999999", points=10**9), "over 1,000,000 points"),
        (jcamp("1AJT%jX").removesuffix("##END=\n"), "before its ##END"),
        (jcamp("1,1", form="PEAK TABLE=(XY..XY)"), "peak tables"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_jcamp(write, options, text, message):
    with pytest.raises(InputError, match=rf"a\.jdx: .*{message}"):
        read_spectra(write(text, "a.jdx"), options)


def test_jcamp_files_agree_with_their_headers(shared, options):
    paths = [*(shared / "formats/jcamp").iterdir(), shared / "formats/ocean/OceanOptics_period.jdx"]
    assert len(paths) == 14
    for path in paths:
        text = path.read_text("latin-1")
        labels = (re.findall(rf"##{name}= *(\S+)", text) for name in ("NPOINTS", "FIRSTX", "LASTX", "FIRSTY"))
        for spectra, stated in zip(as_written(path, options), zip(*labels, strict=True), strict=True):
            points, first, last, first_y = map(float, stated)
            assert (len(spectra.axis), *spectra.axis[[0, -1]]) == (points, *sorted((first, last))), path
            # This file's FIRSTY is its last value, to two places.
            end = 0 if (first < last) != (path.name == "blckpac1.jdx") else -1
            assert spectra.values[0, end] == pytest.approx(first_y, abs=0.01), path


def test_opus_files_agree_with_their_headers(shared, options):
    for path in (shared / "formats/opus").iterdir():
        [spectra] = as_written(path, options)
        stated = getattr(read_opus(str(path)), spectra.y_unit[0]).params
        assert (len(spectra.axis), spectra.x_unit) == (stated.npt, "cm-1")
        assert (spectra.axis[0], spectra.values.max()) == pytest.approx((stated.lxv, stated.mxy))


@pytest.mark.parametrize(
    ("name", "shape", "ends", "units"),
    [
        ("spc/Ft-ir.spc", (1, 1776), (450, 4000), "cm-1 transmittance"),
        ("spc/m_evenz.spc", (32, 171), (200, 800), "nm absorbance"),
        ("spc/m_ordz.spc", (10, 857), (698.23, 4000.35), "cm-1 absorbance"),
        ("spc/nir.spc", (20, 700), (1100, 2498), "nm kubelka-munk"),
        ("spc/resolutionPro.spc", (1, 1557), (499.56, 3500.79), "cm-1 absorbance"),
        ("spc/s_evenx.spc", (1, 1844), (447.48, 4002.28), "cm-1 absorbance"),
        ("spc/s_xy.spc", (1, 512), (1.09, 6.02), "min"),
        ("ocean/OceanOptics.spc", (1, 3648), (176.36, 893.69), "nm transmittance"),
        ("ocean/OOusb4000.txt", (1, 3648), (178.65, 888.37), "nm"),
        ("ocean/OceanView.txt", (1, 2389), (187.92, 2116.5), "nm"),
        ("nirscan/CalciumO1_229118_20180506_172815.csv", (1, 228), (900.4, 1700.66), "nm absorbance"),
        ("nirscan/innospectra_demo1.csv", (1, 228), (1600.78, 2400.13), "nm absorbance"),
        ("nirscan/column_scan.bin", (1, 228), (901.63, 1701.39), "nm counts"),
        ("micronir/Micronir1700rep1.CSV", (60, 125), (908.1, 1676.2), ""),
        ("micronir/micronir_forensic_T_avg.xlsx", (71, 125), (908.1, 1676.2), "nm absorbance"),
    ],
)
def test_other_files_convert_and_read_back(shared, cli, write, options, name, shape, ends, units):
    [spectra] = as_written(shared / "formats" / name, options)
    assert (spectra.values.shape, f"{spectra.x_unit} {spectra.y_unit}".strip()) == (shape, units)
    assert spectra.axis[[0, -1]] == pytest.approx(ends, abs=0.01)
    [again] = as_written(write(cli("convert", shared / "formats" / name).stdout), options)
    assert (again.samples, again.x_unit, again.y_unit) == (spectra.samples, spectra.x_unit, spectra.y_unit)
    np.testing.assert_allclose(again.values, spectra.values, rtol=1e-11)


def test_spc_values_agree_with_the_same_spectrum_in_jcamp(shared, options):
    absorbance = read_spectra(shared / "formats/spc/s_evenx.spc", options).values
    transmittance = read_spectra(shared / "formats/jcamp/jtpolys.jdx", options).values
    np.testing.assert_allclose(absorbance, -np.log10(transmittance), atol=1e-5)


@pytest.mark.parametrize(("offset", "damage"), [(6, struct.pack("<h", -4)), (8, struct.pack("<i", 2**30))])
def test_opus_with_impossible_sizes(shared, write, options, offset, damage):
    data = bytearray((shared / "formats/opus/BF_lo_01_soil_cal.1").read_bytes())
    for match in re.finditer(b"NPT\0", bytes(data)):
        data[match.start() + offset : match.start() + offset + len(damage)] = damage
    with pytest.raises(InputError, match="damaged OPUS file"):
        read_spectra(write(bytes(data), "a.0"), options)


def spc(flags, exponent, points, count, body):
    return (
        struct.pack("<BBxbIddIBB", flags, 0x4B, exponent, points, 1000, 1002, count, 3, 2).ljust(512, b"\0")
        + body
    )


def subfile(exponent, points=0):
    return struct.pack("<xb14xI12x", exponent, points)


@pytest.mark.parametrize(
    ("data", "values"),
    [
        (spc(0x00, -1, 2, 1, subfile(0) + struct.pack("<2i", 2**30, -(2**30))), [[0.125, -0.125]]),
        (spc(0x01, 16, 2, 1, subfile(0) + struct.pack("<2h", 3, -4)), [[3, -4]]),
        (
            spc(0x04, 0, 2, 2, b"".join(subfile(e) + struct.pack("<2i", 1, 2) for e in (32, 33))),
            [[1, 2], [2, 4]],
        ),
        (
            spc(0xC4, -128, 0, 2, 2 * (subfile(-128, 2) + struct.pack("<4f", 1002, 1000, 1, 2))),
            [[2, 1], [2, 1]],
        ),
    ],
    ids=["negative exponent", "16 bits", "an exponent each", "an axis each"],
)
def test_spc_layouts(write, options, data, values):
    spectra = read_spectra(write(data, "a.spc"), options)
    assert (spectra.axis.tolist(), spectra.values.tolist()) == ([1000, 1002], values)


@pytest.mark.parametrize(("points", "message"), [(4, "fewer points"), (2, "more points"), (2**31, "limits")])
def test_spc_with_a_wrong_count(write, options, points, message):
    with pytest.raises(InputError, match=message):
        read_spectra(write(spc(0, 0, points, 1, subfile(0) + b"\1" * 12), "a.spc"), options)


@pytest.mark.parametrize(
    "name",
    [
        "ocean/OOusb4000.txt",
        "ocean/OceanView.txt",
        "nirscan/innospectra_demo1.csv",
        "nirscan/CalciumO1_229118_20180506_172815.csv",
        "nirscan/column_scan.bin",
        "opus/BF_lo_01_soil_cal.1",
        "spc/m_ordz.spc",
        "jcamp/blckpac1.jdx",
    ],
)
def test_a_file_cut_short_is_refused(shared, write, options, name):
    data = (shared / "formats" / name).read_bytes()
    with pytest.raises(InputError):
        read_spectra(write(data[: len(data) * 3 // 4]), options)
