"""What all numerics share: the tolerance for rounding, and work in batches of bounded size."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

# Metrics that differ by less than this share are equal but for rounding.
ROUNDING = 1e-9

Matrix: TypeAlias = np.ndarray | csr_array


def batches(count: int, size: int, budget: int = 2**21) -> Iterator[slice]:
    """Split `count` things of `size` numbers each into runs of at most `budget` numbers."""
    step = max(1, budget // size)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
