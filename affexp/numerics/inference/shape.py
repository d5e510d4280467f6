"""Do the class means carry a rating, beyond some covariates? Tests on their Gram matrices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from affexp.numerics.inference.permutation import ROUNDING, batches, corrected_p, p_value
from affexp.numerics.inference.ridge import held_out_r


@dataclass(frozen=True, eq=False)
class LayerTest:
    """One value for each layer. `p_corrected` is by the maximum statistic."""

    observed: np.ndarray
    p: np.ndarray
    p_corrected: np.ndarray


def adds_to(covariates: np.ndarray, target: np.ndarray) -> bool:
    """Whether `target[n]` is more than a linear function of `covariates[n, q]`."""
    left = _projector(covariates) @ target
    return bool(left @ left > ROUNDING * (target @ target))


def carried_test(
    grams: np.ndarray, covariates: np.ndarray, target: np.ndarray, draws: int, seed: int
) -> LayerTest:
    """Test `target[n]` beyond `covariates[n, q]` and a constant, in each of `grams[L, n, n]`.

    The statistic is uᵀKu for the target's residual u, over its own standard error, and in standard
    deviations of the layer's null.
    """
    projector = _projector(covariates)

    def statistic(gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
        values = _studentised(shared_part(gram, projector), targets)
        return (values - values.mean()) / (values.std() or 1)

    return _test(statistic, grams, projector, target, draws, seed)


def held_out_test(grams: np.ndarray, target: np.ndarray, draws: int, seed: int) -> LayerTest:
    """Test the leave-one-out r of `target[n]`, refitting and choosing the penalty in every draw."""

    def statistic(gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
        chunks = batches(targets.shape[1], len(targets), budget=2**15)
        return np.concatenate([held_out_r(gram, targets[:, chunk]) for chunk in chunks])

    return _test(statistic, grams, _projector(np.empty((len(target), 0))), target, draws, seed)


def shared_part(gram: np.ndarray, projector: np.ndarray) -> np.ndarray:
    """The Gram matrix without the covariates, and without what each class has on its own.

    Where classes deviate independently, by any amounts, every entry has expectation 0. Left in, a
    class that merely stands apart would count for every target that is extreme on it.
    """
    residual = projector @ gram @ projector
    own = np.linalg.lstsq(projector**2, np.diagonal(residual), rcond=ROUNDING)[0]
    shared = residual - projector * own @ projector
    return np.where(np.abs(shared) > ROUNDING * np.abs(gram).max(), shared, 0)


def _studentised(shared: np.ndarray, targets: np.ndarray) -> np.ndarray:
    squares = targets**2
    variance = np.einsum("nt,nt->t", shared**2 @ squares, squares)
    return np.einsum("nt,nt->t", shared @ targets, targets) / np.sqrt(
        np.where(variance > 0, variance, np.inf)
    )


def _test(
    statistic: Callable[[np.ndarray, np.ndarray], np.ndarray],
    grams: np.ndarray,
    projector: np.ndarray,
    target: np.ndarray,
    draws: int,
    seed: int,
) -> LayerTest:
    """Against two nulls that all layers share; the larger p-value counts.

    Random directions are exact where all classes deviate alike. Random signs keep each class's
    weight in the target, which matters where they do not.
    """
    # Classes take their draws in an order that their values decide, not their names.
    rank = np.lexsort((np.einsum("lii->i", grams), target)).argsort()
    directions = np.random.default_rng(seed).normal(size=(len(target), draws))[rank]
    residual = (projector @ target)[:, None]
    targets = projector @ np.hstack([residual, directions, np.sign(directions) * residual])
    # Signs can turn a target with few distinct values into a covariate.
    targets[:, np.linalg.norm(targets, axis=0) < ROUNDING * np.linalg.norm(residual)] = 0
    values = np.array([statistic(gram, targets) for gram in grams])
    observed, nulls = values[:, 0], np.split(values[:, 1:], 2, axis=1)
    return LayerTest(
        observed,
        np.maximum(*(p_value(observed, null) for null in nulls)),
        np.maximum(*(corrected_p(observed, null) for null in nulls)),
    )


def _projector(covariates: np.ndarray) -> np.ndarray:
    """Onto what a constant and the covariates leave."""
    design = np.column_stack([np.ones(len(covariates)), covariates])
    return np.eye(len(design)) - design @ np.linalg.pinv(design, rtol=ROUNDING)
