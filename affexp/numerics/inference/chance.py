"""Does a probe's held-out accuracy beat chance? A permutation test that respects groups."""

import numpy as np

from affexp.numerics.arrays import batches
from affexp.numerics.inference.permutation import p_value

# Each fold trains the others' probes, so a chance likeness between two folds scores in both of
# them. That doubles the variance of the total, which shuffling fixed predictions cannot see.
SHARED_TRAINING = np.sqrt(2)


def chance_p(
    predicted: np.ndarray,
    truth: np.ndarray,
    groups: np.ndarray,
    folds: np.ndarray,
    permutations: int,
    seed: int,
) -> np.ndarray:
    """The p-value of each row of `predicted[L, n]` against `truth[n]`, both coded −1 and 1.

    The predictions stay, and the labels are shuffled within each group that holds both. Where most
    items are in groups with one label, those groups also trade labels, whole and within their fold.
    """
    group = np.unique(groups, return_inverse=True)[1]
    pure = (np.abs(np.bincount(group, truth)) == np.bincount(group))[group]
    traded = pure & (pure.mean() > 0.5)
    size = len(truth)
    _, first, unit = np.unique(
        np.where(traded, size + group, np.arange(size)), return_index=True, return_inverse=True
    )
    blocks = np.where(traded, size + folds, group)[first]
    labels = np.bincount(unit, truth)
    votes = np.array([np.bincount(unit, row) for row in predicted]) / np.bincount(unit)

    draw = np.random.default_rng(seed)
    observed, null = np.zeros(len(votes)), np.zeros((len(votes), permutations))
    for block in np.unique(blocks):
        inside = blocks == block
        centred, block_votes = labels[inside] - labels[inside].mean(), votes[:, inside]
        observed += block_votes @ centred
        for batch in batches(permutations, len(centred)):
            repeated = np.tile(centred, (batch.stop - batch.start, 1))
            null[:, batch] += block_votes @ draw.permuted(repeated, axis=1).T
    # Rounded, so that a probe with one answer for everything scores exactly 0 in every draw.
    widening = SHARED_TRAINING if len(np.unique(folds)) > 1 else 1
    return p_value(observed.round(6), null.round(6) * widening)
