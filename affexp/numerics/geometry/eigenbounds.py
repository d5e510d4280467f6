"""Bounds on the top eigenvalues of many small matrices, faster than LAPACK finds the values.

The batch is the last axis, so each step of the textbook algorithms is one array operation.
"""

import numpy as np

# Householder's method errs by about n float32 roundings of the norm. This is several times that.
ERROR_PER_ROW = 4 * float(np.finfo(np.float32).eps)
HALVINGS = 13


def top_eigenvalue_bounds(matrices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Below and above the `count` largest eigenvalues of symmetric [n, n, T], each count x T.

    The entries must be of order 1, and are overwritten if they are float32.
    """
    diagonal, beside = _tridiagonal(matrices.astype(np.float32, copy=False))
    radius = beside[:-1] + beside[1:]
    bottom, top = (diagonal - radius).min(axis=0), (diagonal + radius).max(axis=0)
    # Never zero, so that a pivot of zero gives an infinity and no NaN.
    squares = np.maximum(beside**2, 1e-30)
    low, width = np.tile(bottom, (count, 1)), top - bottom
    ranks = np.arange(count, dtype=np.int16)[:, None]
    pivots = np.empty((len(diagonal), *low.shape), np.float32)
    with np.errstate(divide="ignore", over="ignore"):
        for _ in range(HALVINGS):
            width /= 2
            # Sturm: as many eigenvalues lie above a shift as (shift − matrix) has negative pivots.
            np.subtract(low + width, diagonal[:, None], out=pivots)
            for row in range(1, len(diagonal)):
                pivots[row] -= squares[row] / pivots[row - 1]
            low += width * (np.signbit(pivots).sum(axis=0, dtype=np.int16) > ranks)
    error = ERROR_PER_ROW * (len(diagonal) + HALVINGS) * np.maximum(top, -bottom)
    return low - error, low + width + error


def _tridiagonal(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Householder's reduction: the diagonal, and the sizes beside it with a zero at each end."""
    size = len(matrices)
    beside = np.zeros((size + 1, matrices.shape[-1]), np.float32)
    for row in range(1, size):
        normal, rest = matrices[row - 1, row:], matrices[row:, row:]
        length = beside[row] = np.sqrt(np.einsum("it,it->t", normal, normal))
        half_square = length * (length + np.abs(normal[0]))
        normal[0] += np.copysign(length, normal[0])
        normal /= np.sqrt(np.where(half_square > 1e-24, half_square, np.inf))
        image = np.einsum("ijt,jt->it", rest, normal)
        image -= np.einsum("it,it->t", image, normal) / 2 * normal
        update = normal[:, None] * image
        rest -= update
        rest -= update.swapaxes(0, 1)
    return np.einsum("iit->it", matrices), beside
