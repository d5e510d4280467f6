import numpy as np
import pytest
from hypothesis import given
from scipy.stats import kstest

from affexp.numerics.geometry.spectrum import eigengap_test, negative_mass, participation_ratio
from benchmarks import plain_geometry as plain
from tests.support.distances import euclidean, noise, reordered, seeds


def test_summaries_of_known_spectra():
    values = np.array([[3, 1, 0, -1], [2, 2, 2, 0], [0, 0, 0, 0]], float)
    assert participation_ratio(values) == pytest.approx([1.6, 3, np.nan], nan_ok=True)
    assert negative_mass(values) == pytest.approx([0.2, 0, np.nan], nan_ok=True)


def test_eigengaps_equal_a_plain_loop():
    distances = noise(10, layers=2)
    for matrix, gaps, p in zip(distances, *eigengap_test(distances, 3, 2000, 0), strict=True):
        expected = plain.eigengaps(matrix, 2000, seed=1)
        assert gaps == pytest.approx(expected[0])
        assert p == pytest.approx(expected[1], abs=0.05)


@pytest.mark.parametrize("rank", [1, 2])
def test_the_gap_follows_the_planted_rank(rank):
    points = 0.2 * np.random.default_rng(0).normal(size=(16, 30))
    angles = np.arange(16) * np.pi / 8
    points[:, :rank] += np.c_[np.cos(angles), np.sin(angles)][:, :rank]
    gaps, p = eigengap_test(euclidean(points)[None], 3, 199, 0)
    assert gaps.argmax() == rank - 1
    assert p[0, rank - 1] == 1 / 200


def test_noise_gives_uniform_p_values():
    p = [eigengap_test(noise(8, seed, layers=1), 3, 99, seed + 999)[1][0] for seed in range(200)]
    assert kstest(p, "uniform").pvalue.min() > 0.01


@given(seeds)
def test_tied_distances_in_any_order_give_the_same_test(seed):
    distances = noise(8, seed, layers=2).round(1)
    moved = reordered(distances, np.random.default_rng(seed).permutation(8))
    np.testing.assert_allclose(eigengap_test(moved, 3, 19, 0), eigengap_test(distances, 3, 19, 0))


def test_degenerate_distances_have_no_gap():
    line = euclidean(np.arange(5.0)[:, None])
    gaps, p = eigengap_test(np.array([np.zeros((5, 5)), line, 1 - np.eye(5)]), 3, 19, 0)
    assert np.isnan([gaps[:2], p[:2]]).all()
    assert [*gaps[2], *p[2]] == pytest.approx([1] * 6)
