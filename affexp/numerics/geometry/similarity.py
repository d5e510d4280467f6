"""Rank correlations between two stacks of dissimilarity matrices, with Mantel's test."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from affexp.numerics.arrays import batches
from affexp.numerics.geometry.mds import pair_form, square_form
from affexp.numerics.inference.permutation import canonical_order, p_value, shuffles


@dataclass(frozen=True, eq=False)
class SimilarityTest:
    """Spearman's rho between two stacks of matrices, with Mantel's p-values.

    Each field is first matrices x second matrices, and NaN where either has equal entries.
    """

    rho: np.ndarray
    p: np.ndarray
    p_corrected: np.ndarray


def similarity_test(
    first: np.ndarray, second: np.ndarray, permutations: int, seed: int
) -> SimilarityTest:
    """Spearman's rho over the pairs of `first[A, n, n]` and `second[B, n, n]`, upper tail.

    Each draw relabels the points of all of `first` alike, and its largest rho corrects the test.
    """
    order = canonical_order(first.sum(axis=0) + second.sum(axis=0))
    first, second = (
        _unit_ranks(pair_form(side[:, order][:, :, order])) for side in (first, second)
    )
    pairs = first.shape[-1]
    places = square_form(np.arange(pairs, dtype=np.min_scalar_type(pairs)))
    orders = shuffles(len(order), permutations, np.random.default_rng(seed))
    shuffled = [
        pair_form(places[orders[batch, :, None], orders[batch, None]])
        for batch in batches(permutations, places.size)
    ]
    rho, p, largest = (first @ second.T).clip(-1, 1), [], np.full(permutations, -1.0)
    for ranks, observed in zip(first, rho, strict=True):
        null = np.hstack([second @ ranks[batch].T for batch in shuffled])
        p.append(p_value(observed, null))
        largest = np.fmax(largest, np.fmax.reduce(null))
    return SimilarityTest(rho, np.array(p), np.array([p_value(row, largest) for row in rho]))


def _unit_ranks(pairs: np.ndarray) -> np.ndarray:
    centred = rankdata(pairs, axis=-1) - (pairs.shape[-1] + 1) / 2
    with np.errstate(invalid="ignore"):
        return centred / np.linalg.norm(centred, axis=-1, keepdims=True)
