from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from affexp.numerics.logistic import solver as logistic_solver
from affexp.numerics.logistic.pairs import fit_pairs

FOLDS = 3


def world(sizes=(150, 30, 70), width=40, signal=0.3, seed=0):
    """Correlated features, and each class's items."""
    draw = np.random.default_rng(seed)
    gold = np.repeat(np.arange(len(sizes)), sizes)
    x = draw.normal(size=(len(gold), width)) + signal * draw.normal(size=(len(sizes), width))[gold]
    mixing = draw.normal(size=(width, width)) / np.arange(1, width + 1)[:, None] ** 0.5
    return x @ mixing / 2, np.split(np.arange(len(gold)), np.cumsum(sizes)[:-1])


def fit(x, members, c=1.0, scale=1.0, samples=None):
    samples = samples or [
        (first[: len(second)], second[: len(first)]) for first, second in combinations(members, 2)
    ]
    training = np.arange(len(x)) % FOLDS != np.arange(FOLDS)[:, None]
    scale = np.full(x.shape[1], scale)
    return fit_pairs(x, scale, members, samples, training, c, torch.device("cpu")), samples


def assert_optimal(x, *rest, **named):
    """Both tolerances come as near to the optimum as their size says, on problems of any size."""
    for slack, few_rows in ((25, 0), (1, len(x))):
        with patch.object(logistic_solver, "FEW_ROWS", few_rows):
            assert_near_optimal(slack, x.astype("f4"), *rest, **named)


def assert_near_optimal(slack, x, members, c=1.0, scale=1.0, samples=None):
    fits, samples = fit(x, members, c, scale, samples)
    assert not fits.failed.any()
    for pair, sample in enumerate(samples):
        fold, items = pair % FOLDS, np.concatenate(sample)
        train, second = items % FOLDS != fold, np.arange(len(items)) >= len(sample[0])
        # Centring moves only the intercept, and lets the reference converge.
        z = (x[items] - np.median(x[items].astype(float), axis=0)) / scale
        reference = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-14, max_iter=200)
        expected = reference.fit(z[train], second[train]).decision_function(z)
        weights = fits.weights[pair, fold]
        found = x[items] @ weights + fits.intercepts[pair, fold]

        def objective(log_odds, weights, signs=2 * second - 1, train=train):
            return c * np.logaddexp(0, -signs * log_odds)[train].sum() + weights @ weights / 2

        best = objective(expected, reference.coef_[0])
        assert objective(found, weights * scale) == pytest.approx(best, rel=2e-6 * slack**2)
        # An outlying item magnifies the weights' error by its distance.
        reach = np.maximum(np.linalg.norm(z, axis=1) / np.median(np.linalg.norm(z, axis=1)), 1)
        np.testing.assert_allclose(
            found / reach, expected / reach, rtol=1e-3 * slack, atol=5e-3 * slack
        )
        np.testing.assert_allclose(fits.log_odds[pair][fold], found, rtol=1e-4, atol=5e-4)
        assert fits.lengths[pair, fold] == pytest.approx(
            np.linalg.norm(reference.coef_), rel=1e-3 * slack
        )


@pytest.mark.parametrize("c", [1e-3, 1.0, 100.0])
def test_standardised_features(c):
    x, members = world()
    x = x * np.geomspace(1e-6, 1e3, x.shape[1])
    assert_optimal(x, members, c, scale=x.std(0))


# The reference reaches the limit of float64 before its tolerance.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("width", [40, 300])
@pytest.mark.parametrize("shared", [False, True])
def test_a_few_huge_dimensions_and_a_large_mean(width, shared):
    x, members = world(width=width, signal=0.15)
    x[:, [3, 17, 30]] *= [3e4, 2e3, 500]
    if shared:
        x += 0.1 * x[:, [3]] * np.linspace(-1, 1, width)
    assert_optimal(x + np.linspace(-2e4, 2e4, width), members)


@pytest.mark.parametrize("unit", [1, 100])
def test_separable_classes(unit):
    x, members = world(signal=3)
    assert_optimal(x * unit, members)


def test_close_classes_far_from_the_others():
    x, members = world()
    x[members[0]] += 3e3
    assert_optimal(x, members)


