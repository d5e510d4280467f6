"""How well a score tells right answers from wrong ones, and how well it is calibrated."""

from dataclasses import dataclass

import numpy as np


def auc(scores: np.ndarray, correct: np.ndarray) -> float:
    """The chance that a right answer outscores a wrong one; NaN unless there are both."""
    pairs = int(correct.sum()) * int((~correct).sum())
    return float(wins(scores, correct)[correct].sum() / pairs) if pairs else np.nan


def wins(scores: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """For each item, how many of its right-wrong pairs the right answer wins. A tie counts half."""
    _, level = np.unique(scores, return_inverse=True)
    right, wrong = np.bincount(level, correct), np.bincount(level, ~correct)
    wrong_below, right_above = wrong.cumsum() - wrong / 2, right.sum() - right.cumsum() + right / 2
    return np.where(correct, wrong_below[level], right_above[level])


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
    place = bin_of(probability, bins)
    items = np.bincount(place)
    return CalibrationCurve(
        items, np.bincount(place, probability) / items, np.bincount(place, correct) / items
    )


def risk_at(scores: np.ndarray, correct: np.ndarray, coverage: np.ndarray) -> np.ndarray:
    """The error rate among these shares of the best-scored items. Tied items share their errors."""
    _, level, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    kept = coverage * len(scores)
    errors = np.bincount(level, ~correct)
    return np.interp(kept, np.append(0, sizes.cumsum()), np.append(0, errors.cumsum())) / kept


def bin_of(probability: np.ndarray, bins: int) -> np.ndarray:
    """Numbers the occupied bins from 0. A bin includes its upper edge."""
    place = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], probability)
    return np.unique(place, return_inverse=True)[1]
