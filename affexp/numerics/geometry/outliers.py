"""Keep a few extreme vectors from deciding a class's mean."""

import numpy as np

# An outlier is this many times as far from its class's centre as nine in ten of its items are.
RATIO = 5
_CENTRE_ITEMS = 31


def pull_in_outliers(rows: np.ndarray) -> int:
    """Move the outliers of one class's `rows` toward its centre, in place, and count them.

    They end as far out as the farthest ordinary items. The rows must be in a random order.
    """
    centre = np.median(rows[:_CENTRE_ITEMS], axis=0)
    offsets = rows - centre
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets, dtype=float))
    usual = np.quantile(distances, 0.9, method="lower")
    far = (distances > RATIO * usual) & (usual > 0)
    rows[far] = centre + offsets[far] * (usual / distances[far, None])
    return int(far.sum())
