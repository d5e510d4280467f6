"""What is left of some means of items once a regression on words and length is taken out."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from affexp.numerics.inference.permutation import ROUNDING

# The words may use up this share of the items' degrees of freedom, and no more.
SHARE = 0.5
# As a share of the mean eigenvalue. It only steadies words that always occur together.
_LEAST_PENALTY = 1e-7
_CHUNK_COLUMNS = 256


@dataclass(frozen=True, eq=False)
class Adjustment:
    """`design` is items x predictors. `loadings` turns its products with vectors into means."""

    design: sparse.csr_array
    loadings: np.ndarray

    def explained(self, vectors: np.ndarray) -> np.ndarray:
        """The means of the fitted values of `vectors[items, width]`, about their grand mean."""
        parts = []
        for start in range(0, vectors.shape[1], _CHUNK_COLUMNS):
            some = vectors[:, start : start + _CHUNK_COLUMNS].astype(float)
            some -= some.mean(axis=0)
            parts.append(self.loadings @ (self.design.T @ some))
        return np.hstack(parts)


def word_adjustment(
    shares: sparse.csr_array, lengths: np.ndarray, averages: sparse.csr_array
) -> Adjustment:
    """The ridge regression of any vectors on the items' words and lengths, seen through means.

    `shares` is items x words, `lengths` is items x functions of length, and each row of `averages`
    weighs the items of one mean. The lengths are not penalised. The words get the least penalty
    that keeps them within SHARE, so a large corpus is fitted by least squares. Nothing here depends
    on the vectors, so one factorisation serves every layer.
    """
    items = shares.shape[0]
    left, sizes, _ = np.linalg.svd(np.column_stack([np.ones(items), lengths]), full_matrices=False)
    basis = left[:, sizes > ROUNDING * sizes[0]]
    overlap = shares.T @ basis
    values, axes = np.linalg.eigh((shares.T @ shares).toarray() - overlap @ overlap.T)
    used = values > ROUNDING * values.max(initial=ROUNDING)
    values, axes = values[used], axes[:, used]
    penalty = _penalty(values, SHARE * items)
    of_words = ((averages @ shares).toarray() - averages @ basis @ overlap.T) @ axes
    of_words = of_words / (values + penalty) @ axes.T
    of_lengths = averages @ basis - of_words @ overlap
    design = sparse.hstack([shares, sparse.csr_array(basis)], "csr")
    return Adjustment(design, np.hstack([of_words, of_lengths]))


def _penalty(values: np.ndarray, freedom: float) -> float:
    """The least penalty under which a ridge fit has at most this many degrees of freedom."""

    def excess(exponent: float) -> float:
        return (values / (values + np.exp(exponent))).sum() - freedom

    if not len(values):
        return 0.0
    least = np.log(_LEAST_PENALTY * values.mean())
    most = np.log(values.sum() / freedom)
    return float(np.exp(least if excess(least) <= 0 else brentq(excess, least, most)))
