"""What the signed eigenvalues of classical MDS say about dimension. NaN marks what is undefined."""

from functools import partial

import numpy as np

from affexp.numerics.arrays import ROUNDING, batches
from affexp.numerics.geometry.mds import pair_form, square_form
from affexp.numerics.inference.permutation import p_value, shuffles
from affexp.numerics.parallel import side_by_side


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
    size, squares = distances.shape[-1], np.square(distances, dtype=float)
    # An orthonormal basis of the centred vectors does the centring, and spares one eigenvalue.
    basis = np.linalg.eigh(np.eye(size) - 1 / size)[1][:, 1:].copy()
    observed = _gaps(squares, basis, count)
    observed[np.isinf(observed)] = np.nan
    # Sorted, so that the draws ignore the order of the points. Entry 0 fills the diagonal.
    entries = np.pad(np.sort(pair_form(squares)), ((0, 0), (1, 0)))
    draw, null = np.random.default_rng(seed), np.empty((*observed.shape, permutations))

    def gaps(places: np.ndarray, layer: np.ndarray) -> np.ndarray:
        return _gaps(layer.take(places), basis, count).T

    for batch in batches(permutations, size**2, budget=2**18):
        places = square_form(1 + shuffles(entries.shape[-1] - 1, batch.stop - batch.start, draw))
        null[..., batch] = list(side_by_side(partial(gaps, places), list(entries)))
    return observed, p_value(observed, null)


def _gaps(squares: np.ndarray, basis: np.ndarray, count: int) -> np.ndarray:
    """[..., count] from the squared distances [..., n, n]; infinite without a denominator."""
    values = -np.linalg.eigvalsh(basis.T @ squares @ basis)
    values = np.concatenate([values, np.zeros((*values.shape[:-1], count))], axis=-1)
    upper, lower = values[..., :count], values[..., 1 : count + 1]
    positive = lower > ROUNDING * values[..., :1]
    return np.divide(upper, lower, out=np.full(upper.shape, np.inf), where=positive)
