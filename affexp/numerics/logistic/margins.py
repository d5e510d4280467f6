"""Signed distances of items to the hyperplanes of the class that was answered."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True, eq=False)
class Hyperplanes:
    """One hyperplane for each pair of classes, in the order of `itertools.combinations`.

    `classes` holds the classes' labels, sorted. `x @ normals[pair] + offsets[pair]` is a distance,
    positive toward the pair's second class.
    """

    classes: np.ndarray
    normals: np.ndarray
    offsets: np.ndarray

    def toward(self, x: np.ndarray, answers: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The distances of these rows of `x` to the hyperplane between their answer and each class.

        The result is items x classes, positive toward the answer. An answer's own column is NaN, as
        is the whole row of an answer that is none of the classes.
        """
        pairs = np.array(list(combinations(range(len(self.classes)), 2)))
        margins = np.full((len(items), len(self.classes)), np.nan)
        for index in np.flatnonzero(np.isin(self.classes, answers[items])):
            rows = np.flatnonzero(answers[items] == self.classes[index])
            own, side = np.nonzero(pairs == index)
            distances = x[items[rows]] @ self.normals[own].T + self.offsets[own]
            margins[np.ix_(rows, pairs[own, 1 - side])] = distances * (2 * side - 1)
        return margins

    def summarise(self, x: np.ndarray, answers: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Each item's least and mean margin, items x 2; zeros for an answer that has no margins."""
        margins = self.toward(x, answers, items)
        least, total = np.fmin.reduce(margins, axis=1), np.nansum(margins, axis=1)
        return np.column_stack([np.nan_to_num(least), total / (len(self.classes) - 1)])
