"""Trustworthiness (Venna and Kaski): are a map's near neighbours truly near?"""

import numpy as np

from affexp.numerics.arrays import ROUNDING
from affexp.numerics.geometry.mds import Embedding


def trustworthiness(distances: np.ndarray, points: np.ndarray, neighbors: int) -> np.ndarray:
    """The trustworthiness of the maps `points[..., n, r]` of `distances[..., n, n]`, for n ≥ 3.

    `neighbors` is lowered to stay under n / 2. The value is the mean over all ways to break ties,
    so it ignores the order of the points.
    """
    size = distances.shape[-1]
    k = min(neighbors, (size - 1) // 2)
    first, last = rank_spans(distances)
    excess = np.cumsum((np.arange(-1, size) - k).clip(0))
    penalty = (excess[last + 1] - excess[first]) / (last - first + 1)
    first, last = rank_spans(point_distances(points))
    near = ((k - first + 1) / (last - first + 1)).clip(0, 1)
    return 1 - (near * penalty).sum(axis=(-2, -1)) * 2 / (size * k * (2 * size - 3 * k - 1))


def embedding_trust(
    distances: np.ndarray, embedding: Embedding, rank: int, neighbors: int
) -> np.ndarray:
    """The trustworthiness of the map of this rank; NaN where that map is arbitrary."""
    trust = trustworthiness(distances, embedding.coordinates[..., :rank], neighbors)
    return np.where(embedding.is_unique(rank), trust, np.nan)


def most_trusted(trust: np.ndarray) -> int:
    """The first index that ties with the highest value. NaN ranks last."""
    trust = np.nan_to_num(trust, nan=-1)
    return int(np.argmax(trust >= trust.max() - ROUNDING))


def point_distances(points: np.ndarray) -> np.ndarray:
    """Euclidean distances [..., n, n] between `points[..., n, r]`."""
    return np.linalg.norm(points[..., :, None, :] - points[..., None, :, :], axis=-1)


def rank_spans(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last rank that each entry shares with its ties in its row.

    A point has rank 0 in its own row, even where others lie at distance zero.
    """
    size = distances.shape[-1]
    apart = np.where(np.eye(size, dtype=bool), -np.inf, distances)
    order, ranks = apart.argsort(axis=-1), np.arange(size)
    rising = np.take_along_axis(apart, order, -1)
    starts = np.ones(rising.shape, bool)
    starts[..., 1:] = np.diff(rising) > ROUNDING * rising[..., -1:]
    first = np.maximum.accumulate(np.where(starts, ranks, 0), axis=-1)
    ends = np.where(np.roll(starts, -1, axis=-1), ranks, size)
    last = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]
    place = order.argsort(axis=-1)
    return np.take_along_axis(first, place, -1), np.take_along_axis(last, place, -1)
