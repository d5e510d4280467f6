import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from affexp.numerics.inference.redraws import (
    Bootstrapped,
    fold_dependence,
    pair_errors,
    split_half_reliability,
)


@given(st.integers(0, 999))
def test_reweighted_accuracy_equals_a_plain_loop(seed):
    draw = np.random.default_rng(seed)
    items = [draw.permutation(40)[:size] for size in (10, 16, 30)]
    log_odds = [[draw.integers(-2, 3, len(some)) for some in items] for _ in range(2)]
    weights = 1 + 1e-3 * draw.normal(size=(1, 40))
    found = pair_errors(items, 40, log_odds, cross_validated=False).reweighted(weights)[0]
    for layer, pair in np.ndindex(2, 3):
        odds = log_odds[layer][pair]
        hits = np.where(odds == 0, 0.5, (odds > 0) == (np.arange(len(odds)) >= len(odds) / 2))
        expected = np.average(hits, weights=weights[0, items[pair]])
        assert found[layer, pair] == pytest.approx(expected, abs=2e-6)


def test_fold_dependence_matches_cross_validation_at_chance():
    folds = np.random.default_rng(0).normal(size=(1500, 5, 20, 30))
    sums = folds.sum(axis=2, keepdims=True)
    accuracy = ((folds * (sums.sum(axis=1, keepdims=True) - sums)).sum(-1) > 0).mean(axis=(1, 2))
    assert accuracy.std() / 0.05 == pytest.approx(fold_dependence(np.array(0.5)), rel=0.06)
    assert fold_dependence(np.array([0.0, 1.0])) == pytest.approx(1, abs=1e-3)


def test_the_interval_of_a_mean_is_students():
    draw = np.random.default_rng(0)
    values = draw.normal(size=8)
    found = Bootstrapped(values.mean(), draw.choice(values, (40_000, 8)).mean(axis=1)).interval(
        0.05, 8
    )
    assert found == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=0.01)


def test_the_interval_covers_despite_bias_and_picking():
    draw = np.random.default_rng(0)
    biased, picked, naive = [], [], []
    for _ in range(300):
        noise, again = draw.normal(size=100), draw.normal(size=(99, 100))
        low, high = Bootstrapped(noise @ noise, ((noise + again) ** 2).sum(1)).interval(0.05, 1000)
        biased.append(low <= 0 <= high)
        best = noise[:30].max()
        picked.append(Bootstrapped(best, best + again[:, 0], 30).interval(0.05, 1000)[0] <= 0)
        naive.append(Bootstrapped(best, best + again[:, 0]).interval(0.05, 1000)[0] <= 0)
    assert min(np.mean(biased), np.mean(picked)) > 0.94
    assert np.mean(naive) < 0.7


def test_spearman_brown_gives_the_share_of_true_variance():
    draw = np.random.default_rng(0)
    true = draw.normal(size=20_000)
    first, second = true + 2**0.5 * draw.normal(size=(2, 1, 20_000))
    assert split_half_reliability(first, second) == pytest.approx(0.5, abs=0.02)
    assert split_half_reliability(first, -first) == 0
    assert np.isnan(split_half_reliability(first, np.full_like(first, 0.1)))
