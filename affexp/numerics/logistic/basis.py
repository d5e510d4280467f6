"""Coordinates in which float32 and a diagonal preconditioner serve a logistic regression."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor

_FEWEST_AXES, _MOST_AXES = 128, 1024
_ITEMS_PER_AXIS = 8
# In a float32 rotation, the rounding of larger values would swamp the small coordinates.
_LARGEST_SINGLE = 100


@dataclass(frozen=True, eq=False)
class Basis:
    """Scaling, then the rotation I - the product of the `factors`.

    The rotation makes principal axes the first coordinates. It keeps every length, so a poor
    choice of axes slows an L2-penalised fit but cannot change its optimum. `factors` holds them in
    float64 and in float32.
    """

    scale: np.ndarray
    factors: dict[torch.dtype, tuple[Tensor, ...]]

    @classmethod
    def of(cls, x: np.ndarray, items: np.ndarray, scale: np.ndarray, fitted: int) -> "Basis":
        """The basis for fits of about `fitted` rows each, estimated from some of these items."""
        draw, width = np.random.default_rng(0), x.shape[1]
        # The more rows a fit has, the more directions there are in which they outweigh the penalty.
        count = int(np.clip(fitted // 6, _FEWEST_AXES, _MOST_AXES))
        if whole := width <= min(len(items) // 2, max(_MOST_AXES, 2 * count)):
            count = width
        sample = x[draw.permutation(items)[: _ITEMS_PER_AXIS * count]] / scale
        centred = torch.from_numpy(sample - sample.mean(axis=0))
        centred = centred.float() if _is_small(centred) else centred
        factors = _all_axes(centred) if whole else _leading_axes(centred, count, draw)
        singles = tuple(factor.float() for factor in factors)
        return cls(scale, {torch.float64: factors, torch.float32: singles})

    def coordinates(self, vectors: np.ndarray) -> Tensor:
        """The vectors' coordinates, in float64."""
        return _rotate(torch.from_numpy(vectors / self.scale), self.factors[torch.float64])

    def about(self, origin: np.ndarray, vectors: np.ndarray) -> Tensor:
        """The vectors' coordinates about an origin, to the precision of float32."""
        scaled = torch.from_numpy(vectors - origin).div_(torch.from_numpy(self.scale).float())
        if not _is_small(scaled):
            scaled = torch.from_numpy((vectors - origin.astype(float)) / self.scale)
        return _rotate(scaled, self.factors[scaled.dtype])

    def plain_weights(self, weights: Tensor) -> np.ndarray:
        """The float64 weights that do to plain vectors what these do to their coordinates."""
        back = tuple(factor.T for factor in reversed(self.factors[torch.float64]))
        return _rotate(weights, back).numpy() / self.scale


def _is_small(values: Tensor) -> bool:
    least, most = values.aminmax()
    return bool(least >= -_LARGEST_SINGLE and most <= _LARGEST_SINGLE)


def _rotate(rows: Tensor, factors: tuple[Tensor, ...]) -> Tensor:
    *first, last = factors
    flat = rows.flatten(0, -2)
    return torch.addmm(flat, reduce(torch.matmul, first, flat), last, alpha=-1).view_as(rows)


def _all_axes(centred: Tensor) -> tuple[Tensor]:
    axes = torch.linalg.eigh((centred.T @ centred).double()).eigenvectors
    return (torch.eye(len(axes), dtype=axes.dtype) - axes,)


def _leading_axes(centred: Tensor, count: int, draw: np.random.Generator) -> tuple[Tensor, Tensor]:
    # A randomised SVD, by hand because torch's draws from the global generator.
    mixing = torch.from_numpy(draw.standard_normal((min(count, *centred.shape), len(centred))))
    span = torch.linalg.qr(centred @ (mixing.to(centred.dtype) @ centred).T).Q
    axes = torch.linalg.svd(centred.T @ span, full_matrices=False).U.double()
    # Their Householder reflections as two thin matrices, which beats torch.ormqr twice over.
    left = torch.geqrf(axes)[0].tril(-1) + torch.eye(*axes.shape, dtype=axes.dtype)
    products = (left.T @ left).triu()
    products.diagonal().div_(2)
    return left, torch.linalg.solve_triangular(products, left.T, upper=True)
