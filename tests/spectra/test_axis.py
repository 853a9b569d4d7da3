import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter

from fermsense.analysis.data import Spectra
from fermsense.analysis.spectra.axis import in_units, resample
from fermsense.analysis.spectra.preprocessing import msc, savitzky_golay, snv
from fermsense.errors import InputError

MODEL_AXIS = np.arange(1000.0, 1601, 4)
seeds = st.integers(0, 2**32 - 1)


def cubic(axis):
    return np.polyval([1, -2, 0.5, 3], axis / 1000)[None]


def on(axis, x_unit="nm", y_unit=""):
    return Spectra(["a"], axis, cubic(axis), x_unit, y_unit)


@given(seeds)
def test_resampling_an_uneven_axis_is_exact_for_cubics(seed):
    axis = 990 + np.random.default_rng(seed).uniform(3, 5, 220).cumsum()
    np.testing.assert_allclose(resample(on(axis), MODEL_AXIS), cubic(MODEL_AXIS), atol=1e-10)


def test_an_instrument_that_ends_a_fraction_of_a_step_early_is_accepted():
    axis = np.linspace(1000.6, 1599.3, 160)
    np.testing.assert_allclose(resample(on(axis), MODEL_AXIS), cubic(MODEL_AXIS), atol=1e-10)


@pytest.mark.parametrize("axis", [MODEL_AXIS[1:], MODEL_AXIS[:-1], MODEL_AXIS + 900, MODEL_AXIS[:1]])
def test_a_short_range_is_refused_and_both_ranges_are_named(axis):
    with pytest.raises(InputError, match=f"cover {axis[0]:g}-{axis[-1]:g} nm, but 1000-1600 nm is needed"):
        resample(on(axis), MODEL_AXIS)


def test_a_hole_in_the_range_is_not_filled():
    with pytest.raises(InputError, match="no readings within 1200-1300 nm"):
        resample(on(MODEL_AXIS[(MODEL_AXIS <= 1200) | (MODEL_AXIS >= 1300)]), MODEL_AXIS)


def test_wavenumbers_and_reflectance_become_nanometres_and_absorbance():
    given = Spectra(["a"], np.array([5000.0, 8000, 10000]), np.array([[0.1, 0, 0.01]]), "cm-1", "reflectance")
    converted = in_units(given, "nm", "absorbance")
    np.testing.assert_allclose(converted.axis, [1000, 1250, 2000])
    np.testing.assert_allclose(converted.values, [[2, np.nan, 1]])
    np.testing.assert_allclose(in_units(converted, "cm-1", "reflectance").values, [[0.1, np.nan, 0.01]])


@pytest.mark.parametrize(("x_unit", "y_unit"), [("pixel", ""), ("nm", "counts"), ("nm", "transmittance")])
def test_units_that_cannot_be_converted_are_refused(x_unit, y_unit):
    with pytest.raises(InputError, match="cannot be converted"):
        in_units(on(MODEL_AXIS, x_unit, y_unit), "nm", "reflectance")


@given(seeds, st.integers(2, 15), st.integers(0, 2), st.integers(1, 4))
def test_savitzky_golay_agrees_with_scipy(seed, half, derivative, stride):
    values, window = np.random.default_rng(seed).normal(size=(3, 60)), 2 * half + 1
    expected = savgol_filter(values, window, 2, deriv=derivative)[:, half:-half:stride]
    np.testing.assert_allclose(savitzky_golay(values, window, derivative, stride), expected, atol=1e-9)


@given(st.floats(0.1, 10), st.floats(-5, 5))
def test_scatter_corrections_undo_gain_and_offset(gain, offset):
    clean = cubic(MODEL_AXIS)
    np.testing.assert_allclose(snv(gain * clean + offset), snv(clean), atol=1e-9)
    np.testing.assert_allclose(msc(gain * clean + offset, clean[0]), clean, atol=1e-9)


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_flat_spectrum_stays_finite(level):
    flat = np.full((1, len(MODEL_AXIS)), level, float)
    assert not snv(flat).any()
    assert np.isfinite(msc(flat, cubic(MODEL_AXIS)[0])).all()
