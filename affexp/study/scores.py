"""The model's score for each label, and how its preference for some labels is removed."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class LabelScores:
    """The labels' log-probabilities for some items.

    `raw` is items x labels. `orders` says in which order each item's prompt listed the labels, and
    `bias`, orders x labels, is what debiasing takes from an item of each order.
    """

    raw: np.ndarray
    orders: np.ndarray
    bias: np.ndarray

    @property
    def debiased(self) -> np.ndarray:
        """The scores without their order's bias, items x labels."""
        return self.raw - self.bias[self.orders]


def label_bias(scores: np.ndarray, orders: np.ndarray, order_count: int) -> np.ndarray:
    """Each label's mean score over the items of each label order, orders x labels.

    An item alone in its order would lose its whole score, so such an order takes the corpus's mean.
    """
    members = [scores[orders == order] for order in range(order_count)]
    means = [(some if len(some) > 1 else scores).mean(0, dtype=np.float64) for some in members]
    return np.array(means, np.float32)
