"""Class means in each fold, and the distances between classes that follow from them."""

from collections.abc import Sequence

import numpy as np


def cell_sums(
    vectors: np.ndarray, members: Sequence[np.ndarray], cells: np.ndarray, cell_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sums (cells x classes x width), counts (cells x classes) and each dimension's noise scale.

    The scale is the pooled standard deviation within classes.
    """
    sums = np.empty((cell_count, len(members), vectors.shape[1]))
    counts = np.empty(sums.shape[:2])
    squares = np.zeros(vectors.shape[1])
    for index, items in enumerate(members):
        rows = vectors[items]
        mean = rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)
        rows -= mean
        inside = cells[items] == np.arange(cell_count)[:, None]
        counts[:, index] = inside.sum(axis=1)
        sums[:, index] = inside.astype(rows.dtype) @ rows + counts[:, index, None] * mean
        squares += np.einsum("ij,ij->j", rows, rows)
    return sums, counts, np.sqrt(squares / (counts.sum() - len(members)))


def cross_validated_gram(means: np.ndarray) -> np.ndarray:
    """Inner products of centred class means from different folds, so that noise adds nothing."""
    folds = len(means)
    means = means - means.mean(axis=1, keepdims=True)
    total = means.sum(axis=0)
    return (total @ total.T - (means @ means.mT).sum(axis=0)) / (folds * (folds - 1))


def gram_distances(gram: np.ndarray) -> np.ndarray:
    lengths = np.diagonal(gram, axis1=-2, axis2=-1)
    return np.sqrt(np.maximum(lengths[..., None] + lengths[..., None, :] - gram - gram.mT, 0))
