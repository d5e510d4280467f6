"""Intervals from leaving out one group at a time.

With few or unequal groups the percentile bootstrap is too narrow. The jackknife's variance errs on
the wide side there, and Student's t allows for its noise.
"""

from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from affexp.numerics.calibration.detection import bin_of, wins

# An item of one fold helps to fit the scores of the others, which at worst doubles a variance. This
# much restores the coverage in benchmarks/battery. The ECE's bound has that slack already.
CROSS_FIT_VARIANCE = 1.5
_ECE_DRAWS = 2000


class Jackknife:
    """The intervals, at level 1 - `alpha`, of metrics of cross-fitted scores.

    `correct` and `groups` have an entry for each item. Check `possible` first.
    """

    def __init__(self, correct: np.ndarray, groups: np.ndarray, alpha: float) -> None:
        self._correct, self._alpha = correct, alpha
        _, self._group, self._sizes = np.unique(groups, return_inverse=True, return_counts=True)
        self._rest = len(correct) - self._sizes

    @property
    def possible(self) -> bool:
        """Whether right and wrong answers remain, whichever group is left out."""
        return bool(self._pairs_left.all())

    def auc(self, scores: np.ndarray, value: float) -> tuple[float, float]:
        """The interval around `value`, the AUC of these scores."""
        return self._of_share(value, self._aucs(scores))

    def gain(self, scores: np.ndarray, rival: np.ndarray, value: float) -> tuple[float, float]:
        """The paired interval around `value`, the AUC of the scores less that of the rival."""
        reach = self._t * np.linalg.norm(_deviations(self._aucs(scores) - self._aucs(rival)))
        return max(value - reach, -1), min(value + reach, 1)

    def brier(self, probability: np.ndarray, value: float) -> tuple[float, float]:
        """The interval around `value`, the Brier score of these probabilities."""
        sums = np.bincount(self._group, (probability - self._correct) ** 2)
        return self._of_share(value, (sums.sum() - sums) / self._rest)

    def ece(
        self, probability: np.ndarray, bins: int, value: float, seed: int
    ) -> tuple[float, float]:
        """`value` plus and minus the summed error of the bins' gaps, which bounds the ECE's error.

        The ECE's own variance would not do, as noise adds to an absolute value.
        """
        place = bin_of(probability, bins)
        sums = np.zeros((len(self._sizes), place.max() + 1))
        np.add.at(sums, (self._group, place), self._correct - probability)
        root = np.linalg.qr(_deviations((sums.sum(axis=0) - sums) / self._rest[:, None]), mode="r")
        draw = np.random.default_rng(seed)
        errors = np.abs(draw.standard_normal((_ECE_DRAWS, len(root))) @ root).sum(axis=1)
        errors /= np.sqrt(draw.chisquare(self._freedom, _ECE_DRAWS) / self._freedom)
        reach = float(np.quantile(errors, 1 - self._alpha))
        return max(value - reach, 0), min(value + reach, 1)

    @cached_property
    def _freedom(self) -> float:
        """One less than Kish's effective number of groups."""
        return max(len(self._group) ** 2 / float(self._sizes @ self._sizes) - 1, 1)

    @cached_property
    def _t(self) -> float:
        """How many of the jackknife's standard errors an interval reaches."""
        return float(stdtrit(self._freedom, 1 - self._alpha / 2)) * CROSS_FIT_VARIANCE**0.5

    @cached_property
    def _pairs_left(self) -> np.ndarray:
        right, wrong = (np.bincount(self._group, kind) for kind in (self._correct, ~self._correct))
        return (right.sum() - right) * (wrong.sum() - wrong)

    def _aucs(self, scores: np.ndarray) -> np.ndarray:
        """The AUC without each group. A pair inside the group is taken off twice, so added back."""
        correct, group = self._correct, self._group
        won = wins(scores, correct)
        # Sorted by group first, a right answer also beats every wrong one of the earlier groups.
        by_group = group * len(scores) + np.unique(scores, return_inverse=True)[1]
        wrong = np.bincount(group, ~correct)
        inside = (wins(by_group, correct) - (wrong.cumsum() - wrong)[group]) * correct
        return (won[correct].sum() - np.bincount(group, won - inside)) / self._pairs_left

    def _of_share(self, value: float, left_out: np.ndarray) -> tuple[float, float]:
        """Wilson's interval for a share with this variance, as a metric near 0 or 1 is skewed."""
        variance, spread = float((_deviations(left_out) ** 2).sum()), value * (1 - value)
        # A perfect score has no variance, and is worth as many trials as its rarer outcome has.
        rarer = min(self._correct.sum(), (~self._correct).sum(), self._freedom + 1)
        pull = self._t**2 * (variance / spread if spread > 0 else 1 / rarer)
        reach = np.sqrt(pull * spread + pull**2 / 4)
        low, high = (value + pull / 2 + np.array([-reach, reach])) / (1 + pull)
        return max(min(low, value), 0), min(max(high, value), 1)


def _deviations(left_out: np.ndarray) -> np.ndarray:
    """The rows whose summed squares are the jackknife's variance."""
    return (left_out - left_out.mean(axis=0)) * np.sqrt(1 - 1 / len(left_out))
