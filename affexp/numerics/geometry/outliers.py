"""Keep a few extreme vectors from deciding a class's mean, or a regression."""

import numpy as np

from affexp.numerics.arrays import batches

# An outlier is this many times as far from its class's centre as nine in ten of its items are.
RATIO = 5
_SAMPLE_ITEMS = 63


def pull_in_outliers(rows: np.ndarray) -> int:
    """Move the outliers of one class's `rows` toward its centre, in place, and count them.

    They end as far out as the farthest ordinary items. The rows must be in a random order.
    """
    far, moved = _outliers(rows, rows[:_SAMPLE_ITEMS])
    rows[far] = moved
    return len(far)


def without_outliers(x: np.ndarray) -> np.ndarray:
    """`x` with its outliers pulled in as those of one class. It is copied only if there are any."""
    far, moved = _outliers(x, x[np.random.default_rng(0).permutation(len(x))[:_SAMPLE_ITEMS]])
    if len(far):
        x = x.copy()
        x[far] = moved
    return x


def _outliers(rows: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the outliers among `rows`, and where they are pulled in to."""
    centre = np.median(sample, axis=0)
    # In each dimension's own units, or a few massive dimensions would hide all others.
    spread = np.quantile(np.abs(sample - centre), 0.9, axis=0, method="lower")
    if not spread.any():
        return np.arange(0), rows[:0]
    spread = np.where(spread > 0, spread, np.median(spread[spread > 0]))
    parts = ((rows[some] - centre) / spread for some in batches(*rows.shape))
    distances = np.sqrt(np.hstack([np.einsum("ij,ij->i", x, x, dtype=float) for x in parts]))
    usual = np.quantile(distances, 0.9, method="lower")
    far = np.flatnonzero((distances > RATIO * usual) & (usual > 0))
    return far, centre + (rows[far] - centre) * (usual / distances[far, None])
