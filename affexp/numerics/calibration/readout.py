"""The readout: ridge regression with an intercept, fitted on several unions of the same blocks."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve, qr
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from affexp.numerics.arrays import Matrix
from affexp.numerics.parallel import side_by_side

# The penalty, in mean squared lengths of the centred rows.
SHRINKAGE = 4.0
TOLERANCE = 0.02
_SOLVER_COPIES = 10


def fit_readouts(
    x: Matrix, targets: np.ndarray, blocks: np.ndarray, unions: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """For each union of blocks, the ridge weights of its items, width x targets.

    `x` is items x width in float32, and if dense, nearly centred. `blocks` numbers each item's
    block; an item whose block is in no union is not used.
    """
    if isinstance(x, csr_array):
        members = [np.isin(blocks, union) for union in unions]
        size = 2 * x.data.nbytes + _SOLVER_COPIES * x.shape[1] * targets[0].nbytes
        return list(side_by_side(lambda own: _solve_sparse(x[own], targets[own]), members, size))
    if len(x) < x.shape[1]:
        # The weights lie in the span of the rows.
        basis, coordinates = qr(x.T, mode="economic")
        return [basis @ weights for weights in fit_readouts(coordinates.T, targets, blocks, unions)]
    return list(_solve_dense(x, targets, blocks, unions))


def _penalty(squares: np.ndarray, items: int) -> float:
    """The penalty, from each centred column's sum of `squares`. Constant rows need one too."""
    return max(SHRINKAGE * float(squares.sum()) / items, 1e-3)


def _solve_dense(
    x: np.ndarray, targets: np.ndarray, blocks: np.ndarray, unions: Sequence[Sequence[int]]
) -> Iterator[np.ndarray]:
    """Each union's weights. A block's scatter is computed once, as that takes most of the time."""
    scatters = {}
    for block in set().union(*unions):
        rows = x[blocks == block]
        scatters[block] = rows.T @ rows
    for union in unions:
        member = np.isin(blocks, union)
        items, sums = int(member.sum()), member.astype(x.dtype) @ x
        scatter = np.outer(sums, -sums / items)
        for block in union:
            scatter += scatters[block]
        scatter[np.diag_indices(len(sums))] += _penalty(scatter.diagonal(), items)
        centred = (targets - targets[member].mean(axis=0)) * member[:, None]
        yield cho_solve(cho_factor(scatter.T, overwrite_a=True, check_finite=False), x.T @ centred)


def _solve_sparse(x: csr_array, targets: np.ndarray) -> np.ndarray:
    """Conjugate gradients for all targets at once; scikit-learn's take them one by one."""
    (items, width), transposed = x.shape, x.T
    sums = np.bincount(x.indices, x.data, width)
    squares = np.bincount(x.indices, x.data**2, width) - sums**2 / items
    penalty, shape = _penalty(squares, items), (width, targets.shape[1])
    # Columns are scaled halfway to one length: fully scaled, rare words would set the pace.
    scale = np.repeat((squares + penalty).astype(x.dtype) ** -0.5, shape[1])
    mean = np.full(items, 1 / items, x.dtype)

    def product(weights: np.ndarray) -> np.ndarray:
        fitted = x @ weights.reshape(shape)
        return (transposed @ (fitted - mean @ fitted)).ravel() + penalty * weights

    system, preconditioner = (
        LinearOperator((len(scale),) * 2, apply, dtype=x.dtype)
        for apply in (product, scale.__mul__)
    )
    wanted = (transposed @ (targets - mean @ targets)).ravel()
    return cg(system, wanted, rtol=TOLERANCE, M=preconditioner)[0].reshape(shape)
