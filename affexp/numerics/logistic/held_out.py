"""What is kept of a batch of probes: their scores on items that did not train them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from affexp.numerics.logistic.pairs import PairFits


def held_out_log_odds(
    fits: "PairFits", samples: Sequence[tuple[np.ndarray, np.ndarray]], tested: np.ndarray
) -> list[np.ndarray]:
    """Each pair's log-odds for its items in `tested` (folds x items), by that fold's probe."""
    return [
        log_odds.T[tested.T[np.concatenate(sample)]]
        for log_odds, sample in zip(fits.log_odds, samples, strict=True)
    ]


def accuracy(log_odds: np.ndarray) -> float:
    """Of a first class's items and as many of a second's. One on the hyperplane counts one half."""
    first, second = np.sign(log_odds).reshape(2, -1).sum(axis=1, dtype=float)
    return (len(log_odds) + second - first) / (2 * len(log_odds))


def distances(fits: "PairFits", pair: int, vectors: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each vector's signed distance to its fold's hyperplane; 0 where that has no direction."""
    log_odds = (vectors @ fits.weights[pair].T + fits.intercepts[pair])[
        np.arange(len(folds)), folds
    ]
    return log_odds / np.where(fits.lengths[pair] > 0, fits.lengths[pair], np.inf)[folds]
