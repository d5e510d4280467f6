"""Ridge fits whose penalty is chosen on whole folds that the result is not scored on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import nnls

from affexp.numerics.arrays import Matrix, batches
from affexp.numerics.ridge.design import Design
from affexp.numerics.ridge.path import PENALTIES, ridge_path


@dataclass(frozen=True, eq=False)
class NestedFit:
    """The fits that leave each fold out. Predictions are departures from the training mean.

    `predictions` is targets x folds x items. Entry [t, f, i] has never seen fold f, nor item i's
    fold: it is held out where those are the same, and is for choices inside the training folds
    elsewhere. It is NaN where the target is missing. `weights`, targets x folds x width, and
    `offsets` are for raw vectors. `offsets`, `means` and `penalties` are targets x folds.
    """

    predictions: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    means: np.ndarray
    penalties: np.ndarray


@dataclass(frozen=True, eq=False)
class FrozenFit:
    """The fit to all items: `x @ weights.T + intercepts` predicts the targets.

    `errors` is each target's cross-validated squared error, as a share of its variance.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    errors: np.ndarray

    def predict(self, x: Matrix) -> np.ndarray:
        """Items x targets."""
        return x @ self.weights.T.astype(np.float32) + self.intercepts


def nested_fit(x: Matrix, targets: np.ndarray, folds: np.ndarray) -> NestedFit:
    """Predict `targets[items, T]` fold by fold. The other folds choose each fold's penalties.

    A target is NaN where it is missing, and must have values in all of at least three folds.
    """
    count = int(folds.max()) + 1
    pairs = list(combinations(range(count), 2))
    left_out = [*((fold,) for fold in range(count)), *pairs]
    shape = targets.shape[1], count
    fit = NestedFit(
        np.full((*shape, len(folds)), np.nan, np.float32),
        np.empty((*shape, x.shape[1]), np.float32),
        *np.empty((3, *shape)),
    )
    for columns, items in _batches(targets, folds, len(left_out) * x.shape[1]):
        path = _Path(x, targets[np.ix_(items, columns)], items, folds[items], left_out)
        for fold in range(count):
            inner = {
                other: count + pairs.index((min(fold, other), max(fold, other)))
                for other in range(count)
                if other != fold
            }
            best, _, predictions = path.validate(inner)
            predictions[fold] = path.departures(fold, fold, best)
            for other, found in predictions.items():
                fit.predictions[columns[:, None], fold, items[path.design.rows[other]]] = found
            fit.weights[columns, fold], fit.offsets[columns, fold] = path.raw(fold, best)
            fit.means[columns, fold] = path.means[fold]
            fit.penalties[columns, fold] = PENALTIES[best] * path.design.squared_length[fold]
    return fit


def frozen_fit(x: Matrix, targets: np.ndarray, folds: np.ndarray) -> FrozenFit:
    """Fit all items, with the penalties that cross-validate best. Targets as for `nested_fit`."""
    count = int(folds.max()) + 1
    left_out = [*((fold,) for fold in range(count)), ()]
    fit = FrozenFit(np.empty((targets.shape[1], x.shape[1])), *np.empty((2, targets.shape[1])))
    for columns, items in _batches(targets, folds, len(left_out) * x.shape[1]):
        path = _Path(x, targets[np.ix_(items, columns)], items, folds[items], left_out)
        best, fit.errors[columns], _ = path.validate({fold: fold for fold in range(count)})
        fit.weights[columns], offsets = path.raw(count, best)
        fit.intercepts[columns] = offsets + path.means[count]
    return fit


def blend(predictions: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, int]:
    """Non-negative weights with which `predictions[fits, items]` predict best, and the best fit.

    Both are departures from a mean. Where no fit helps, the best one gets all the weight.
    """
    best = int(((predictions - target) ** 2).sum(axis=1).argmin())
    basis, triangle = np.linalg.qr(predictions.T.astype(float))
    weights = nnls(triangle, basis.T @ target, maxiter=100 * len(predictions))[0]
    return (weights if weights.any() else np.eye(len(predictions))[best]), best


def _batches(
    targets: np.ndarray, folds: np.ndarray, weights: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some targets that the same items have, with those items in the order of their folds.

    Each target has this many `weights` for each penalty.
    """
    order, alike = np.argsort(folds, kind="stable"), dict[bytes, list[int]]()
    known = ~np.isnan(targets[order].T)
    for column, mask in enumerate(known):
        alike.setdefault(mask.tobytes(), []).append(column)
    for columns in alike.values():
        for some in batches(len(columns), weights, budget=2**20):
            yield np.array(columns[some]), order[known[columns[0]]]


class _Path:
    """The weights of every penalty and training set. `best` holds a penalty for each target."""

    def __init__(
        self,
        x: Matrix,
        y: np.ndarray,
        items: np.ndarray,
        folds: np.ndarray,
        left_out: Sequence[Sequence[int]],
    ) -> None:
        self.design = Design(x, items, folds, left_out)
        self.means, self._unit = self.design.target_means(y), y.std(axis=0)[:, None]
        self._y, self._targets = y, np.arange(y.shape[1])
        self._weights = ridge_path(self.design, (y - y.mean(axis=0)) / self._unit.T)

    def validate(
        self, sets: dict[int, int]
    ) -> tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]]:
        """The best penalties, their errors and predictions, where `sets[fold]` predicts `fold`."""
        errors, predictions = np.zeros((len(PENALTIES), len(self._targets))), {}
        for fold, which in sets.items():
            found = self.design.departures(self._weights[:, which], which, fold)
            wanted = (self._y[self.design.rows[fold]] - self.means[which]).T / self._unit
            errors += ((found - wanted.astype(np.float32)) ** 2).sum(axis=2)
            predictions[fold] = found
        best, items = errors.argmin(axis=0), sum(one.shape[2] for one in predictions.values())
        chosen = {fold: one[best, self._targets] * self._unit for fold, one in predictions.items()}
        return best, errors.min(axis=0) / items, chosen

    def departures(self, which: int, fold: int, best: np.ndarray) -> np.ndarray:
        return self.design.departures(self._chosen(which, best), which, fold) * self._unit

    def raw(self, which: int, best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.design.raw(self._chosen(which, best) * self._unit, which)

    def _chosen(self, which: int, best: np.ndarray) -> np.ndarray:
        return self._weights[best, which, self._targets]