@pytest.mark.parametrize("factor", [300, 1e4])
def test_outlying_items(factor):
    x, members = world(width=100, signal=0.1)
    x[[1, 160, 200]] *= factor
    assert_optimal(x, members)


def test_constant_columns_and_copied_rows_and_columns():
    x, members = world()
    x[:, :2], x[:, 5] = [0, 1234.5], x[:, 6]
    x[10:20], x[150:155] = x[0], x[0]
    assert_optimal(x, members)


def test_far_more_features_than_items():
    assert_optimal(*world((12, 9, 20), width=500, signal=0.1))


def test_far_more_items_than_features():
    x, members = world((1500, 1200), width=320, signal=0.05)
    assert_optimal(x * 30, members)


def test_classes_too_large_for_a_matrix_of_items():
    assert_optimal(*world((50_000, 50_000), width=4))


def test_samples_need_not_be_balanced_or_leading():
    x, (first, second, third) = world()
    samples = [(first[90:], second), (third[::2], first[:140]), (second[5:], third)]
    assert_optimal(x, [first, second, third], samples=samples)


def test_tiny_units_give_the_difference_of_the_means():
    x, members = world((60, 60))
    fits, _ = fit((x * 1e-11).astype("f4"), members)
    first, second = (x[items[items % FOLDS != 0]] for items in members)
    expected = (x - (first.mean(0) + second.mean(0)) / 2) @ (second.sum(0) - first.sum(0)) / 2
    np.testing.assert_allclose(fits.log_odds[0][0].astype(float) * 1e22, expected, atol=0.01)


def test_identical_classes_give_log_odds_of_exactly_zero():
    x, members = world((30, 30, 30))
    x[members[1]] = x[members[0]]
    fits, _ = fit(x.astype("f4"), members)
    assert not fits.log_odds[0].any()
    assert fits.log_odds[1].all()


def test_a_pair_does_not_depend_on_the_others_or_on_its_order():
    x, members = world((150, 30, 70, 200))
    together, samples = fit(x, members)
    alone, _ = fit(x, members, samples=[samples[1][::-1]])
    swapped = -np.roll(alone.log_odds[0], 70, axis=1)
    np.testing.assert_allclose(together.log_odds[1], swapped, atol=0.05)


@pytest.mark.parametrize("width", [100, 1200])
def test_no_fit_ends_above_scikit_learns_default(width):
    x, members = world((400, 150, 300), width, signal=0.1)
    z = (x - x.mean(0)) / x.std(0)
    fits, samples = fit(z.astype("f4"), members)
    for pair, sample in enumerate(samples):
        items, signs = np.concatenate(sample), np.repeat([-1, 1], len(sample[0]))
        rows, signs = z[items[items % FOLDS != 0]], signs[items % FOLDS != 0]
        theirs = LogisticRegression(max_iter=10_000).fit(rows, signs)
        ours, bound = (
            np.logaddexp(0, -signs * (rows @ weights + intercept)).sum() + weights @ weights / 2
            for weights, intercept in [
                (fits.weights[pair, 0], fits.intercepts[pair, 0]),
                (theirs.coef_[0], theirs.intercept_[0]),
            ]
        )
        assert ours <= bound


def test_an_unfinished_fit_says_so(monkeypatch):
    monkeypatch.setattr(logistic_solver, "MAX_ITERATIONS", 3)
    assert fit(*world())[0].failed.all()


def test_a_penalty_too_faint_for_float32_fails_early_and_only_where_classes_separate(monkeypatch):
    searches, search = [], logistic_solver._line_search
    monkeypatch.setattr(
        logistic_solver, "_line_search", lambda *given: searches.append(1) or search(*given)
    )
    assert fit(*world(signal=3), c=1e30)[0].failed.any()
    assert len(searches) < 100
    assert not fit(*world((300, 300), width=5), c=1e30)[0].failed.any()


@given(
    sizes=st.lists(st.integers(3, 90), min_size=2, max_size=3),
    width=st.integers(1, 30),
    signal=st.sampled_from([0, 0.5, 5]),
    unit=st.sampled_from([0.05, 1, 50]),
    seed=st.integers(0, 999),
)
def test_any_small_problem(sizes, width, signal, unit, seed):
    x, members = world(sizes, width, signal, seed)
    assert_optimal(x * unit + 7, members)
