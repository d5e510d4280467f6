"""Standardisation of features."""

import numpy as np

_CHUNK_ROWS = 1024


def standardizer(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each column of `x`, in float64.

    A constant column gets scale 1. No other is too small to scale, so units do not matter.
    """
    mean = x.mean(axis=0, dtype=np.float64)
    # In chunks, since a float64 copy of a large layer would be the peak of a run's memory.
    chunks = (x[start : start + _CHUNK_ROWS] - mean for start in range(0, len(x), _CHUNK_ROWS))
    squares = sum(np.einsum("ij,ij->j", chunk, chunk) for chunk in chunks)
    return mean, np.where(x.min(axis=0) == x.max(axis=0), 1.0, np.sqrt(squares / len(x)))
