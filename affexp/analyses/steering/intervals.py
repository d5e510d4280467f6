"""Intervals for a classifier's probabilities, which pile up near 0 and 1.

A few dozen such scores often hold none of the rare kind, and then look far surer than they are. So
each interval also spans the one that results from adding an observation at either end of the scale.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats


class Estimate(NamedTuple):
    """A value and the ends of its interval."""

    value: float
    low: float
    high: float

    def spanning(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value, min(self.low, other.low), max(self.high, other.high))


def t_interval(values: np.ndarray, alpha: float) -> Estimate:
    """The mean with Student's interval."""
    count, mean = len(values), float(values.mean())
    reach = stats.t.ppf(1 - alpha / 2, count - 1) * values.std(ddof=1) / np.sqrt(count)
    return Estimate(mean, mean - reach, mean + reach)


def bounded_mean(values: np.ndarray, least: float, alpha: float) -> Estimate:
    """The mean of values that lie between `least` and 1."""
    found = t_interval(values, alpha).spanning(t_interval(np.append(values, [least, 1]), alpha))
    return Estimate(found.value, max(found.low, least), min(found.high, 1))


def cohens_d(first: np.ndarray, second: np.ndarray, alpha: float) -> Estimate | None:
    """Paired scores' difference in pooled standard deviations. None where neither varies."""
    if not np.ptp(first) + np.ptp(second):
        return None
    widened = _delta_method(np.append(first, [0, 1]), np.append(second, [1, 0]), alpha)
    return _delta_method(first, second, alpha).spanning(widened)


def _delta_method(first: np.ndarray, second: np.ndarray, alpha: float) -> Estimate:
    """Cohen's d, with the interval taken on asinh(d / 2), whose spread depends little on d."""
    variance = (first.var(ddof=1) + second.var(ddof=1)) / 2
    differences = (first - second) / np.sqrt(variance)
    size = float(differences.mean())
    squares = ((first - first.mean()) ** 2 + (second - second.mean()) ** 2) / 2
    influence = t_interval(differences - size * squares / (2 * variance), alpha)
    reach = (influence.high - influence.value) / np.hypot(size, 2)
    low, high = 2 * np.sinh(np.arcsinh(size / 2) + np.array([-reach, reach]))
    return Estimate(size, low, high)
