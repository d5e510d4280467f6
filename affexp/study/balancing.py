"""Deal groups of any size and mix to folds that are alike.

scikit-learn's StratifiedGroupKFold neither keeps a rare class in every fold nor revises a choice.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

# Only the groups that weigh most are exchanged afterwards; the lighter ones fill the gaps.
_HEAVY_GROUPS = 200
_ATTEMPTS = 10
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class _Cost:
    """The cost of a fold, given its count of each kind of item. Even folds cost least in sum."""

    uneven: np.ndarray
    absent: np.ndarray

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        return counts**2 @ self.uneven + (counts == 0) @ self.absent


def balanced_folds(
    groups: np.ndarray,
    classes: np.ndarray,
    strata: np.ndarray,
    fold_count: int,
    draw: np.random.Generator,
) -> np.ndarray:
    """Each item's fold, from 0, with every group whole.

    The search puts first that each class with enough groups is in every fold, then that the folds
    are equal in size, in their classes and in their `strata`.
    """
    group = np.unique(groups, return_inverse=True)[1]
    parts = [_counts(group, kinds, fold_count) for kinds in (np.zeros_like(group), classes, strata)]
    counts, widths = np.hstack(parts), [part.shape[1] for part in parts]
    shares = np.repeat(np.array([4, 1, 0.5]) / np.maximum(widths, 1), widths)
    cost = _Cost(shares / counts.sum(axis=0, dtype=float) ** 2, np.repeat([100, 10, 0.01], widths))

    # Heavy groups go first. The noise lets the seed decide, even where all sizes differ.
    weight = np.einsum("gk,gk,k->g", counts, counts, cost.uneven)
    order = np.argsort(-weight * draw.lognormal(0, 0.5, len(counts)))
    fold, loads = np.empty(len(counts), int), np.zeros((fold_count, counts.shape[1]))
    for one in order:
        fold[one] = np.argmin(cost(loads + counts[one]) - cost(loads))
        loads[fold[one]] += counts[one]

    heavy = order[:_HEAVY_GROUPS]
    rest = loads - np.eye(fold_count)[fold[heavy]].T @ counts[heavy]
    start, least = fold[heavy], np.inf
    for _ in range(_ATTEMPTS):
        found, loads = _exchange(counts[heavy], start, rest, cost)
        if (total := cost(loads).sum()) < least:
            fold[heavy], least = found, total
        if loads[:, : sum(widths[:2])].all():
            break
        start = draw.integers(fold_count, size=len(heavy))
    return draw.permutation(fold_count)[fold][group]


def _counts(group: np.ndarray, kinds: np.ndarray, fold_count: int) -> np.ndarray:
    """Groups x kinds, without the kinds that lie in too few groups to be in every fold."""
    counts = coo_array((np.ones(len(group), np.float32), (group, kinds))).toarray()
    return counts[:, np.count_nonzero(counts, axis=0) >= min(fold_count, len(counts))]


def _exchange(
    counts: np.ndarray, start: np.ndarray, rest: np.ndarray, cost: _Cost
) -> tuple[np.ndarray, np.ndarray]:
    """The groups' folds and the folds' counts, once no move or swap lowers the cost."""
    movable, fold_count = len(counts), len(rest)
    # A move is a swap with the empty group that each fold gets here.
    counts = np.vstack([counts, np.zeros_like(rest)])
    fold = np.concatenate([start, np.arange(fold_count)])
    loads = rest + np.eye(fold_count)[fold].T @ counts
    improved = True
    while improved:
        improved = False
        for one in range(movable):
            own, change, now = fold[one], counts - counts[one], cost(loads)
            gain = now[own] + now[fold] - cost(loads[own] + change) - cost(loads[fold] - change)
            other = np.argmax(np.where(fold == own, 0, gain))
            if fold[other] != own and gain[other] > _ROUNDING:
                loads[own] += change[other]
                loads[fold[other]] -= change[other]
                fold[one], improved = fold[other], True
                if other < movable:
                    fold[other] = own
    return fold[:movable], loads
