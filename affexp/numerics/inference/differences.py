"""The difference of a metric between two runs on the same items, with its interval and p."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, variance

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from affexp.numerics.arrays import ROUNDING
from affexp.numerics.inference.jackknife import Score, deviations
from affexp.numerics.inference.redraws import Bootstrapped

# The share of a jumping metric's draws, on each side, that its error need not account for.
_TAIL = 0.005


@dataclass(frozen=True)
class Difference:
    """The second run's metric less the first's.

    The interval reaches out from `least` and `most`, which lie around `value` as far as it may be
    biased. Each metric was the largest of its `candidates`, which can only flatter it, so the end
    on its side pays Bonferroni's price.
    """

    value: float
    least: float
    most: float
    error: float
    freedom: float
    candidates: tuple[int, int] = (1, 1)

    def interval(self, alpha: float) -> tuple[float, float]:
        """Student's interval at level 1 - `alpha`."""
        above, below = -stdtrit(self.freedom, alpha / 2 / np.array(self.candidates)) * self.error
        return float(self.least - below), float(self.most + above)

    @property
    def p(self) -> float:
        """The smallest alpha whose interval leaves out 0."""
        reaches = np.array([self.most, -self.least]) / max(self.error, ROUNDING)
        return min(float((2 * np.array(self.candidates) * stdtr(self.freedom, reaches)).min()), 1)

    @classmethod
    def mean(cls, parts: Sequence["Difference"]) -> "Difference":
        """The mean over seeds. They use the same items, so its error is taken to be no smaller.

        Where the seeds scatter by more than that error, as label orders can, the excess is added,
        with Satterthwaite's degrees of freedom.
        """
        values, others = [part.value for part in parts], len(parts) - 1
        error, freedom = fmean(part.error for part in parts), min(part.freedom for part in parts)
        if others and (excess := (variance(values) - error**2) / len(parts)) > ROUNDING**2:
            total = error**2 + excess
            freedom = min(freedom, total**2 / (error**4 / freedom + excess**2 / others))
            error = total**0.5
        first, second = np.max([part.candidates for part in parts], axis=0).tolist()
        return cls(
            fmean(values),
            fmean(part.least for part in parts),
            fmean(part.most for part in parts),
            error,
            freedom,
            (first, second),
        )


def jackknife_difference(
    first: Score, second: Score, freedom: float, inflation: float = 1, step: float = 0
) -> Difference:
    """From two scores over the same groups.

    Args:
        first, second: The metric of each run, and its values without each group.
        freedom: The degrees of freedom, as in `Groups.freedom`.
        inflation: The factor on the variance, for scores whose items helped to fit each other.
        step: What one item changes in a count's share. It is the correction for continuity.
    """
    gap = second - first
    error = float(np.linalg.norm(deviations(gap.left_out))) * inflation**0.5
    # A few groups may differ by the same count, which is luck and no certainty.
    error = max(error, min(step, abs(gap.value)))
    return Difference(gap.value, gap.value - step, gap.value + step, error, freedom)


def bootstrap_difference(
    first: Bootstrapped, second: Bootstrapped, groups: float, inflation: float = 1
) -> Difference:
    """From two estimates that have seen the same draws of, in effect, so many `groups`.

    As in `Bootstrapped.interval`, the interval covers the value with the draws' bias taken off.
    Where a metric jumps, the error grows until it accounts for the draws' long tails.
    """
    value, draws = second.value - first.value, second.draws - first.draws
    error = np.nanstd(draws, ddof=1)
    if first.jumps or second.jumps:
        tails = np.nanquantile(draws, [_TAIL, 1 - _TAIL]) - np.nanmean(draws)
        error = max(error, np.abs(tails).max() / -ndtri(_TAIL))
    error *= np.sqrt(inflation * groups / (groups - 1))
    least, most = sorted((value, float(2 * value - np.nanmean(draws))))
    candidates = first.candidates, second.candidates
    return Difference(value, least, most, float(error), groups - 1, candidates)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's corrected p-values, which bound the chance of any false finding among them all."""
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return corrected.clip(max=1)
