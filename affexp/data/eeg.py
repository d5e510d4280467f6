"""EEG epochs, as band features grouped by subject."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from affexp.data import limits
from affexp.data.cells import listing
from affexp.data.features import Vectors, check_vectors, per_item
from affexp.data.files import File
from affexp.data.npz import StoredArray, open_arrays
from affexp.errors import AffexpError
from affexp.numerics.bands import BANDS, bands_below_nyquist, log_band_power, window_samples


@lru_cache(maxsize=4)
def read_eeg(file: File) -> Vectors:
    """The trials as one layer: each channel's mean log power in each band, then its variance."""
    source = str(file.path)
    arrays = open_arrays(file, ("epochs", "sampling_rate", "labels", "subjects"))
    epochs, rate = arrays["epochs"], _sampling_rate(source, arrays["sampling_rate"].whole())
    _check_epochs(source, epochs, rate)
    trials = epochs.shape[0]
    layout = f"`epochs` of shape {epochs.shape} is read as trials × channels × samples"
    labels, subjects = (
        per_item(f"{source}: `{name}`", arrays[name].whole(), trials, layout)
        for name in ("labels", "subjects")
    )
    if "" in subjects or len(set(subjects)) < 2:
        raise AffexpError(
            f"{source}: `subjects` must name a subject for every trial, and at least two in all, "
            "since probes are tested on subjects that they have not seen."
        )
    features, notices = _features(source, epochs, rate)
    if lost := [band for band in BANDS if band not in bands_below_nyquist(rate)]:
        notices += (f"Left out {listing(lost)}: above what sampling at {rate:g} Hz can hold.",)
    return replace(check_vectors(source, features, labels), subjects=subjects, notices=notices)


def _sampling_rate(source: str, stored: np.ndarray) -> float:
    lowest = 2 * min(high for _, high in BANDS.values())
    if stored.size != 1 or stored.dtype.kind not in "fiu" or not lowest <= stored.item() < np.inf:
        raise AffexpError(
            f"{source}: `sampling_rate` must be one number, in Hz, of {lowest} or more."
        )
    return float(stored.item())


def _check_epochs(source: str, epochs: StoredArray, rate: float) -> None:
    if len(epochs.shape) != 3 or 0 in epochs.shape or epochs.dtype.kind not in "fiu":
        raise AffexpError(
            f"{source}: `epochs` is {epochs.dtype} of shape {epochs.shape}. It must be real "
            "numbers, trials × channels × samples."
        )
    limits.check_rows(source, epochs.shape[0])
    if epochs.shape[2] < window_samples(rate):
        raise AffexpError(
            f"{source}: an epoch has {epochs.shape[2]} samples at {rate:g} Hz, and the delta band "
            "needs one second. Cut longer epochs, and check that the axes are trials × channels × "
            "samples."
        )


def _features(source: str, epochs: StoredArray, rate: float) -> tuple[np.ndarray, tuple[str, ...]]:
    means, variances, silent = [], [], []
    for trial in range(epochs.shape[0]):
        signal = np.asarray(epochs[trial], np.float64)
        if not np.isfinite(signal).all():
            raise AffexpError(f"{source}: trial {trial} holds NaN or infinity. Mend or remove it.")
        power = log_band_power(signal, rate)
        means.append(power.mean(axis=-1))
        variances.append(power.var(axis=-1))
        silent.append(np.isnan(power).all(axis=(1, 2)))
    unused = np.all(silent, axis=0)
    if len(gaps := np.argwhere(np.isnan(means).any(axis=2) & (~unused | unused.all()))):
        raise AffexpError(
            f"{source}: channel {gaps[0, 1]} is flat for a second or more in trial {gaps[0, 0]}, "
            "so it has no band power. Interpolate dead channels, and cut padding off."
        )
    mean, variance = (
        np.array(part)[:, ~unused].reshape(len(part), -1) for part in (means, variances)
    )
    # A change of unit adds a constant to every logarithm, and this takes it off again.
    mean -= mean.mean()
    notices = []
    if unused.any():
        notices.append(
            f"Left out channels that are always flat: {listing(np.flatnonzero(unused))}."
        )
    if power.shape[-1] == 1:
        notices.append("Epochs under 1.5 s hold one window, so the features have no variances.")
        return mean, tuple(notices)
    return np.hstack([mean, variance]), tuple(notices)
