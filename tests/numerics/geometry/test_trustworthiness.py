import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import manifold

from affexp.numerics.geometry.mds import classical_mds
from affexp.numerics.geometry.trustworthiness import embedding_trust, most_trusted, trustworthiness
from tests.support.distances import euclidean, noise, reordered, seeds


def reference(distances, points, neighbors):
    return manifold.trustworthiness(distances, points, n_neighbors=neighbors, metric="precomputed")


@given(seeds, st.integers(3, 20))
def test_equals_scikit_learn_with_neighbours_under_half_the_points(seed, size):
    distances, points = noise(size, seed), np.random.default_rng(seed + 1).normal(size=(size, 2))
    neighbors = max(k for k in range(1, 6) if k < size / 2)
    expected = reference(distances, points, neighbors)
    assert trustworthiness(distances, points, 5) == pytest.approx(expected)


def test_ties_give_the_mean_over_random_ways_to_break_them():
    draw, distances = np.random.default_rng(0), (noise(9) * 4).round()
    points = draw.integers(0, 3, (9, 1)).astype(float)
    broken = [
        reference(distances + 1e-3 * noise(9, seed), points + draw.normal(0, 1e-3, (9, 40)), 2)
        for seed in range(1, 300)
    ]
    assert np.std(broken) > 0.03
    assert trustworthiness(distances, points, 2) == pytest.approx(np.mean(broken), abs=0.012)


@given(seeds)
def test_ties_and_zero_distances_ignore_the_order_of_points(seed):
    draw, distances = np.random.default_rng(seed), (noise(9, seed) * 4 - 2).round().clip(0)
    points, order = draw.integers(0, 3, (9, 2)).astype(float), draw.permutation(9)
    moved = trustworthiness(reordered(distances, order), points[order], 3)
    assert moved == pytest.approx(trustworthiness(distances, points, 3))
    assert 0 <= moved <= 1


def test_a_true_map_scores_one_and_an_arbitrary_map_nothing():
    distances = np.array([euclidean(np.random.default_rng(0).normal(size=(9, 2))), 1 - np.eye(9)])
    trust = embedding_trust(distances, classical_mds(distances), 2, 5)
    assert trust == pytest.approx([1, np.nan], nan_ok=True)


def test_the_first_of_the_best_wins():
    assert most_trusted(np.array([np.nan, 0.2, 0.3, 0.1 + 0.2])) == 2
