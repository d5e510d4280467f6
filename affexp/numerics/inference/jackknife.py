"""Intervals from leaving out one group at a time.

With few or unequal groups the percentile bootstrap is too narrow. The jackknife's variance errs on
the wide side there, and Student's t allows for its noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from affexp.numerics.arrays import ROUNDING
from affexp.numerics.calibration.detection import auc, wins
from affexp.numerics.inference.bootstrap import effective_groups

_ALMOST_1 = 1 - ROUNDING


@dataclass(frozen=True, eq=False)
class Score:
    """A metric of all items, and its values without each group. A difference of two is paired."""

    value: float
    left_out: np.ndarray

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.value - other.value, self.left_out - other.left_out)

    @classmethod
    def mean(cls, scores: list["Score"]) -> "Score":
        values, left_out = [s.value for s in scores], [s.left_out for s in scores]
        return cls(float(np.mean(values)), np.mean(left_out, axis=0))


@dataclass(frozen=True)
class Estimate:
    """A metric with its interval. `p` is under alpha just where the interval lies above chance."""

    value: float
    low: float
    high: float
    p: float

    def metrics(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def __format__(self, style: str) -> str:
        return f"{self.value:{style}} [{self.low:{style}}, {self.high:{style}}]"


class Groups:
    """Each item's group, for scores with intervals at level 1 - `alpha`.

    `inflation` multiplies every variance, for scores whose items helped to fit each other. With
    `tails`, a variance that rests on a few groups, as under a rare label or a skewed rating, gets
    fewer degrees of freedom.
    """

    def __init__(
        self, groups: np.ndarray, alpha: float, inflation: float = 1, tails: bool = False
    ) -> None:
        _, self.numbers, self.sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self.freedom = effective_groups(groups) - 1
        self._widening, self._alpha, self._tails = inflation**0.5, alpha, tails
        # How many of the jackknife's standard errors an interval reaches.
        self.reach = float(stdtrit(self.freedom, 1 - alpha / 2)) * self._widening

    def estimate(self, score: Score) -> Estimate:
        """The interval of a score whose chance level is 0."""
        error, freedom = self._error(score)
        reach = error * stdtrit(freedom, 1 - self._alpha / 2)
        p = 2 * stdtr(freedom, -score.value / error)
        return Estimate(score.value, score.value - reach, score.value + reach, min(p, 1.0))

    def estimate_auc(self, score: Score, rarest: int) -> Estimate:
        """Wilson's interval of an AUC whose rarer kind of item lies in so many groups."""
        error, freedom = self._error(score)
        spread = score.value * (1 - score.value)
        trials = spread / error**2 if spread > 0 else rarest
        low, high = wilson(score.value, stdtrit(freedom, 1 - self._alpha / 2) ** 2 / trials)
        p = 2 * stdtr(freedom, (1 - 2 * score.value) * trials**0.5)
        return Estimate(score.value, low, high, min(p, 1.0))

    def estimate_r(self, score: Score) -> Estimate:
        """The interval of a correlation, through Fisher's z: near 1, r varies less than below."""
        value, left_out = (
            np.arctanh(np.clip(r, -_ALMOST_1, _ALMOST_1)) for r in (score.value, score.left_out)
        )
        z = self.estimate(Score(float(value), left_out))
        return Estimate(score.value, float(np.tanh(z.low)), float(np.tanh(z.high)), z.p)

    def correlation(
        self, first: np.ndarray, second: np.ndarray, beyond: np.ndarray | None = None
    ) -> Score:
        """Pearson's r, or the partial r beyond `beyond[items, q]`. It is 0 for what is constant."""
        pair = np.column_stack([first, second]).astype(float)
        pair -= pair.mean(axis=0)
        # What rounding leaves of a variable that others explain whole is no variance.
        floor = ROUNDING * (pair**2).sum(axis=0)
        if beyond is not None:
            centred = beyond - beyond.mean(axis=0, dtype=float)
            pair -= centred @ np.linalg.lstsq(centred, pair)[0]
        x, y = pair.T
        each = np.array([np.bincount(self.numbers, term) for term in (x, y, x * x, y * y, x * y)])
        sums = each.sum(axis=1, keepdims=True) - np.pad(each, ((0, 0), (1, 0)))
        count = (len(x) - np.append(0, self.sizes)).clip(1)
        spreads = sums[2:4] - sums[:2] ** 2 / count
        spreads = np.where(spreads > floor[:, None], spreads, np.inf)
        r = (sums[4] - sums[0] * sums[1] / count) / np.sqrt(spreads.prod(axis=0))
        return Score(float(r[0]), r[1:])

    def pairs_left(self, positive: np.ndarray) -> np.ndarray:
        """Without each group, the number of pairs of a positive and a negative item."""
        right, wrong = (np.bincount(self.numbers, kind) for kind in (positive, ~positive))
        return (right.sum() - right) * (wrong.sum() - wrong)

    def auc(self, scores: np.ndarray, positive: np.ndarray) -> Score:
        """The AUC. Both kinds of item must remain, whichever group is left out."""
        group, won = self.numbers, wins(scores, positive)
        # A pair inside a group is taken off twice, so added back. Sorted by group first, a positive
        # item also beats every negative one of the earlier groups.
        by_group = group * len(scores) + np.unique(scores, return_inverse=True)[1]
        wrong = np.bincount(group, ~positive)
        inside = (wins(by_group, positive) - (wrong.cumsum() - wrong)[group]) * positive
        left = won[positive].sum() - np.bincount(group, won - inside)
        return Score(auc(scores, positive), left / self.pairs_left(positive))

    def _error(self, score: Score) -> tuple[float, float]:
        """The standard error and its degrees of freedom: with `tails`, Satterthwaite's."""
        squares, freedom = deviations(score.left_out) ** 2, self.freedom
        variance = max(float(squares.sum()), ROUNDING**2)
        if self._tails:
            unevenness = float(squares @ squares) / variance**2 - 1 / len(squares)
            freedom = min(freedom, 2 / max(unevenness, ROUNDING))
        return variance**0.5 * self._widening, freedom


def wilson(value: float, pull: float) -> tuple[float, float]:
    """The interval of a share, which is skewed near 0 and 1. `pull` is t² over its trials."""
    reach = np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = (value + pull / 2 + np.array([-reach, reach])) / (1 + pull)
    return max(min(low, value), 0), min(max(high, value), 1)


def deviations(left_out: np.ndarray) -> np.ndarray:
    """The rows whose summed squares are the jackknife's variance."""
    return (left_out - left_out.mean(axis=0)) * np.sqrt(1 - 1 / len(left_out))
