import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import Isomap

from affexp.numerics.geometry.isomap import best_isomap, elbow_rank, geodesic_ratios, geodesics
from affexp.numerics.geometry.mds import classical_mds
from affexp.numerics.geometry.trustworthiness import embedding_trust
from benchmarks import plain_geometry as plain
from tests.support.distances import euclidean, noise, reordered, seeds


def test_equals_scikit_learn():
    distances = euclidean(np.random.default_rng(0).normal(size=(15, 4)))
    theirs = Isomap(n_neighbors=4, metric="precomputed").fit(distances)
    ours = best_isomap(distances, [4], 5)
    assert ours.geodesics == pytest.approx(theirs.dist_matrix_)
    assert pdist(ours.embedding.coordinates[:, :2]) == pytest.approx(pdist(theirs.embedding_))


@given(seeds, st.integers(4, 9))
def test_the_search_picks_the_k_of_a_plain_loop(seed, size):
    distances = noise(size, seed)
    assert best_isomap(distances, range(2, size - 1), 5).k == plain.isomap(distances, max_rank=1)[0]


def test_an_arc_is_unrolled():
    angles = np.cumsum(np.random.default_rng(0).uniform(0.22, 0.3, 20))
    distances = euclidean(np.c_[np.cos(angles), np.sin(angles)])
    found, flat = best_isomap(distances, [2], 3), classical_mds(distances)
    assert abs(np.corrcoef(found.embedding.coordinates[:, 0], angles)[0, 1]) > 0.999
    assert embedding_trust(distances, found.embedding, 1, 3) > embedding_trust(
        distances, flat, 1, 3
    )
    assert elbow_rank(found, 0.02) == 1
    ratios = geodesic_ratios(found, flat.coordinates[:, :2])
    assert ratios == pytest.approx(squareform(found.geodesics) / squareform(distances))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_the_elbow_is_at_the_planted_rank(rank):
    distances = euclidean(np.random.default_rng(0).normal(size=(20, rank)))
    assert elbow_rank(best_isomap(distances, [19], 5), 0.02) == rank


def test_a_graph_in_pieces_is_never_bridged():
    distances = euclidean(np.array([[0, 1, 3, 7, 100, 102, 105, 111]]).T)
    assert best_isomap(distances, [2, 3], 5) is None
    assert best_isomap(distances, [2, 3, 4], 5).k == 4


def test_a_distance_of_zero_is_an_edge():
    points = np.array([[0.0], [0], [1], [3]])
    found = best_isomap(euclidean(points), [1], 5)
    assert np.array_equal(found.geodesics, euclidean(points))
    assert geodesic_ratios(found, points) == pytest.approx([1] * 5)


@given(seeds)
def test_tied_neighbours_ignore_the_order_of_points(seed):
    distances, order = noise(9, seed).round(1), np.random.default_rng(seed).permutation(9)
    moved = geodesics(reordered(distances, order), [1, 2, 3])
    np.testing.assert_allclose(moved, reordered(geodesics(distances, [1, 2, 3]), order))


@pytest.mark.parametrize("distance", [0, 1])
def test_equal_distances_have_no_elbow(distance):
    assert elbow_rank(best_isomap(distance * (1.0 - np.eye(6)), [2], 5), 0.02) is None
