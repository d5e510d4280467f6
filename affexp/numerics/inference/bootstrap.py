"""The bootstrap as weights, so that a statistic of all draws is one matrix product."""

from collections.abc import Iterator

import numpy as np

from affexp.numerics.arrays import batches

CHUNK_ENTRIES = 2**22


def group_weights(groups: np.ndarray, draws: int, seed: int) -> Iterator[np.ndarray]:
    """How often each item is drawn when whole groups are resampled with replacement.

    Yields float32 chunks of bounded size, some draws x items each, `draws` rows in all.
    """
    names, group = np.unique(groups, return_inverse=True)
    count, generator = len(names), np.random.default_rng(seed)
    for batch in batches(draws, len(group), CHUNK_ENTRIES):
        drawn = generator.integers(count, size=(batch.stop - batch.start, count))
        drawn += count * np.arange(len(drawn))[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.float32)
        yield counts.reshape(drawn.shape).take(group, axis=1)


def effective_groups(groups: np.ndarray) -> float:
    """Kish's effective number of groups, and at least 2: fewer where a few hold most items."""
    sizes = np.unique(groups, return_counts=True)[1]
    return max(len(groups) ** 2 / float(sizes @ sizes), 2)


def interval(samples: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """The central 1 - alpha of the samples along axis 0. NaN marks a draw to leave out."""
    low, high = np.nanquantile(samples, [alpha / 2, 1 - alpha / 2], axis=0)
    return low, high
