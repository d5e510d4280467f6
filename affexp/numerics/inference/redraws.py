"""Held-out accuracies under other weights of the items, and what repeated draws say of a metric."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special


@dataclass(frozen=True, eq=False)
class PairErrors:
    """Which items each pair's probe was tested on and which it missed, both over the pair's size.

    `tested` is pairs x items, and `missed` (layers x pairs) x items. `accuracy` and `dependence`
    are layers x pairs.
    """

    tested: sparse.csr_array
    missed: sparse.csr_array
    accuracy: np.ndarray
    dependence: np.ndarray

    def reweighted(self, weights: np.ndarray) -> np.ndarray:
        """The accuracies to first order in `weights[draws, items]`, draws x layers x pairs.

        Unlike the ratio, that is defined where a draw holds no item of a small pair.
        """
        columns = np.ascontiguousarray(weights.T)
        missed = (self.missed @ columns).T.reshape(len(weights), *self.accuracy.shape)
        expected = (1 - self.accuracy) * (self.tested @ columns).T[:, None]
        return (self.accuracy + self.dependence * (expected - missed)).clip(0, 1)


def pair_errors(
    items: Sequence[np.ndarray],
    item_count: int,
    log_odds: Iterable[Sequence[np.ndarray]],
    cross_validated: bool,
) -> PairErrors:
    """The probes' errors on each pair's test `items`, from their `log_odds` in each layer.

    The odds are of the second class, and a pair's first half is its first class. An item on the
    hyperplane counts one half.
    """
    sizes = np.array([len(some) for some in items])
    rows, columns = np.repeat(np.arange(len(items)), sizes), np.concatenate(items)
    side = np.repeat(np.tile([-1, 1], len(items)), np.repeat(sizes // 2, 2))

    def matrix(values: np.ndarray) -> sparse.csr_array:
        some = np.flatnonzero(values)
        shares = values[some] / sizes[rows[some]]
        return sparse.csr_array((shares, (rows[some], columns[some])), (len(items), item_count))

    missed = sparse.vstack(
        [matrix((1 - side * np.sign(np.concatenate(layer))) / 2) for layer in log_odds], "csr"
    )
    accuracy = 1 - missed.sum(axis=1).reshape(-1, len(items))
    dependence = fold_dependence(accuracy) if cross_validated else np.ones_like(accuracy)
    return PairErrors(matrix(np.ones(len(rows))), missed, accuracy, dependence)


def fold_dependence(accuracy: np.ndarray) -> np.ndarray:
    """The factor on a cross-validated accuracy's standard error: 1.28 at chance, 1 at the ends.

    An item also trains the probes that test the other folds. For Gaussian margins that adds at most
    φ(Φ⁻¹(a))² / n to the binomial variance a(1 − a) / n.
    """
    accuracy = accuracy.clip(1e-9, 1 - 1e-9)
    added = np.exp(-(special.ndtri(accuracy) ** 2)) / (2 * np.pi)
    return np.sqrt(1 + added / (accuracy * (1 - accuracy)))


@dataclass(frozen=True, eq=False)
class Bootstrapped:
    """A metric and its bootstrap `draws`. It was picked as the largest of `candidates` metrics.

    One that `jumps` is no smooth function of the data, as a map is not where two axes nearly tie.
    """

    value: float
    draws: np.ndarray
    candidates: int = 1
    jumps: bool = False

    def __sub__(self, other: "Bootstrapped") -> "Bootstrapped":
        """The paired difference. Both must have the same draws, and `other` one candidate."""
        return replace(self, value=self.value - other.value, draws=self.draws - other.draws)

    def interval(self, alpha: float, groups: float) -> tuple[float, float]:
        """Student's interval from the draws' spread, with in effect so many independent `groups`.

        Noise biases a ratio or a fit, and the draws repeat that bias, so their percentiles would
        double it. The interval instead stretches to cover the value with the bias taken off.
        Picking the largest can only flatter it, so the lower end pays Bonferroni's price. Where
        it jumps, the truth may lie where few draws go, so the interval reaches those too.
        """
        error = np.nanstd(self.draws, ddof=1) * np.sqrt(groups / (groups - 1))
        below, above = -special.stdtrit(groups - 1, [alpha / 2 / self.candidates, alpha / 2])
        low, high = sorted((self.value, 2 * self.value - np.nanmean(self.draws)))
        ends = [low - below * error, high + above * error]
        if self.jumps:
            ends += list(np.nanquantile(self.draws, [alpha / 10, 1 - alpha / 10]))
        return float(min(ends)), float(max(ends))


def split_half_reliability(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Spearman–Brown of the mean correlation of two halves, each splits x ... x values.

    A negative correlation gives 0. NaN where a half is constant in every split.
    """
    first, second = (half - half.mean(axis=-1, keepdims=True) for half in (first, second))
    norms = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    varies = (np.ptp(first, axis=-1) > 0) & (np.ptp(second, axis=-1) > 0)
    r = ((first * second).sum(axis=-1) / np.where(varies, norms, np.inf)).mean(axis=0).clip(0, 1)
    return np.where(varies.any(axis=0), 2 * r / (1 + r), np.nan)
