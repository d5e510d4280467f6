"""What is left of some means of items once a regression on words and length is taken out."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from affexp.numerics.arrays import ROUNDING

# The words may use up this share of the items' degrees of freedom, and no more.
SHARE = 0.5
# As a share of the mean eigenvalue. It only steadies words that always occur together.
_LEAST_PENALTY = 1e-7
LENGTH_BANDS = 12
# A text whose unfitted share is smaller holds only words that are fitted in full.
_FITTED = 1e-3
_CHUNK_COLUMNS = 256


@dataclass(frozen=True, eq=False)
class Adjustment:
    """A regression on words and length, as it acts on the means of any vectors.

    `design` is items x predictors. `loadings` turns its products with vectors into means.
    """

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
    counts: sparse.csr_array,
    words: np.ndarray,
    tokens: np.ndarray,
    classes: np.ndarray,
    averages: sparse.csr_array,
) -> Adjustment:
    """The ridge regression of any vectors on the items' words and lengths, seen through means.

    `counts` is items x the common words. `words` and `tokens` are each item's whole length, and
    `classes` its class. Each row of `averages` weighs the items of one mean.

    The common words get the least penalty that keeps them within SHARE, so a large corpus is fitted
    by least squares. Nothing here depends on the vectors, so one fit serves every layer.
    """
    shares = sparse.csr_array(counts / tokens[:, None])
    gram = (shares.T @ shares).toarray()
    penalty = _penalty(np.linalg.eigvalsh(gram).clip(0), SHARE * len(words))
    # Words too rare to fit can still carry a class's meaning, in proportion to their share of the
    # text. So each class has a slope on that share, and only what does not grow with it is left.
    unfitted = 1 - counts @ (gram.diagonal() / (gram.diagonal() + penalty)) / words
    slopes = np.eye(classes.max() + 1)[classes] * np.where(unfitted > _FITTED, unfitted, 0)[:, None]
    left, sizes, _ = np.linalg.svd(np.hstack([_lengths(words, tokens), slopes]), False)
    basis = left[:, sizes > ROUNDING * sizes[0]]

    overlap, means = shares.T @ basis, averages @ basis
    gram += penalty * np.eye(len(gram)) - overlap @ overlap.T
    of_words = np.linalg.solve(gram, (averages @ shares).toarray().T - overlap @ means.T).T
    design = sparse.hstack([shares, sparse.csr_array(basis)], "csr")
    return Adjustment(design, np.hstack([of_words, means - of_words @ overlap]))


def _lengths(words: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """A constant, smooth functions of length, and bands that can follow any curve."""
    edges = np.quantile(tokens, np.arange(1, LENGTH_BANDS) / LENGTH_BANDS)
    smooth = [np.ones(len(words)), np.log(words), 1 / words, np.log(tokens), 1 / tokens]
    return np.column_stack([*smooth, tokens[:, None] > edges])


def _penalty(values: np.ndarray, freedom: float) -> float:
    """The least penalty under which a ridge fit has at most this many degrees of freedom."""

    def excess(exponent: float) -> float:
        return (values / (values + np.exp(exponent))).sum() - freedom

    if not len(values):
        return 0.0
    least = np.log(_LEAST_PENALTY * values.mean())
    most = np.log(values.sum() / freedom)
    return float(np.exp(least if excess(least) <= 0 else brentq(excess, least, most)))
