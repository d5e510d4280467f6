from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.distance import squareform
from scipy.stats import kstest, spearmanr

from affexp.numerics.geometry.similarity import similarity_test
from tests.support.distances import euclidean, noise, reordered, seeds


def test_equals_a_loop_over_every_relabelling():
    first, second = noise(5, 0, layers=2).round(1), noise(5, 1, layers=3)

    def rho(order):
        rows = [squareform(matrix) for matrix in (*reordered(first, list(order)), *second)]
        return spearmanr(rows, axis=1).statistic[:2, 2:]

    null = np.array([rho(order) for order in permutations(range(5))])
    found, observed = similarity_test(first, second, 20_000, 0), null[0] - 1e-12
    assert found.rho == pytest.approx(observed, abs=1e-9)
    assert found.p == pytest.approx((null >= observed).mean(axis=0), abs=0.015)
    largest = null.max(axis=(1, 2), keepdims=True)
    assert found.p_corrected == pytest.approx((largest >= observed).mean(axis=0), abs=0.015)


def worlds(shared, repeats):
    """Nine points in each of 2 x 4 layers. The first layers of both sides share a part."""
    draw = np.random.default_rng(0)
    for seed in range(repeats):
        points = draw.normal(size=(2, 4, 9, 2))
        points[:, 0] += shared * draw.normal(size=(9, 2))
        first, second = (np.array([euclidean(layer) for layer in side]) for side in points)
        yield similarity_test(first, second, 199, seed)


def test_unrelated_geometries_hold_the_level():
    tests = list(worlds(shared=0, repeats=300))
    assert kstest([test.p[0, 0] for test in tests], "uniform").pvalue > 0.01
    assert 0.02 < np.mean([test.p_corrected.min() < 0.05 for test in tests]) < 0.08
    assert np.mean([test.p.min() < 0.05 for test in tests]) > 0.3


def test_a_shared_geometry_is_found():
    assert np.mean([test.p_corrected[0, 0] < 0.05 for test in worlds(shared=4, repeats=40)]) > 0.85


@given(seeds)
def test_ignores_the_order_of_the_labels(seed):
    sides = noise(7, seed, layers=4).reshape(2, 2, 7, 7)
    moved = reordered(sides, np.random.default_rng(seed).permutation(7))
    assert np.array_equal(similarity_test(*moved, 49, 0).p, similarity_test(*sides, 49, 0).p)
