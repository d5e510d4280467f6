"""The normal equations of several training sets that are made of the same folds."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from affexp.numerics.arrays import Matrix
from affexp.numerics.scaling import standardizer

# Of a column's mean square. Centring one that varies less would leave mostly rounding.
_CONSTANT = 1e-4


class Design:
    """The rows `items` of `x`, centred anew for each training set, and standardised if dense.

    `folds` numbers the items' folds from 0, in rising order. Training set s lacks the folds
    `left_out[s]`. Arrays of weights are sets x targets x width.
    """

    def __init__(
        self, x: Matrix, items: np.ndarray, folds: np.ndarray, left_out: Sequence[Sequence[int]]
    ) -> None:
        x, width = x[items], x.shape[1]
        self._origin, self._unit = np.zeros(width), np.ones(width)
        if isinstance(x, np.ndarray):
            # Done once for all sets, so that their own centring cancels no digits in float32.
            self._origin, self._unit = standardizer(x)
            x -= self._origin.astype(x.dtype)
            x /= self._unit.astype(x.dtype)
        edges = np.searchsorted(folds, np.arange(folds[-1] + 2))
        self.rows = [slice(*ends) for ends in pairwise(edges)]
        self._parts = [x[rows] for rows in self.rows]
        self.trains = np.array([[f not in out for f in range(len(self.rows))] for out in left_out])
        self.counts = self.trains @ np.diff(edges)
        sums, squares = np.array([_moments(part) for part in self._parts]).transpose(1, 0, 2)
        mean = self.trains @ sums / self.counts[:, None]
        square = self.trains @ squares / self.counts[:, None]
        variance = square - mean**2
        scale = (variance > _CONSTANT * square).astype(float)
        if isinstance(x, np.ndarray):
            scale /= np.sqrt(np.where(scale, variance, 1))
        self.squared_length = np.where(scale.any(axis=1), (variance * scale**2).sum(axis=1), 1)
        self._mean, self._scale = (part[:, None].astype(np.float32) for part in (mean, scale))
        # Scatter matrices make a product far cheaper, and are kept where they fit in one layer.
        small = isinstance(x, np.ndarray) and len(self.rows) * width <= len(items)
        self._scatters = [part.T @ part for part in self._parts] if small else None

    def target_means(self, y: np.ndarray) -> np.ndarray:
        """Each training set's mean of `y[items, targets]`."""
        sums = np.array([y[rows].sum(axis=0) for rows in self.rows])
        return self.trains @ sums / self.counts[:, None]

    def covariances(self, y: np.ndarray) -> np.ndarray:
        """XᵀY of each training set, for targets of about unit size."""
        folds = zip(self._parts, self.rows, strict=True)
        crossed = np.array([y[rows].T.astype(np.float32) @ part for part, rows in folds])
        sums = self.target_means(y) * self.counts[:, None]
        centred = np.tensordot(self.trains, crossed, 1) - sums[..., None] * self._mean
        return (centred * self._scale).astype(np.float32)

    def product(self, weights: np.ndarray) -> np.ndarray:
        """XᵀX times the weights, for each training set's own X."""
        weights = weights * self._scale
        level = (weights * self._mean).sum(axis=2, keepdims=True)
        result = -self.counts[:, None, None].astype(np.float32) * level * self._mean
        for fold, part in enumerate(self._parts):
            sets = self.trains[:, fold]
            some = weights[sets].reshape(-1, weights.shape[2])
            added = some @ self._scatters[fold] if self._scatters else (part @ some.T).T @ part
            result[sets] += added.reshape(-1, *weights.shape[1:])
        return result * self._scale

    def departures(self, weights: np.ndarray, which: int, fold: int) -> np.ndarray:
        """What set `which`'s `weights[..., width]` add to its mean target: ... x a fold's items."""
        flat = (weights * self._scale[which]).reshape(-1, weights.shape[-1])
        found = self._parts[fold] @ flat.T - self._mean[which] @ flat.T
        return found.T.reshape(*weights.shape[:-1], -1)

    def raw(self, weights: np.ndarray, which: int) -> tuple[np.ndarray, np.ndarray]:
        """Set `which`'s `weights[targets, width]` for raw vectors, and the offsets to add."""
        scaled = weights * self._scale[which].astype(float)
        return scaled / self._unit, -scaled @ (self._mean[which, 0] + self._origin / self._unit)


def _moments(part: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's sum and sum of squares."""
    if isinstance(part, csr_array):
        width = part.shape[1]
        return np.bincount(part.indices, part.data, width), np.bincount(
            part.indices, part.data**2, width
        )
    return part.sum(axis=0, dtype=float), np.einsum("ij,ij->j", part, part, dtype=float)
