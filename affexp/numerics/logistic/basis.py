"""Coordinates in which float32 and a diagonal preconditioner serve a logistic regression."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

_ITEMS_PER_AXIS = 8


@dataclass(frozen=True, eq=False)
class Basis:
    """Scaling, then the rotation I - left @ right, all in float64.

    The rotation makes the leading principal axes the first coordinates. It keeps every length, so
    a poor choice of axes slows an L2-penalised fit but cannot change its optimum.
    """

    scale: np.ndarray
    left: Tensor
    right: Tensor

    @classmethod
    def of(cls, x: np.ndarray, items: np.ndarray, scale: np.ndarray, count: int) -> "Basis":
        """The basis with up to `count` axes, estimated from some of these items."""
        draw = np.random.default_rng(0)
        sample = x[draw.permutation(items)[: _ITEMS_PER_AXIS * count]] / scale
        centred = torch.from_numpy(sample - sample.mean(axis=0))
        # A randomised SVD, by hand because torch's draws from the global generator.
        mixing = draw.standard_normal((min(count, *sample.shape), len(sample)))
        span = torch.linalg.qr((torch.from_numpy(mixing) @ centred).T).Q
        span = torch.linalg.qr(centred @ span).Q
        axes = torch.linalg.svd(centred.T @ span, full_matrices=False).U
        # Their Householder reflections as two thin matrices, which beats torch.ormqr twice over.
        left = torch.geqrf(axes)[0].tril(-1) + torch.eye(*axes.shape, dtype=axes.dtype)
        products = (left.T @ left).triu()
        products.diagonal().div_(2)
        return cls(scale, left, torch.linalg.solve_triangular(products, left.T, upper=True))

    def coordinates(self, vectors: np.ndarray) -> Tensor:
        scaled = torch.from_numpy(vectors / self.scale)
        return scaled.addmm_(scaled @ self.left, self.right, alpha=-1)

    def plain_weights(self, weights: Tensor) -> np.ndarray:
        """The weights that do to plain vectors what these do to their coordinates."""
        return (weights - weights @ self.right.T @ self.left.T).numpy() / self.scale
