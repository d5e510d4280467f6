"""The geometry of one dissimilarity matrix as plain SciPy and scikit-learn loops, without affexp.

Ties between distances are broken as the libraries happen to break them.
"""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import squareform
from sklearn.manifold import trustworthiness
from sklearn.neighbors import kneighbors_graph


def mds(distances: np.ndarray) -> np.ndarray:
    """Classical MDS: the rank-r map is the first r columns."""
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(-0.5 * centring @ distances**2 @ centring)
    return (vectors * np.sqrt(values.clip(0)))[:, ::-1]


def alignment(
    distances: np.ndarray,
    ratings: np.ndarray,
    permutations: int,
    seed: int = 0,
    rated: np.ndarray | slice = slice(None),
) -> tuple[np.ndarray, np.ndarray]:
    """R², valence r and arousal r, and their p-values, over the classes `rated`."""
    points = mds(distances)[rated, :2]
    points, ratings = points - points.mean(axis=0), ratings - ratings.mean(axis=0)
    points_square, ratings_square = np.sum(points**2), np.sum(ratings**2)

    def scores(target: np.ndarray) -> list[float]:
        turn, trace = orthogonal_procrustes(points, target)
        fitted = points @ turn * (trace / points_square)
        r = np.corrcoef(fitted.T, target.T)
        return [1 - np.sum((fitted - target) ** 2) / ratings_square, r[0, 2], r[1, 3]]

    draw = np.random.default_rng(seed)
    null = [scores(draw.permutation(ratings)) for _ in range(permutations)]
    return _tested(np.array(scores(ratings)), np.array(null))


def eigengaps(
    distances: np.ndarray, permutations: int, seed: int = 0, count: int = 3
) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` ratios of successive eigenvalues, and their p-values."""
    centring = np.eye(len(distances)) - 1 / len(distances)

    def gaps(squares: np.ndarray) -> np.ndarray:
        values = np.linalg.eigvalsh(-0.5 * centring @ squareform(squares) @ centring)[::-1]
        return values[:count] / values[1 : count + 1]

    draw, squares = np.random.default_rng(seed), squareform(distances) ** 2
    null = [gaps(draw.permutation(squares)) for _ in range(permutations)]
    return _tested(gaps(squares), np.array(null))


def isomap(
    distances: np.ndarray, k: int | str = "auto", max_rank: int = 8, neighbors: int = 5
) -> tuple[int, np.ndarray, np.ndarray] | None:
    """k, and the trustworthiness of Isomap and of MDS at each rank; None for a graph in pieces."""
    neighbors = min(neighbors, (len(distances) - 1) // 2)

    def trust(points: np.ndarray, rank: int) -> float:
        return trustworthiness(
            distances, points[:, :rank], n_neighbors=neighbors, metric="precomputed"
        )

    maps = {}
    for tried in range(2, len(distances) - 1) if k == "auto" else [int(k)]:
        graph = kneighbors_graph(distances, tried, mode="distance", metric="precomputed")
        paths = shortest_path(graph, directed=False)
        if np.isfinite(paths).all():
            maps[tried] = mds(paths)
    if not maps:
        return None
    best = max(maps, key=lambda tried: trust(maps[tried], 2))
    curved, flat = (
        np.array([trust(points, rank) for rank in range(1, max_rank + 1)])
        for points in (maps[best], mds(distances))
    )
    return best, curved, flat


def _tested(observed: np.ndarray, null: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return observed, (1 + np.sum(null >= observed, axis=0)) / (len(null) + 1)
