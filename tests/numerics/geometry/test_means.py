from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from affexp.numerics.geometry.means import fold_means, redrawn_grams


def sample(draw, means, sizes, folds=4):
    gold = np.repeat(np.arange(len(sizes)), sizes)
    vectors = (means[gold] + draw.normal(size=(len(gold), means.shape[1]))).astype("f4")
    members = [np.flatnonzero(gold == index) for index in range(len(sizes))]
    return vectors, members, np.arange(len(gold)) % folds


@given(st.integers(0, 999), st.integers(2, 5), st.integers(1, 6))
def test_distances_equal_plain_loops(seed, folds, width):
    draw = np.random.default_rng(seed)
    x, members, fold = sample(draw, draw.normal(size=(3, width)) + 50, [5, 9, 23], folds)
    found = fold_means(x, members, fold)
    assume(not found.outliers)
    x = x.astype(float)
    means = np.array([x[items].mean(0) for items in members])
    assert found.cosine() == pytest.approx(cdist(means, means, "cosine"), abs=1e-8)
    variance = sum(len(items) * x[items].var(0) for items in members) / (len(x) - 3)
    for i, j in permutations(range(3), 2):
        a, b = members[i], members[j]
        gaps = [x[a[fold[a] == f]].mean(0) - x[b[fold[b] == f]].mean(0) for f in range(folds)]
        squared = np.mean([g @ (h / variance) for g, h in permutations(gaps, 2)])
        assert found.crossnobis()[i, j] ** 2 == pytest.approx(max(squared, 0), rel=1e-3, abs=1e-4)


def test_small_classes_are_not_pushed_apart():
    draw = np.random.default_rng(0)
    found = fold_means(*sample(draw, np.zeros((3, 4000)), [8, 8, 400]))
    plain = found.means.mean(0) - found.means.mean((0, 1))
    assert np.abs(found.gram()).max() < 0.15 * (plain @ plain.T).max()


def test_crossnobis_ignores_units_and_constant_dimensions():
    draw = np.random.default_rng(0)
    x, members, folds = sample(draw, draw.normal(size=(3, 4)), [20, 30, 40])
    other = np.column_stack([x * [1, 1e4, 1e-4, 7], np.full(len(x), 0.1)]).astype("f4")
    expected = fold_means(x, members, folds).crossnobis()
    assert fold_means(other, members, folds).crossnobis() == pytest.approx(expected, rel=1e-4)


def test_a_dimension_without_noise_still_separates():
    gold = np.repeat([0, 1], 8)
    found = fold_means(gold[:, None].astype("f4"), np.split(np.arange(16), 2), np.arange(16) % 4)
    assert found.crossnobis()[0, 1] > 100


@pytest.mark.parametrize("cosine", [False, True])
def test_redraws_vary_as_fresh_samples_do(cosine):
    draw = np.random.default_rng(0)
    means = draw.normal(size=(3, 10)) + 20
    fresh, redrawn = [], []
    for _ in range(200):
        found = replace(fold_means(*sample(draw, means, [20, 40, 80])), scale=np.ones(10))
        gram, slopes = found.cosine_slopes() if cosine else found.gram_slopes()
        drawn = redrawn_grams(gram[None], slopes[None], draw.choice([-1, 1], (50, 4, 3)))[:, 0]
        fresh.append(gram[0, 0] + gram[1, 1] - 2 * gram[0, 1])
        redrawn.append(np.var(drawn[:, 0, 0] + drawn[:, 1, 1] - 2 * drawn[:, 0, 1]))
    assert np.sqrt(np.mean(redrawn)) == pytest.approx(np.std(fresh), rel=0.2)
