"""Isomap: classical MDS of the shortest paths through a nearest-neighbour graph."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affexp.numerics.arrays import ROUNDING
from affexp.numerics.geometry.mds import Embedding, classical_mds, pair_form
from affexp.numerics.geometry.trustworthiness import (
    embedding_trust,
    most_trusted,
    point_distances,
    rank_spans,
)

# The rank of the map whose trustworthiness picks k.
SEARCH_RANK = 2


@dataclass(frozen=True, eq=False)
class Isomap:
    """The map of the `geodesics` through the graph of `k` nearest neighbours."""

    k: int
    geodesics: np.ndarray
    embedding: Embedding


def geodesics(distances: np.ndarray, ks: Sequence[int]) -> np.ndarray:
    """Shortest paths for each k, len(ks) x n x n; infinite between the pieces of a graph.

    All points that tie with the k-th neighbour are joined, and a distance of zero is an edge.
    """
    joined = rank_spans(distances)[0] <= np.array(ks)[:, None, None]
    paths = np.where(joined | joined.mT, distances, np.inf)
    for via in range(len(distances)):
        np.minimum(paths, paths[:, :, via, None] + paths[:, None, via], out=paths)
    return paths


def best_isomap(distances: np.ndarray, ks: Sequence[int], neighbors: int) -> Isomap | None:
    """The first of `ks` with the most trustworthy map; None where every graph is in pieces."""
    paths = geodesics(distances, ks)
    connected = np.flatnonzero(np.isfinite(paths).all(axis=(1, 2)))
    if not len(connected):
        return None
    trust = embedding_trust(distances, classical_mds(paths[connected]), SEARCH_RANK, neighbors)
    best = connected[most_trusted(trust)]
    return Isomap(ks[best], paths[best], classical_mds(paths[best]))


def elbow_rank(isomap: Isomap, drop: float) -> int | None:
    """The first rank at which one more axis lowers the residual variance by less than `drop`.

    None where the geodesics have no variance, or the search meets an arbitrary map.
    """
    paths, previous, size = pair_form(isomap.geodesics), np.inf, len(isomap.geodesics)
    for rank in range(1, size):
        mapped = pair_form(point_distances(isomap.embedding.coordinates[:, :rank]))
        flat = any(np.ptp(values) <= ROUNDING * values.max() for values in (paths, mapped))
        if flat or not isomap.embedding.is_unique(rank):
            return None
        residual = 1 - np.corrcoef(paths, mapped)[0, 1] ** 2
        if previous - residual < drop:
            return rank - 1
        previous = residual
    return size - 1


def geodesic_ratios(isomap: Isomap, points: np.ndarray) -> np.ndarray:
    """Geodesic over Euclidean distance, for the pairs of `points[n, r]` that do not coincide."""
    straight = pair_form(point_distances(points))
    apart = straight > ROUNDING * straight.max()
    return pair_form(isomap.geodesics)[apart] / straight[apart]
