"""Shuffles and their p-values."""

import numpy as np

from affexp.numerics.arrays import ROUNDING


def p_value(observed: np.ndarray | float, null: np.ndarray) -> np.ndarray:
    """(1 + #{null ≥ observed}) / (T + 1), for `observed[...]` and `null[..., T]`.

    A draw that ties with the observed value counts, however it was rounded. NaN gives NaN.
    """
    value = np.asarray(observed, float)[..., None]
    scale = np.max(np.abs(null), axis=-1, keepdims=True, where=np.isfinite(null), initial=0)
    reached = np.count_nonzero(null >= value - ROUNDING * scale, axis=-1)
    return np.where(np.isnan(observed), np.nan, (1 + reached) / (null.shape[-1] + 1))


def corrected_p(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Test each of `observed[L]` against the largest of `null[L, T]` in each draw.

    Every row must have seen the same shuffles. The chance of any false alarm then keeps its level.
    """
    return p_value(observed, np.fmax.reduce(null, axis=0))


def shuffles(length: int, count: int, draw: np.random.Generator) -> np.ndarray:
    """Random orders of `range(length)`, count x length."""
    return draw.permuted(np.broadcast_to(np.arange(length), (count, length)), axis=1)


def canonical_order(distances: np.ndarray) -> np.ndarray:
    """An order of the points that their distances decide, so a seeded step ignores their names."""
    return np.lexsort(np.sort(distances, axis=1).T)
