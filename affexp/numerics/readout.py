"""Shrunken linear discriminants, fitted for all folds from one pass over the items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

# The covariance gains SHRINKAGE * width / items + FLOOR of its mean variance in every direction.
SHRINKAGE, FLOOR = 3.0, 0.01
# Each class mean is taken as if the class had this many more items at the origin.
PRIOR_ITEMS = 5


@dataclass(frozen=True, eq=False)
class Readout:
    """`x @ weights + offsets` is each label's log-likelihood, up to a constant for each item."""

    weights: np.ndarray
    offsets: np.ndarray
    log_prior: np.ndarray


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
    weights = cho_solve(cho_factor(covariance, overwrite_a=True), means.T).astype(float)
    log_prior = np.log((counts + 1) / (items + len(counts)))
    return Readout(weights, -(means.T * weights).sum(axis=0) / 2, log_prior)
