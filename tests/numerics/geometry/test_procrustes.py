import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.spatial import procrustes
from scipy.stats import kstest

from affexp.numerics.geometry.procrustes import alignment_test, procrustes_r2, procrustes_turn
from benchmarks import plain_geometry as plain
from tests.support.distances import euclidean, seeds


@given(seeds, st.integers(3, 20))
def test_the_fit_equals_scipys(seed, size):
    points, target = np.random.default_rng(seed).normal(5, 1, (2, size, 2))
    assert procrustes_r2(points, target) == pytest.approx(1 - procrustes(target, points)[2])
    turn = orthogonal_procrustes(points - points.mean(0), target - target.mean(0))[0]
    assert procrustes_turn(points, target) == pytest.approx(turn)


def test_statistics_and_p_values_equal_a_loop_that_refits():
    draw = np.random.default_rng(0)
    target = draw.normal(size=(9, 2)) * [3, 1]
    points = 0.2 * target + draw.normal(size=(9, 2))
    observed, p = plain.alignment(euclidean(points), target, 1500)
    ours = alignment_test(points[None], target, 20_000, 0)
    assert ours.observed[:, 0] == pytest.approx(observed)
    assert ours.p[:, 0] == pytest.approx(p, abs=0.04)


def test_a_mirrored_and_scaled_copy_is_found_among_noise():
    maps = np.random.default_rng(0).normal(size=(5, 12, 2))
    found = alignment_test(maps, 7 + 3 * maps[2, :, ::-1], 199, 0)
    assert found.observed[:, 2] == pytest.approx(1)
    assert np.flatnonzero(found.p_corrected[0] < 0.05).tolist() == [2]
    assert found.p[0, 2] == 1 / 200


def test_noise_gives_uniform_p_values_and_the_correction_holds_its_level():
    draw = np.random.default_rng(0)
    tests = [
        alignment_test(draw.normal(size=(10, 12, 2)), draw.normal(size=(12, 2)), 199, seed)
        for seed in range(400)
    ]
    p, corrected = np.array([(test.p, test.p_corrected) for test in tests]).swapaxes(0, 1)
    for statistic in range(3):
        assert kstest(p[:, statistic, 0], "uniform").pvalue > 0.01
        assert 0.02 < np.mean(corrected[:, statistic].min(axis=1) < 0.05) < 0.08
        assert np.mean(p[:, statistic].min(axis=1) < 0.05) > 0.25


def test_copies_of_a_layer_cost_nothing_in_the_correction():
    points, target = np.random.default_rng(0).normal(size=(2, 10, 2))
    found = alignment_test(np.array([points] * 6), target, 199, 0)
    assert np.array_equal(found.p, found.p_corrected)


@given(seeds)
def test_p_values_ignore_the_order_of_classes_with_tied_ratings(seed):
    draw = np.random.default_rng(seed)
    maps, order = draw.normal(size=(3, 10, 2)), draw.permutation(10)
    target = np.tile(draw.normal(size=(5, 2)), (2, 1))
    moved = alignment_test(maps[:, order], target[order], 99, 0)
    assert np.array_equal(moved.p, alignment_test(maps, target, 99, 0).p)


def test_points_that_coincide_have_no_fit_and_a_line_has_one():
    target = np.random.default_rng(0).normal(size=(8, 2))
    maps = np.array([np.full((8, 2), 0.1), target * [1, 0]])
    found = alignment_test(maps, target, 99, 0)
    assert np.isnan([found.observed[:, 0], found.p[:, 0], found.p_corrected[:, 0]]).all()
    assert found.observed[0, 1] == pytest.approx(1 - procrustes(target, maps[1])[2])
    assert np.array_equal(procrustes_turn(maps[0], target), np.eye(2))
