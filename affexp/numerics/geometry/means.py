"""Class means in each fold, and the Gram matrices and distances that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from affexp.numerics.geometry.outliers import pull_in_outliers

# A dimension that varies between classes but not within them counts as this many noise units.
_LARGEST_RATIO = 1e3


@dataclass(frozen=True, eq=False)
class FoldMeans:
    """Each class's mean vector in each fold.

    `means` is folds x classes x width, and `counts` folds x classes. `scale` is the noise unit.
    `outliers` counts the items that were pulled in before the means were taken.

    Slopes are folds x classes x classes: how row i of a Gram matrix moves when class i's mean
    moves by one fold's share of its standard error. `redrawn_grams` takes them.
    """

    means: np.ndarray
    counts: np.ndarray
    scale: np.ndarray
    outliers: int = 0

    def within(self, folds: np.ndarray) -> "FoldMeans":
        return replace(self, means=self.means[folds], counts=self.counts[folds])

    def gram(self) -> np.ndarray:
        """Products of centred means from different folds, so that noise adds nothing on average."""
        means, folds = self.normalised(), len(self.means)
        total = means.sum(axis=0)
        return (total @ total.T - (means @ means.mT).sum(axis=0)) / (folds * (folds - 1))

    def plain_gram(self) -> np.ndarray:
        """Products of the centred means of all folds together, noise included."""
        means = self.normalised().mean(axis=0)
        return means @ means.T

    def gram_slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix of `gram`, and its slopes, which hold the noise unit fixed."""
        errors = _as_errors((self.means - self.means.mean(axis=0)) / self.scale)
        return self.gram(), errors @ self.normalised().mean(axis=0).T

    def crossnobis(self) -> np.ndarray:
        """The cross-validated distances between the classes, in noise units."""
        return np.sqrt(squared_distances(self.gram()))

    def cosine(self) -> np.ndarray:
        """1 − cosine of the unscaled class means; NaN for a mean of zero."""
        directions = self._directions()[0]
        return squared_distances(directions @ directions.T) / 2

    def cosine_slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """The Gram matrix of the unit means, with their noise added once more, and its slopes."""
        directions, lengths = self._directions()
        shares = (self.counts / self.counts.mean(axis=0))[..., None]
        moves = shares * self.means / lengths
        errors = _as_errors(moves - directions * (moves * directions).sum(axis=2, keepdims=True))
        noise = np.diag(np.square(errors).sum(axis=(0, 2)))
        return directions @ directions.T + noise, errors @ directions.T

    def normalised(self) -> np.ndarray:
        """The means in noise units, about each fold's mean over the classes."""
        return (self.means - self.means.mean(axis=1, keepdims=True)) / self.scale

    def _directions(self) -> tuple[np.ndarray, np.ndarray]:
        means = np.einsum("fc,fcd->cd", self.counts / self.counts.sum(axis=0), self.means)
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        return means / np.where(lengths > 0, lengths, np.nan), lengths


def fold_means(vectors: np.ndarray, members: Sequence[np.ndarray], folds: np.ndarray) -> FoldMeans:
    """The mean of each class's `members` in each fold, which must hold an item of every class.

    The scale is the pooled deviation within classes.
    """
    names = np.unique(folds[members[0]])
    means = np.empty((len(names), len(members), vectors.shape[1]))
    counts, squares, outliers = np.empty(means.shape[:2]), np.zeros(vectors.shape[1]), 0
    for index, items in enumerate(members):
        rows = vectors[items]
        outliers += pull_in_outliers(rows)
        centre = rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)
        rows -= centre
        inside = (folds[items] == names[:, None]).astype(rows.dtype)
        counts[:, index] = inside.sum(axis=1)
        means[:, index] = inside @ rows / counts[:, index, None] + centre
        squares += np.einsum("ij,ij->j", rows, rows)
    within = np.sqrt(squares / (counts.sum() - len(members)))
    scale = np.maximum(within, np.ptp(means, axis=(0, 1)) / _LARGEST_RATIO)
    return FoldMeans(means, counts, np.where(scale > 0, scale, 1), outliers)


def squared_distances(gram: np.ndarray) -> np.ndarray:
    """The squared distances of the points behind `gram[..., n, n]`, clipped at 0."""
    lengths = np.diagonal(gram, axis1=-2, axis2=-1)
    return np.maximum(lengths[..., None] + lengths[..., None, :] - (gram + gram.mT), 0)


def redrawn_grams(grams: np.ndarray, slopes: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """A wild bootstrap of the folds, draws x L x n x n.

    It takes `grams[L, n, n]`, `slopes[L, folds, n, n]` and random `signs[draws, folds, n]`.
    """
    change = np.einsum("bfi,lfij->blij", signs, slopes, optimize=True)
    return grams + change + change.mT


def _as_errors(residuals: np.ndarray) -> np.ndarray:
    """The residuals, scaled so that their sum under random signs varies as the folds' mean does."""
    return residuals / np.sqrt(len(residuals) * (len(residuals) - 1))
