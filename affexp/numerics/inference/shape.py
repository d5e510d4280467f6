"""Do the class means carry a rating, beyond some covariates? Tests on their Gram matrices."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from affexp.numerics.arrays import ROUNDING, batches
from affexp.numerics.geometry.means import FoldMeans
from affexp.numerics.inference.kernel_ridge import held_out_r
from affexp.numerics.inference.permutation import corrected_p, p_value

# A covariate's fitted direction counts as at least this share of signal, the rest being noise.
_LEAST_SIGNAL = 0.2


@dataclass(frozen=True, eq=False)
class Grams:
    """The class means' Gram matrices, layers x classes x classes, and the classes' sizes.

    `crossed` multiplies means of different folds, and `plain` those of all folds together.
    """

    crossed: np.ndarray
    plain: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, layers: Iterable[FoldMeans]) -> "Grams":
        parts = [(means.gram(), means.plain_gram(), means.counts.sum(axis=0)) for means in layers]
        crossed, plain, sizes = zip(*parts, strict=True)
        return cls(np.array(crossed), np.array(plain), sizes[0])

    def within(self, classes: np.ndarray) -> "Grams":
        block = np.s_[:, classes[:, None], classes]
        return Grams(self.crossed[block], self.plain[block], self.sizes[classes])


@dataclass(frozen=True, eq=False)
class Covariates:
    """What a target is tested beyond, each classes x columns.

    The fitted direction of each of the `axes` is taken out of the vectors too. Those of the
    `curves` are not: a curve that resembles the target would take the target's direction with it.
    """

    axes: np.ndarray
    curves: np.ndarray

    @property
    def columns(self) -> np.ndarray:
        return np.hstack([self.axes, self.curves])


@dataclass(frozen=True, eq=False)
class LayerTest:
    """A test's statistic and p-values in each layer. `p_corrected` is by the maximum statistic."""

    observed: np.ndarray
    p: np.ndarray
    p_corrected: np.ndarray

    def __and__(self, other: "LayerTest") -> "LayerTest":
        """The test that a layer passes only where it passes both."""
        return LayerTest(
            np.minimum(self.observed, other.observed),
            np.maximum(self.p, other.p),
            np.maximum(self.p_corrected, other.p_corrected),
        )


def adds_to(covariates: np.ndarray, target: np.ndarray) -> bool:
    """Whether `target[n]` is more than a linear function of `covariates[n, q]`."""
    left = _projector(np.ones(len(target)), covariates) @ target
    return bool(left @ left > ROUNDING * (target @ target))


def carried_test(
    grams: Grams, covariates: Covariates, target: np.ndarray, draws: int, seed: int
) -> LayerTest:
    """Test `target[n]` beyond the covariates, in each layer.

    The statistic is uᵀKu for the target's residual u, over its own standard error, and in standard
    deviations of the layer's null. The test runs with the classes weighted equally, and by the root
    of their sizes, which evens out their noise. The larger p-value counts.
    """
    equal, by_size = (
        _weighted_test(grams, weights, covariates, target, draws, seed)
        for weights in (np.ones(len(target)), np.sqrt(grams.sizes / grams.sizes.mean()))
    )
    return equal & by_size


def held_out_test(grams: np.ndarray, target: np.ndarray, draws: int, seed: int) -> LayerTest:
    """Test the leave-one-out r of `target[n]`, refitting and choosing the penalty in every draw."""

    def statistic(gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
        chunks = batches(targets.shape[1], len(targets), budget=2**15)
        return np.concatenate([held_out_r(gram, targets[:, chunk]) for chunk in chunks])

    return _test(statistic, grams, _projector(np.ones(len(target))), target, draws, seed)


def without_directions(
    grams: Grams, covariates: Covariates, weights: np.ndarray | None = None
) -> np.ndarray:
    """The crossed Gram matrices of the weighted means, less the axes' fitted directions.

    Classes that are spaced unevenly along one straight line then leave nothing. A fitted direction
    holds noise too, and projecting it out would leave part of the line, so the projection is scaled
    by the direction's share of signal.
    """
    weights = np.ones(len(grams.sizes)) if weights is None else weights
    centring = _projector(weights)
    centred = centring * weights
    columns = centred @ covariates.axes
    projector = _projector(weights, centred @ covariates.columns)
    left = []
    for crossed, plain in zip(grams.crossed, grams.plain, strict=True):
        gram = centred @ crossed @ centred.T
        sizes, axes = np.linalg.eigh(columns.T @ centred @ plain @ centred.T @ columns)
        real = sizes > ROUNDING * sizes.max(initial=0)
        units = columns @ axes[:, real] / np.sqrt(sizes[real])
        own = centring * _own_variance(gram, projector) @ centring
        # A strong target passes for own variance, of which an axis cannot hold more than it shows.
        shared = gram - own / np.linalg.eigvalsh(units.T @ own @ units).max(initial=1)
        signal, turn = np.linalg.eigh(units.T @ shared @ units)
        along = shared @ units @ turn / np.sqrt(signal.clip(_LEAST_SIGNAL))
        rest = gram - along @ along.T
        left.append(np.where(np.abs(rest) > ROUNDING * np.abs(gram).max(), rest, 0))
    return np.array(left)


def shared_part(gram: np.ndarray, projector: np.ndarray) -> np.ndarray:
    """The Gram matrix without the covariates, and without what each class has on its own.

    Where classes deviate independently, by any amounts, every entry has expectation 0. Left in, a
    class that merely stands apart would count for every target that is extreme on it.
    """
    shared = projector @ (gram - np.diag(_own_variance(gram, projector))) @ projector
    return np.where(np.abs(shared) > ROUNDING * np.abs(gram).max(), shared, 0)


def _own_variance(gram: np.ndarray, projector: np.ndarray) -> np.ndarray:
    residual = np.diagonal(projector @ gram @ projector)
    return np.linalg.lstsq(projector**2, residual, rcond=ROUNDING)[0]


def _weighted_test(
    grams: Grams,
    weights: np.ndarray,
    covariates: Covariates,
    target: np.ndarray,
    draws: int,
    seed: int,
) -> LayerTest:
    projector = _projector(weights, weights[:, None] * covariates.columns)
    left, target = without_directions(grams, covariates, weights), projector @ (weights * target)

    def statistic(gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
        values = _studentised(shared_part(gram, projector), targets)
        return (values - values.mean()) / (values.std() or 1)

    test = _test(statistic, left, projector, target, draws, seed)
    # A target can stand out from directions that hold less than nothing, and hold nothing itself.
    absent = left @ target @ target <= 0
    return LayerTest(test.observed, *(np.where(absent, 1, p) for p in (test.p, test.p_corrected)))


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
    """Test a statistic against two nulls that all layers share; the larger p-value counts.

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


def _projector(*columns: np.ndarray) -> np.ndarray:
    """The projection onto the orthogonal complement of these columns."""
    design = np.column_stack(columns)
    return np.eye(len(design)) - design @ np.linalg.pinv(design, rtol=ROUNDING)
