import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn.linear_model import Ridge, RidgeCV

from affexp.numerics.inference.kernel_ridge import PENALTIES, held_out_predictions, held_out_r


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(5, 9), st.sampled_from([2, 20]))
def test_equals_nested_scikit_learn(seed, size, width):
    draw = np.random.default_rng(seed)
    x = draw.normal(size=(size, width)) + 3
    y = x[:, 0] + draw.normal(size=size)
    penalties = np.array(PENALTIES) * x.var(axis=0, ddof=1).sum()
    expected = []
    for index in range(size):
        rest = np.arange(size) != index
        penalty = RidgeCV(penalties).fit(x[rest], y[rest]).alpha_
        fit = Ridge(penalty).fit(x[rest], y[rest])
        expected.append(fit.predict(x[[index]])[0] - y[rest].mean())
    assert held_out_predictions(x @ x.T, y[:, None])[0][:, 0] == pytest.approx(expected, abs=1e-7)
    assert held_out_r(x @ x.T, y[:, None])[0] == pytest.approx(np.corrcoef(expected, y)[0, 1])


def test_a_prediction_ignores_its_own_rating():
    draw = np.random.default_rng(0)
    x, y = draw.normal(size=(10, 6)), draw.normal(size=(10, 1))
    both = held_out_predictions(x @ x.T, np.hstack([y, y + 100 * np.eye(10)[:, :1]]))[0]
    assert both[0, 0] == pytest.approx(both[0, 1])
    assert np.abs(both[1:, 0] - both[1:, 1]).max() > 1


def test_leaving_out_the_mean_removes_most_of_the_negative_bias():
    draw = np.random.default_rng(0)
    x = draw.normal(size=(20, 200))
    x[:, 0] *= 10
    y = draw.normal(size=(20, 500))
    usual = held_out_predictions(x @ x.T, y)[0] + (y.sum(axis=0) - y) / 19
    assert pearsonr(usual, y).statistic.mean() / 2 < held_out_r(x @ x.T, y).mean() < 0
    assert held_out_r(x @ x.T, x[:, :1])[0] > 0.9


@pytest.mark.parametrize("gram", [np.zeros((6, 6)), np.eye(6), -np.eye(6)])
def test_classes_that_share_nothing_have_no_r(gram):
    assert np.isnan(held_out_r(gram, np.arange(6.0)[:, None])).all()


def test_covariates_are_fitted_without_the_held_out_row_and_without_a_penalty(monkeypatch):
    monkeypatch.setattr("affexp.numerics.inference.kernel_ridge.PENALTIES", (1.0,))
    draw = np.random.default_rng(0)
    x, y, covariate = draw.normal(size=(9, 4)), draw.normal(size=9), draw.normal(size=(9, 1))
    fixed = np.column_stack([np.ones(9), covariate])
    penalty = np.square(x - fixed @ np.linalg.lstsq(fixed, x)[0]).sum() / 7
    predicted, departures = held_out_predictions(x @ x.T, y[:, None], covariate)
    for index in range(9):
        rest, both = np.arange(9) != index, np.column_stack([fixed, x])
        ridge = np.diag([0, 0, *[penalty] * 4])
        full = both[index] @ np.linalg.solve(
            both[rest].T @ both[rest] + ridge, y[rest] @ both[rest]
        )
        base = fixed[index] @ np.linalg.lstsq(fixed[rest], y[rest])[0]
        assert (predicted[index, 0], departures[index, 0]) == pytest.approx(
            (full - base, y[index] - base)
        )
