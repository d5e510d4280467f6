"""Each class's mean less the mean over classes, and how well such vectors name unseen items."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from affexp.numerics.inference.chance import SHARED_TRAINING


def leading_components(scatter: np.ndarray, share: float) -> np.ndarray:
    """The fewest principal axes of `scatter[width, width]` with this share of its variance."""
    variances, axes = np.linalg.eigh(scatter)
    held = np.append(0, variances[::-1].clip(0).cumsum())
    return axes.T[::-1][: np.searchsorted(held, share * held[-1])].copy()


def contrasts(means: np.ndarray, components: np.ndarray | None = None) -> np.ndarray:
    """`means[classes, width]` about their own mean, with the `components` projected out."""
    centred = means - means.mean(axis=0)
    return centred if components is None else centred - centred @ components.T @ components


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """The vectors at length 1. One of length 0 stays so."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def means_of(x: np.ndarray, members: Sequence[np.ndarray]) -> np.ndarray:
    """The mean row of each class's items, classes x width."""
    return np.array([x[items].mean(axis=0, dtype=np.float64) for items in members])


def held_out_hits(
    x: np.ndarray,
    members: Sequence[np.ndarray],
    folds: np.ndarray,
    components: np.ndarray | None = None,
) -> np.ndarray:
    """For each item, whether it projects most on its own class's unit vector.

    The vectors and their centre come from the other folds. Items in no class get 0.
    """
    hits, names = np.zeros(len(x)), np.unique(folds[members[0]])
    inside = [folds[items] == names[:, None] for items in members]
    sums = np.stack([mask @ x[i].astype(float) for mask, i in zip(inside, members, strict=True)], 1)
    counts = np.stack([mask.sum(axis=1) for mask in inside], 1)[..., None]
    for place, fold in enumerate(names):
        means = (sums.sum(axis=0) - sums[place]) / (counts.sum(axis=0) - counts[place])
        units, centre = unit_rows(contrasts(means, components)), means.mean(axis=0)
        for index, items in enumerate(members):
            tested = items[folds[items] == fold]
            hits[tested] = _wins((x[tested] - centre) @ units.T, index)
    return hits


def nearest_hits(
    values: np.ndarray, members: Sequence[np.ndarray], folds: np.ndarray
) -> np.ndarray:
    """As `held_out_hits`, for one number an item, which goes to the nearest class mean."""
    hits = np.zeros(len(values))
    for fold in np.unique(folds[members[0]]):
        means = means_of(values, [items[folds[items] != fold] for items in members])
        for index, items in enumerate(members):
            tested = items[folds[items] == fold]
            hits[tested] = _wins(-np.abs(values[tested, None] - means), index)
    return hits


def balanced_mean(
    values: np.ndarray, members: Sequence[np.ndarray], groups: np.ndarray, alpha: float
) -> tuple[float, float, float]:
    """The mean over classes of the items' held-out values, its interval's reach, and p against 0.

    The standard error is over groups, and widened since each fold trains the others. The p is
    two-sided for a positive mean, so it is under alpha exactly where the interval lies above 0.
    """
    means = means_of(values, members)
    parts = [
        (values[items] - mean) / len(items) for items, mean in zip(members, means, strict=True)
    ]
    group = np.unique(groups[np.concatenate(members)], return_inverse=True)[1]
    sums = np.bincount(group, np.concatenate(parts) / len(members))
    freedom, mean = max(len(sums) - 1, 1), float(means.mean())
    error = SHARED_TRAINING * np.sqrt(sums @ sums * len(sums) / freedom)
    # Items that all agree leave no spread, yet the next one may differ.
    error = max(error, 1 / len(group))
    p = min(1, 2 * stats.t.sf(mean / error, freedom))
    return mean, float(error * stats.t.isf(alpha / 2, freedom)), float(p)


def _wins(scores: np.ndarray, own: int) -> np.ndarray:
    """Classes that tie for the best score share the point, so their order decides nothing."""
    best = scores == scores.max(axis=1, keepdims=True)
    return best[:, own] / best.sum(axis=1)
