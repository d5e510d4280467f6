"""What the signed eigenvalues of classical MDS say about dimension. NaN marks what is undefined."""

import numpy as np

from affexp.numerics.mds import double_centre, pair_form, square_form
from affexp.numerics.permutation import ROUNDING, batches, p_value, shuffles


def participation_ratio(eigenvalues: np.ndarray) -> np.ndarray:
    """(Σλ)² / Σλ² over the positive `eigenvalues[..., n]`, in any order."""
    positive = eigenvalues.clip(0)
    with np.errstate(invalid="ignore"):
        return positive.sum(axis=-1) ** 2 / (positive**2).sum(axis=-1)


def negative_mass(eigenvalues: np.ndarray) -> np.ndarray:
    """The share of Σ|λ| that the negative `eigenvalues[..., n]` hold."""
    sizes = np.abs(eigenvalues)
    with np.errstate(invalid="ignore"):
        return sizes.sum(axis=-1, where=eigenvalues < 0) / sizes.sum(axis=-1)


def eigengap_test(
    distances: np.ndarray, count: int, permutations: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """λ_k / λ_(k+1) of `distances[L, n, n]` for k up to `count`, and its p-value, each L x count.

    The null shuffles the pairs. A draw whose λ_(k+1) is not positive counts as an endless gap.
    """
    squares = np.square(pair_form(distances), dtype=float)
    observed = _gaps(squares, count)
    observed[np.isinf(observed)] = np.nan
    # Sorted, so that the draws ignore the order of the points.
    squares.sort(axis=-1)
    draw, null = np.random.default_rng(seed), np.empty((*observed.shape, permutations))
    for batch in batches(permutations, distances.shape[-1] ** 2, budget=2**17):
        orders = shuffles(squares.shape[-1], batch.stop - batch.start, draw)
        for pairs, drawn in zip(squares, null, strict=True):
            drawn[:, batch] = _gaps(pairs[orders], count).T
    return observed, p_value(observed, null)


def _gaps(squares: np.ndarray, count: int) -> np.ndarray:
    """[..., count] from the squared distances [..., pairs]; infinite without a denominator."""
    values = np.linalg.eigvalsh(double_centre(square_form(squares)))[..., ::-1]
    values = np.concatenate([values, np.zeros((*values.shape[:-1], count))], axis=-1)
    upper, lower = values[..., :count], values[..., 1 : count + 1]
    positive = lower > ROUNDING * values[..., :1]
    return np.divide(upper, lower, out=np.full(upper.shape, np.inf), where=positive)
