"""Power in the EEG frequency bands."""

import numpy as np

# In Hz, from the first number up to but not including the second.
BANDS = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}


def bands_below_nyquist(rate: float) -> dict[str, tuple[int, int]]:
    return {name: (low, high) for name, (low, high) in BANDS.items() if high <= rate / 2}


def window_samples(rate: float) -> int:
    """One second, so that frequency bin k is k Hz."""
    return round(rate)


def log_band_power(signal: np.ndarray, rate: float) -> np.ndarray:
    """log10 power in half-overlapping Hann windows, or NaN where a window is flat.

    `signal` is channels x samples, and the result channels x bands x windows.
    """
    from scipy.signal import spectrogram

    size = window_samples(rate)
    density = spectrogram(signal, rate, "hann", size, size // 2, detrend="constant")[2]
    bands = bands_below_nyquist(rate).values()
    power = np.stack([density[:, low:high].sum(axis=1) for low, high in bands], 1) * rate / size
    total = power.sum(axis=1, keepdims=True)
    # Taking the mean off a constant leaves rounding error, which is no signal.
    flat = total <= 1e-26 * np.mean(signal**2, axis=1)[:, None, None]
    return np.log10(np.where(flat, np.nan, np.maximum(power, 1e-12 * total)))
