import numpy as np
import pytest

from fermsense.errors import InputError
from fermsense.files.spectra import read_spectra


@pytest.mark.parametrize(
    "text",
    [
        "sample,1100,1102.5,1105\n007,0.1,0.2,0.3\n8,0.4,0.5,0.6\n",
        "样品;1105;1102,5;1100\n007;0,3;0,2;0,1\n8;0,6;0,5;0,4\n",
        ",1100 nm,1102.5 nm,1105 nm\n007,0.1,0.2,0.3\n8,0.4,0.5,0.6\n",
        "Run of 2 January\nid,X1100,X1102.5,X1105\n007,0.1,0.2,0.3\n8,0.4,0.5,0.6\n",
        "Wavelength,1100,1102.5,1105\n007,0.1,0.2,0.3\n8,0.4,0.5,0.6\n",
        "波长(nm),007,8\n1105,0.3,0.6\n1102.5,0.2,0.5\n1100,0.1,0.4\n",
        ",007,8\n1100,0.1,0.4\n1102.5,0.2,0.5\n1105,0.3,0.6\n",
        "sample,007,8\n1100,0.1,0.4\n1102.5,0.2,0.5\n1105,0.3,0.6\n",
    ],
)
def test_either_orientation_and_direction(write, options, text):
    spectra = read_spectra(write(text), options)
    assert (spectra.samples, spectra.axis.tolist()) == (["007", "8"], [1100, 1102.5, 1105])
    assert spectra.values.tolist() == [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]


AXIS = range(1100, 1116, 2)


@pytest.mark.parametrize("corner", ["sample", ""])
@pytest.mark.parametrize("turned", [False, True])
def test_targets_and_units_in_either_orientation(write, options, corner, turned):
    rows = [
        [corner, "Label", "水分(%)", "x_unit", "y_unit", *AXIS],
        ["S1", "corn", "12.5%", "nm", "Absorbance", *[0.1] * 8],
        ["S1", "corn", "", "nm", "Absorbance", *[0.2] * 8],
        ["S2", "", "13", "nm", "Absorbance", *[0.3] * 8],
    ]
    text = "\n".join(",".join(map(str, row)) for row in (zip(*rows, strict=True) if turned else rows))
    spectra = read_spectra(write(text), options, target="label")
    assert (spectra.samples, spectra.x_unit, spectra.y_unit) == (["S1", "S1", "S2"], "nm", "absorbance")
    assert spectra.columns == {"label": ["corn", "corn", None], "moisture": [12.5, None, 13]}
    assert spectra.values.tolist() == [[0.1] * 8, [0.2] * 8, [0.3] * 8]


@pytest.mark.parametrize("text", ["1100,0.1\n1102,0.2\n1104,0.3\n", "1100  0.1\n1102  0.2\n1104  0.3\n"])
def test_two_columns_without_a_header(write, options, text):
    spectra = read_spectra(write(text, "corn.dpt"), options)
    assert (spectra.samples, spectra.values.tolist()) == (["corn"], [[0.1, 0.2, 0.3]])


def test_files_in_other_units_join_the_first(write, options):
    nm = np.arange(1000.0, 1100, 10)
    first = write("Wavelength (nm),Absorbance\n" + "".join(f"{x},{x / 1000}\n" for x in nm), "a.csv")
    wavenumbers = np.arange(9000.0, 10_100, 20)
    second = write(
        "Wavenumber,%R\n" + "".join(f"{x},{100 * 10 ** (-1e4 / x)}\n" for x in wavenumbers), "b.csv"
    )
    spectra = read_spectra([first, second], options)
    assert (spectra.samples, spectra.x_unit, spectra.y_unit) == (["a", "b"], "nm", "absorbance")
    np.testing.assert_allclose(spectra.values, [nm / 1000] * 2)


def test_per_cent_is_seen_by_its_size(write, options):
    path = write("sample,y_unit,1100,1102\na,reflectance,40,50\nb,reflectance,0.4,1.1\n")
    assert read_spectra(path, options).values.tolist() == [[0.4, 0.5], [0.4, 1.1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batch,time_h,temperature\nA,0,20\n", "found no spectra"),
        ("sample,1100,1102,1102.0\na,1,2,3\n", "1102 twice"),
        ("sample,1100,1102\na,1,x\n", "row 2, column '1102': 'x' is not a number"),
        ("sample,1100,1102\na,1,2\n,1,2\n", "row 3, column 'sample': the sample has no name"),
        (",1,2,3\n1,0.1,0.2,0.3\n2,0.1,0.2,0.3\n", "row or a column"),
        (
            "wavelength,a\n1100,1\n11o2,2\n1104,3\n1106,3\n",
            "row 3, column 'wavelength': '11o2' is not a wavelength",
        ),
        ("sample,y_unit,1100,1102\na,absorbance,1,2\nb,counts,1,2\n", "cannot be converted"),
    ],
)
def test_bad_tables_name_the_cause(write, options, text, message):
    with pytest.raises(InputError, match=message):
        read_spectra(write(text), options)


def test_the_public_tables(shared, options):
    for path in sorted((shared / "data/spectra").glob("*.csv")):
        header, *rows = (line.split(",") for line in path.read_text().splitlines())
        spectra = read_spectra(path, options)
        assert spectra.samples == [row[0] for row in rows]
        assert 1 + len(spectra.columns) + len(spectra.axis) == len(header)
        assert spectra.values[-1, spectra.axis == float(header[-1])] == float(rows[-1][-1])


def test_convert_keeps_each_files_own_axis_and_units(cli, write, options):
    first = write("Wavelength (nm),%R\n1000,40\n1010,50\n1020,60\n", "=a.csv")
    second = write("sample,moisture,1000,1005,1020\nb,12,0.4,0.45,0.6\n", "b.csv")
    result = cli("convert", first, second)
    assert result.stdout.splitlines() == [
        "sample,moisture,x_unit,y_unit,1000,1005,1010,1020",
        "'=a,,nm,reflectance %,40,,50,60",
        "b,12,,,0.4,0.45,,0.6",
    ]
    assert "different axes" in result.stderr
    again = read_spectra(write(result.stdout, "both.csv"), options)
    assert (again.samples, again.axis.tolist()) == (["=a", "b"], [1000, 1010, 1020])


def test_convert_writes_nothing_if_a_file_is_bad(cli, write, tmp_path):
    result = cli("convert", write("sample,1100,1102\na,1,2\n"), tmp_path / "absent.spc", expect=2)
    assert (result.stdout, "absent.spc: No such file" in result.stderr) == ("", True)


def test_a_mistyped_column_option_is_reported(cli, write):
    result = cli("convert", write("sample,1100,1102\na,1,2\n"), "--column", "sample=nmae")
    assert "no table that was read has a column 'nmae'" in result.stderr
