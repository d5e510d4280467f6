"""The clusters and principal components of a set of vectors, and their test against a rating."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from affexp.numerics.arrays import ROUNDING
from affexp.numerics.inference.permutation import corrected_p, shuffles
from affexp.numerics.vectors.contrasts import unit_rows

MOST_CLUSTERS = 10


def clusters(cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order that puts like vectors side by side, and each one's cluster, from 1 in that order.

    The tree is by average linkage, and is cut where the mean silhouette is largest.
    """
    from sklearn.metrics import silhouette_score

    count = len(cosines)
    pairs = squareform(1 - cosines, checks=False).clip(0)
    tree = hierarchy.linkage(pairs, "average", optimal_ordering=True)
    order = hierarchy.leaves_list(tree)
    cuts = [
        hierarchy.fcluster(tree, k, "maxclust") for k in range(2, min(count, MOST_CLUSTERS + 1))
    ]
    best = max(
        (cut for cut in cuts if np.ptp(cut)),
        key=lambda cut: silhouette_score(squareform(pairs), cut, metric="precomputed"),
        default=np.ones(count, int),
    )
    numbers = np.empty(count, int)
    numbers[order] = np.append(1, np.diff(best[order]) != 0).cumsum()
    return order, numbers


def principal_scores(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The vectors' scores on their leading components, and each component's share of the variance.

    A component's largest score is positive. One beyond the vectors' rank is all 0.
    """
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    sizes = np.where(sizes > 1e-5 * sizes[0], sizes, 0)
    scores = left * sizes * np.sign(left[np.abs(left).argmax(axis=0), np.arange(len(sizes))])
    missing = max(0, count - len(sizes))
    shares = sizes**2 / (sizes @ sizes or 1)
    return np.pad(scores, ((0, 0), (0, missing)))[:, :count], np.pad(shares, (0, missing))[:count]


def correlations(scores: np.ndarray, targets: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Pearson's r of `scores[..., n]` with `targets[T, n]`, beyond `covariates[n, q]`: ... x T."""
    return unit_rows(_residuals(scores, covariates)) @ unit_rows(_residuals(targets, covariates)).T


def component_p(
    scores: np.ndarray, target: np.ndarray, covariates: np.ndarray, draws: int, seed: int
) -> np.ndarray:
    """The p of each |r| of `scores[layers, components, n]`, corrected across all of them.

    The target's residuals are shuffled over the classes, once for all layers and components.
    """
    residual = _residuals(target, covariates)
    # Classes take their draws in an order that their ratings decide, not their names.
    order = np.argsort(residual, kind="stable")
    drawn = residual[order][shuffles(len(target), draws, np.random.default_rng(seed))]
    targets = np.vstack([residual, drawn[:, order.argsort()]])
    sizes = np.abs(correlations(scores.reshape(-1, len(target)), targets, covariates))
    return corrected_p(sizes[:, 0], sizes[:, 1:]).reshape(scores.shape[:2])


def _residuals(values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    design = np.column_stack([np.ones(len(covariates)), covariates])
    left = values - values @ design @ np.linalg.pinv(design)
    scale = np.abs(values).max(axis=-1, keepdims=True)
    return np.where(np.abs(left) > ROUNDING * scale, left, 0)
