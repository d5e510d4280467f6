import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA

from affexp.numerics.vectors.contrasts import (
    balanced_mean,
    contrasts,
    held_out_hits,
    leading_components,
    nearest_hits,
)

DRAW = np.random.default_rng(0)
GOLD, FOLDS = np.repeat([0, 1, 2], [12, 21, 30]), np.arange(63) % 3
MEMBERS = [np.flatnonzero(label == GOLD) for label in range(3)]


@pytest.mark.parametrize("share", [0.3, 0.5, 0.9])
def test_the_leading_components_are_those_of_pca(share):
    x = DRAW.normal(size=(200, 12)) * np.arange(1, 13)
    found, expected = leading_components(np.cov(x.T), share), PCA(share).fit(x).components_
    assert np.abs(found @ expected.T) == pytest.approx(np.eye(len(expected)), abs=1e-8)
    vectors = contrasts(x[:5], found)
    assert np.abs(vectors @ found.T).max() < 1e-10 > np.abs(vectors.sum(axis=0)).max()


def test_an_item_is_judged_by_vectors_that_never_saw_its_fold():
    x = DRAW.normal(size=(63, 40)) + 0.2 * DRAW.normal(size=(3, 40))[GOLD] + 5
    axes = np.eye(40)[:3]
    expected = []
    for item, fold in enumerate(FOLDS):
        means = np.array([x[(label == GOLD) & (fold != FOLDS)].mean(axis=0) for label in range(3)])
        vectors = (means - means.mean(axis=0))[:, 3:]
        scores = vectors @ (x[item] - means.mean(axis=0))[3:] / np.linalg.norm(vectors, axis=1)
        expected.append(scores.argmax() == GOLD[item])
    assert 0.3 < np.mean(expected) < 0.9
    assert held_out_hits(x, MEMBERS, FOLDS, axes).tolist() == expected


def test_ties_share_the_point_and_a_number_goes_to_the_nearest_mean():
    assert held_out_hits(np.ones((63, 2)), MEMBERS, FOLDS) == pytest.approx(1 / 3)
    values = np.where(np.arange(63) == 0, 1.9, GOLD)
    assert nearest_hits(values, MEMBERS, FOLDS).tolist() == [0] + [1] * 62


def test_the_interval_is_over_groups():
    gold, groups = np.arange(60) % 3, np.arange(60) // 6
    values = DRAW.normal(size=10)[groups] + DRAW.normal(size=60) + 1
    members = [np.flatnonzero(gold == label) for label in range(3)]
    mean, reach, p = balanced_mean(values, members, groups, 0.05)
    low, high = stats.ttest_1samp(values.reshape(10, 6).mean(axis=1), 0).confidence_interval()
    assert (mean, reach) == pytest.approx((values.mean(), 2**0.5 * (high - low) / 2))
    assert balanced_mean(values, members, groups, p)[1] == pytest.approx(mean)
    assert balanced_mean((GOLD == 0) * 1.0, MEMBERS, FOLDS, 0.05)[0] == pytest.approx(1 / 3)
