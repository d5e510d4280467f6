import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affexp.numerics.bands import BANDS, log_band_power


@pytest.mark.parametrize(("band", "hertz"), list(enumerate([2, 6, 10, 20, 40])))
def test_a_sine_puts_half_its_squared_amplitude_in_its_band(band, hertz):
    power = 10 ** log_band_power(3 * np.sin(2 * np.pi * hertz * np.arange(750)[None] / 250), 250)
    np.testing.assert_allclose(power[0], np.outer(4.5 * np.eye(5)[band], np.ones(5)), atol=1e-9)


@given(st.sampled_from([100, 128, 250]), st.integers(0, 300), st.integers(0, 99))
def test_power_equals_a_naive_loop(rate, extra, seed):
    signal = np.random.default_rng(seed).normal(size=rate + extra)
    taper = np.sin(np.pi * np.arange(rate) / rate) ** 2
    expected = []
    for start in range(0, extra + 1, rate // 2):
        window = signal[start : start + rate]
        spectrum = np.abs(np.fft.fft(taper * (window - window.mean()))) ** 2
        expected.append([2 * spectrum[low:high].sum() for low, high in BANDS.values()])
    power = 10 ** log_band_power(signal[None], rate)[0]
    np.testing.assert_allclose(power.T, np.array(expected) / (rate * (taper**2).sum()))
