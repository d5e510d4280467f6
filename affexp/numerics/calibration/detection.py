"""How well a score tells right answers from wrong ones, and how well it is calibrated.

`counts` is draws x items: how often each item occurs in each resample.
"""

from dataclasses import dataclass

import numpy as np


def auc(scores: np.ndarray, correct: np.ndarray) -> float:
    """The chance that a right answer outscores a wrong one; a tie counts half."""
    return float(resampled_auc(scores, correct, np.ones((1, len(scores))))[0])


def resampled_auc(scores: np.ndarray, correct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """One AUC for each draw; NaN for a draw that lacks right or wrong answers."""
    order = np.argsort(scores)
    right, wrong = order[correct[order]], order[~correct[order]]
    below, up_to = (np.searchsorted(scores[wrong], scores[right], s) for s in ("left", "right"))
    passed = np.zeros(len(wrong) + 1)
    areas = np.full(len(counts), np.nan)
    # A draw at a time stays in the processor's cache, and is faster than all at once.
    for draw, row in enumerate(counts):
        np.cumsum(row[wrong], out=passed[1:])
        hits = row[right]
        if comparisons := hits.sum() * passed[-1]:
            areas[draw] = hits @ (passed[below] + passed[up_to]) / (2 * comparisons)
    return areas


def auc_within(
    scores: np.ndarray, correct: np.ndarray, strata: np.ndarray
) -> tuple[np.ndarray, float]:
    """The AUC inside each of the sorted, distinct strata, and its mean weighted by their sizes.

    A stratum that lacks right or wrong answers has NaN, and no part in the mean.
    """
    sizes = np.unique(strata, return_counts=True)[1]
    members = np.split(np.argsort(strata, kind="stable"), np.cumsum(sizes)[:-1])
    areas = np.array([auc(scores[items], correct[items]) for items in members])
    defined = np.isfinite(areas)
    mean = np.average(areas[defined], weights=sizes[defined]) if defined.any() else np.nan
    return areas, float(mean)


def brier(probability: np.ndarray, correct: np.ndarray) -> float:
    return float(np.mean((probability - correct) ** 2))


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    """The equal-width bins that hold items: their sizes, mean probabilities and shares right."""

    items: np.ndarray
    confidence: np.ndarray
    accuracy: np.ndarray

    @property
    def ece(self) -> float:
        return float(np.average(np.abs(self.accuracy - self.confidence), weights=self.items))


def calibration_curve(probability: np.ndarray, correct: np.ndarray, bins: int) -> CalibrationCurve:
    place = _bin_of(probability, bins)
    items = np.bincount(place)
    return CalibrationCurve(
        items, np.bincount(place, probability) / items, np.bincount(place, correct) / items
    )


def ece_noise(
    probability: np.ndarray, correct: np.ndarray, bins: int, counts: np.ndarray
) -> np.ndarray:
    """For each draw, the summed change of the bins' gaps, which bounds the change of the ECE.

    Percentiles of the resampled ECE itself lie too high, as noise adds to an absolute value.
    """
    place, residual = _bin_of(probability, bins), correct - probability
    gaps = np.array([np.bincount(place, row * residual) / row.sum() for row in counts])
    return np.abs(gaps - np.bincount(place, residual) / len(place)).sum(axis=1)


def risk_at(scores: np.ndarray, correct: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """The error rate among these shares of the best-scored items. Tied items share their errors."""
    _, level, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    kept = coverage * len(scores)
    errors = np.bincount(level, ~correct)
    return np.interp(kept, np.append(0, sizes.cumsum()), np.append(0, errors.cumsum())) / kept


def _bin_of(probability: np.ndarray, bins: int) -> np.ndarray:
    """Numbers the occupied bins from 0. A bin includes its upper edge."""
    place = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], probability)
    return np.unique(place, return_inverse=True)[1]
