"""Keep a few extreme vectors from deciding a class's mean."""

import numpy as np

# An outlier is this many times as far from its class's centre as nine in ten of its items are.
RATIO = 5
_SAMPLE_ITEMS = 63


def pull_in_outliers(rows: np.ndarray) -> int:
    """Move the outliers of one class's `rows` toward its centre, in place, and count them.

    They end as far out as the farthest ordinary items. The rows must be in a random order.
    """
    sample = rows[:_SAMPLE_ITEMS]
    centre = np.median(sample, axis=0)
    # In each dimension's own units, or a few massive dimensions would hide all others.
    spread = np.quantile(np.abs(sample - centre), 0.9, axis=0, method="lower")
    if not spread.any():
        return 0
    offsets = (rows - centre) / np.where(spread > 0, spread, np.median(spread[spread > 0]))
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets, dtype=float))
    usual = np.quantile(distances, 0.9, method="lower")
    far = (distances > RATIO * usual) & (usual > 0)
    rows[far] = centre + (rows[far] - centre) * (usual / distances[far, None])
    return int(far.sum())
