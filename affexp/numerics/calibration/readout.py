"""A linear readout of the gold label: its input, and its fit for all folds from one pass."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

# The covariance gains SHRINKAGE * width / items + FLOOR of its mean variance in every direction.
SHRINKAGE, FLOOR = 3.0, 0.01
# Each class mean is taken as if the class had this many more items at the origin.
PRIOR_ITEMS = 5
# The input's label scores have this spread, against 1 for the vectors, and so are shrunk less.
SCORE_WEIGHT = 2.0
# Beyond this size a log-likelihood ratio grows only logarithmically, as real tails are heavy.
KNEE = 2.0


@dataclass(frozen=True, eq=False)
class Blend:
    """Joins several layers and the label scores into the readout's input.

    The standardised layers of a band are summed and brought to one length, since a short text's
    mean is long. `centres` and `scales` are layers x width, and `bands` numbers each layer's band.
    """

    bands: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    score_centre: np.ndarray
    score_scale: np.ndarray

    def apply(self, layers: Iterable[np.ndarray], scores: np.ndarray) -> np.ndarray:
        """`layers` yields items x width arrays, one at a time; `scores` may have no columns."""
        width, count = self.centres.shape[1], self.bands.max() + 1
        x = np.zeros((len(scores), count * width + scores.shape[1]), np.float32)
        *sums, tail = np.split(x, width * np.arange(1, count + 1), axis=1)
        for vectors, band, centre, scale in zip(
            layers, self.bands, self.centres, self.scales, strict=True
        ):
            sums[band] += (vectors - centre) / scale
        for total in sums:
            spread = np.sqrt(np.einsum("ij,ij->i", total, total) / width)
            total /= np.where(spread > 0, spread, 1)[:, None]
        tail[:] = SCORE_WEIGHT * (scores - self.score_centre) / self.score_scale
        return x


@dataclass(frozen=True, eq=False)
class Readout:
    """Linear discriminants with a shrunken covariance. `weights` is width x labels."""

    weights: np.ndarray
    offsets: np.ndarray
    log_prior: np.ndarray

    def logits(self, x: np.ndarray) -> np.ndarray:
        """Each label's log-likelihood against that of the corpus's centre, with tamed tails."""
        return KNEE * np.arcsinh((x @ self.weights + self.offsets) / KNEE)


def fit_readouts(
    x: np.ndarray, gold: np.ndarray, labels: int, folds: np.ndarray, test_folds: Sequence[int]
) -> list[Readout]:
    """For each test fold, the readout of all other items. `x` is items x width, and centred."""
    scatters, total = {}, np.zeros((x.shape[1], x.shape[1]), x.dtype)
    for fold in np.unique(folds):
        rows = x[folds == fold]
        scatters[fold] = rows.T @ rows
        total += scatters[fold]
    members = gold == np.arange(labels)[:, None]
    readouts = []
    for fold in test_folds:
        training = members & (folds != fold)
        sums = training.astype(x.dtype) @ x
        readouts.append(_discriminant(total - scatters[fold], sums, training.sum(axis=1)))
    return readouts


def _discriminant(scatter: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> Readout:
    items, width = int(counts.sum()), len(scatter)
    means = sums / (counts[:, None] + PRIOR_ITEMS).astype(sums.dtype)
    covariance = (scatter - sums.T @ means) / items
    variance = covariance.diagonal().mean() or 1
    covariance[np.diag_indices(width)] += variance * (SHRINKAGE * width / items + FLOOR)
    weights = cho_solve(cho_factor(covariance, overwrite_a=True), means.T)
    log_prior = np.log((counts + 1) / (items + len(counts)))
    return Readout(weights, -(means.T * weights).sum(axis=0, dtype=float) / 2, log_prior)
