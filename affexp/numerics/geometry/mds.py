"""Classical multidimensional scaling (Torgerson), with the whole signed spectrum."""

import math
from dataclasses import dataclass

import numpy as np

from affexp.numerics.arrays import ROUNDING


@dataclass(frozen=True, eq=False)
class Embedding:
    """The maps of every rank that classical MDS gives.

    `eigenvalues[..., n]` fall and keep their sign; `coordinates[..., n, :r]` is the rank-r map.
    The axis of an eigenvalue that is not positive is all zeros.
    """

    eigenvalues: np.ndarray
    coordinates: np.ndarray

    def is_unique(self, rank: int) -> np.ndarray:
        """Whether the distances decide the map of this rank, up to a rotation.

        They do not where its last axis ties with the next, as when all distances are equal.
        """
        values = self.eigenvalues
        top, last = values[..., 0], values[..., min(rank, values.shape[-1] - 1) - 1]
        following = values[..., min(rank, values.shape[-1] - 1)]
        return (top > 0) & ((last <= 0) | (last - following > ROUNDING * top))


def classical_mds(distances: np.ndarray) -> Embedding:
    """Eigendecompose −½ J D∘D J of `distances[..., n, n]`. An axis's extreme is positive."""
    rising, vectors = np.linalg.eigh(double_centre(np.square(distances, dtype=float)))
    values, vectors = rising[..., ::-1], vectors[..., ::-1]
    values = np.where(np.abs(values) > ROUNDING * values[..., :1], values, 0)
    farthest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=-2, keepdims=True), -2)
    return Embedding(values, vectors * np.sign(farthest) * np.sqrt(values.clip(0))[..., None, :])


def double_centre(squares: np.ndarray) -> np.ndarray:
    """The Gram matrices of the centred points that have these squared distances, [..., n, n]."""
    means = squares.mean(axis=-1, keepdims=True)
    offsets = means - means.mean(axis=-2, keepdims=True) / 2
    return (offsets + offsets.mT - squares) / 2


def square_form(pairs: np.ndarray) -> np.ndarray:
    """Symmetric [..., n, n] with a zero diagonal, from the upper triangle's rows, [..., pairs]."""
    size = (1 + math.isqrt(1 + 8 * pairs.shape[-1])) // 2
    first, second = np.triu_indices(size, 1)
    square = np.zeros((*pairs.shape[:-1], size, size), pairs.dtype)
    square[..., first, second] = square[..., second, first] = pairs
    return square


def pair_form(square: np.ndarray) -> np.ndarray:
    """The inverse of `square_form`."""
    first, second = np.triu_indices(square.shape[-1], 1)
    return square[..., first, second]
