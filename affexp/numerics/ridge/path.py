"""Ridge weights for all penalties from one run of conjugate gradients.

Adding a penalty shifts XᵀX by a multiple of the identity, which leaves its Krylov space as it is.
So one product in each step serves every penalty (Jegerlehner 1996, arXiv:hep-lat/9612014).
"""

import numpy as np

from affexp.errors import Undefined
from affexp.numerics.ridge.design import Design

# In mean squared lengths of the rows, which for standardised vectors is their width.
PENALTIES = np.logspace(-1, 4, 11)
# Of the residual of the normal equations, relative to XᵀY.
TOLERANCE = 1e-4
_MOST_STEPS = 3000


def ridge_path(design: Design, y: np.ndarray) -> np.ndarray:
    """The weights for `y[items, targets]`: PENALTIES x training sets x targets x width."""
    penalties = PENALTIES[:, None, None] * design.squared_length[:, None]
    shifts, least = penalties - penalties[0], _factor(penalties[0])
    residual = design.covariances(y)
    weights = np.zeros((len(PENALTIES), *residual.shape), np.float32)
    directions = weights + residual
    size = _dot(residual, residual)
    enough = TOLERANCE**2 * size
    # Each penalty's residual is `shrunk` times that of the least penalty.
    shrunk, ratio = np.ones((2, *weights.shape[:3]))
    last_step, carried = np.ones_like(size), np.zeros_like(size)
    for _ in range(_MOST_STEPS):
        # Larger penalties converge sooner, so the open ones are always the first few.
        if not (count := int((shrunk**2 * size > enough).any(axis=(1, 2)).sum())):
            return weights
        live = size > enough
        product = design.product(directions[0]) + least * directions[0]
        step = np.divide(size, _dot(directions[0], product), out=np.ones_like(size), where=live)
        ratio = 1 / (1 + shifts * step + step / last_step * carried * (1 - ratio))
        shrunk *= ratio
        weights[:count] += _factor(live * step * ratio[:count]) * directions[:count]
        residual -= _factor(live * step) * product
        size, last_size, last_step = _dot(residual, residual), size, step
        carried = np.divide(size, last_size, out=np.zeros_like(size), where=live)
        directions[:count] *= _factor(carried * ratio[:count] ** 2)
        directions[:count] += _factor(shrunk[:count]) * residual
    raise Undefined("the ridge regression did not converge. Check the vectors for extreme values.")


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("stw,stw->st", first, second).astype(float)


def _factor(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)[..., None]
