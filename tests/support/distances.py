"""Dissimilarity matrices for tests, and runs that hold them."""

from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from affexp.results import Findings, Outcome

seeds = st.integers(0, 2**32 - 1)


def euclidean(points):
    return squareform(pdist(points))


def noise(size, seed=0, layers=None):
    """Like accuracies: between 0.5 and 1, and not Euclidean."""
    pairs = np.random.default_rng(seed).uniform(0.5, 1, (layers or 1, size * (size - 1) // 2))
    matrices = np.array([squareform(row) for row in pairs])
    return matrices if layers else matrices[0]


def reordered(distances, order):
    return distances[..., order, :][..., order]


def run_of(matrices, labels, **analysis):
    rows = [
        (layer, labels[i], labels[j], matrix[i, j])
        for layer, matrix in matrices.items()
        for i, j in combinations(range(len(labels)), 2)
    ]
    table = pd.DataFrame(rows, columns=["layer", "first", "second", "value"])
    settings = {"analysis": {"distance": "probe", "items_per_class": None} | analysis}
    return Outcome(Findings(tables={"dissimilarity": table}), settings, {})
