import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import squareform
from sklearn.decomposition import KernelPCA

from affexp.numerics.geometry.mds import classical_mds, pair_form, square_form
from tests.support.distances import euclidean, noise, reordered, seeds


def test_equals_scikit_learn_and_keeps_the_negative_eigenvalues():
    distances, centring = noise(12, layers=3), np.eye(12) - 1 / 12
    ours = classical_mds(distances)
    for matrix, values, points in zip(distances, ours.eigenvalues, ours.coordinates, strict=True):
        theirs = KernelPCA(3, kernel="precomputed").fit_transform(-0.5 * matrix**2)
        assert euclidean(points[:, :3]) == pytest.approx(euclidean(theirs))
        signed = np.linalg.eigvalsh(-0.5 * centring @ matrix**2 @ centring)[::-1]
        assert values == pytest.approx(signed, abs=1e-10)
        assert values[-1] < 0
        assert not points[:, values <= 0].any()


@given(seeds, st.integers(2, 12), st.integers(1, 4), st.sampled_from([1e-8, 1, 1e8]))
def test_recovers_euclidean_points_at_any_scale(seed, size, rank, scale):
    distances = euclidean(np.random.default_rng(seed).normal(size=(size, rank)))
    found = classical_mds(scale * distances)
    assert euclidean(found.coordinates / scale) == pytest.approx(distances, abs=1e-4)
    assert np.count_nonzero(found.eigenvalues) == min(rank, size - 1)


def test_coordinates_follow_their_points_with_the_same_signs():
    distances, order = noise(9), np.random.default_rng(0).permutation(9)
    moved = classical_mds(reordered(distances, order)).coordinates
    assert moved == pytest.approx(classical_mds(distances).coordinates[order])


@pytest.mark.parametrize(
    ("distances", "unique"),
    [
        (np.zeros((5, 5)), [False, False]),
        (1 - np.eye(5), [False, False]),
        (1 - np.eye(2), [True, True]),
        (euclidean([[0, 0], [0, 1], [1, 1], [1, 0]]), [False, True]),
        (euclidean([[0], [1], [3], [7]]), [True, True]),
    ],
)
def test_knows_which_maps_are_arbitrary(distances, unique):
    assert [classical_mds(distances).is_unique(rank) for rank in (1, 2)] == unique


@given(seeds, st.integers(2, 12))
def test_pair_and_square_forms_are_scipys(seed, size):
    distances = noise(size, seed)
    assert np.array_equal(pair_form(distances), squareform(distances))
    assert np.array_equal(square_form(squareform(distances)), distances)
