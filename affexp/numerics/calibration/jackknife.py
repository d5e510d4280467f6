"""The jackknife intervals of a confidence's AUC, Brier score and ECE."""

import numpy as np

from affexp.numerics.calibration.detection import bin_of
from affexp.numerics.inference.jackknife import Groups, deviations, wilson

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
        self._groups = Groups(groups, alpha, CROSS_FIT_VARIANCE)
        self._group, self._sizes = self._groups.numbers, self._groups.sizes
        self._freedom, self._t = self._groups.freedom, self._groups.reach
        self._rest = len(correct) - self._sizes

    @property
    def possible(self) -> bool:
        """Whether right and wrong answers remain, whichever group is left out."""
        return bool(self._groups.pairs_left(self._correct).all())

    def auc(self, scores: np.ndarray, value: float) -> tuple[float, float]:
        """The interval around `value`, the AUC of these scores."""
        return self._of_share(value, self._aucs(scores))

    def gain(self, scores: np.ndarray, rival: np.ndarray, value: float) -> tuple[float, float]:
        """The paired interval around `value`, the AUC of the scores less that of the rival."""
        reach = self._t * np.linalg.norm(deviations(self._aucs(scores) - self._aucs(rival)))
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
        root = np.linalg.qr(deviations((sums.sum(axis=0) - sums) / self._rest[:, None]), mode="r")
        draw = np.random.default_rng(seed)
        errors = np.abs(draw.standard_normal((_ECE_DRAWS, len(root))) @ root).sum(axis=1)
        errors /= np.sqrt(draw.chisquare(self._freedom, _ECE_DRAWS) / self._freedom)
        reach = float(np.quantile(errors, 1 - self._alpha))
        return max(value - reach, 0), min(value + reach, 1)

    def _aucs(self, scores: np.ndarray) -> np.ndarray:
        return self._groups.auc(scores, self._correct).left_out

    def _of_share(self, value: float, left_out: np.ndarray) -> tuple[float, float]:
        """Wilson's interval for a share with this variance, as a metric near 0 or 1 is skewed."""
        variance, spread = float((deviations(left_out) ** 2).sum()), value * (1 - value)
        # A perfect score has no variance, and is worth as many trials as its rarer outcome has.
        rarer = min(self._correct.sum(), (~self._correct).sum(), self._freedom + 1)
        return wilson(value, self._t**2 * (variance / spread if spread > 0 else 1 / rarer))
