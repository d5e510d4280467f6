import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import Isomap

from affexp.numerics.geometry import dimensions as found
from affexp.numerics.geometry.means import FoldMeans, fold_means


def folds_of(means, noise, seed=0, folds=5):
    noisy = means + noise * np.random.default_rng(seed).normal(size=(folds, *means.shape))
    return FoldMeans(noisy, np.ones(noisy.shape[:2]), np.ones(means.shape[1]))


@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([4, 5, 20]))
def test_noise_does_not_inflate_the_participation_ratio(seed, rank, folds):
    means = np.pad(np.random.default_rng(seed).normal(size=(20, rank)), ((0, 0), (0, 200)))
    values = np.linalg.eigvalsh(np.cov(means.T))
    products = found.fold_products(folds_of(means, 0.2, seed, folds))
    assert found.dimensions(products) == pytest.approx(
        values.sum() ** 2 / (values**2).sum(), rel=0.2
    )
    assert found.spread_p(products) < 0.001


def test_noise_has_neither_spread_nor_a_leading_axis():
    worlds = [folds_of(np.zeros((12, 30)), 1, seed) for seed in range(200)]
    assert (
        0.02 < np.mean([found.spread_p(found.fold_products(one)) < 0.05 for one in worlds]) < 0.09
    )
    assert np.mean([found.held_out_gap_p(one) < 0.05 for one in worlds]) < 0.08


def test_only_unequal_axes_have_a_gap():
    angles = np.arange(16) * np.pi / 8
    circle = np.pad(np.c_[np.cos(angles), np.sin(angles)], ((0, 0), (0, 8)))
    for stretch, least, most in ((1, 0, 0.08), (1.5, 0.9, 1)):
        means = circle * [stretch, *[1] * 9]
        p = [found.held_out_gap_p(folds_of(means, 0.3, seed)) for seed in range(200)]
        assert least <= np.mean(np.array(p) < 0.05) <= most


def test_the_detour_of_an_arc_equals_scikit_learns_and_a_line_has_none():
    angles = np.sort(np.random.default_rng(0).uniform(0, 1.5 * np.pi, 30))
    arc = np.c_[np.cos(angles), np.sin(angles)]
    paths = squareform(Isomap(n_neighbors=4).fit(arc).dist_matrix_, checks=False)
    assert found.detour(squareform(pdist(arc))) == pytest.approx(
        np.percentile(paths / pdist(arc), 90)
    )
    assert found.detour(squareform(pdist(angles[:, None]))) == pytest.approx(1)


def test_outliers_are_counted_and_do_not_move_the_means():
    vectors, folds = np.random.default_rng(0).normal(size=(400, 8)), np.arange(400) % 5
    members = np.split(np.arange(400), 4)
    clean = fold_means(vectors, members, folds)
    vectors[[3, 150, 151]] *= 1000
    wild = fold_means(vectors, members, folds)
    assert (clean.outliers, wild.outliers) == (0, 3)
    assert wild.means == pytest.approx(clean.means, abs=0.15)
    assert wild.scale == pytest.approx(clean.scale, rel=0.03)


def test_massive_dimensions_hide_no_outlier():
    vectors = np.random.default_rng(0).normal(size=(200, 20)) * [1000, *[1] * 19]
    vectors[7, 1:] *= 100
    assert fold_means(vectors, np.split(np.arange(200), 2), np.arange(200) % 5).outliers == 1
