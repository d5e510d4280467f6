import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from affexp.numerics.calibration.fits import (
    fit_logistic,
    fit_platt,
    fit_rising,
    fit_softmax,
    left_out_log_odds,
)


def sample(seed, items=200, signal=1.0):
    draw = np.random.default_rng(seed)
    x = draw.normal(size=(items, 4))
    return x + 3, draw.random(items) < expit(signal * (x[:, 0] - x[:, 1]) - 1)


@given(st.integers(0, 1000), st.sampled_from([0.0, 1.0, 1000.0]), st.sampled_from([0.01, 1, 50]))
def test_the_fit_reaches_scikit_learns_optimum_on_separable_data_too(seed, signal, penalty):
    x, y = sample(seed, signal=signal)
    reference = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-12).fit(x, y)
    found = fit_logistic(x, y, penalty).probability(x)
    np.testing.assert_allclose(found, reference.predict_proba(x)[:, 1], atol=1e-6)


def test_a_penalty_per_column_equals_rescaling_the_columns():
    x, y = sample(0)
    scale = np.array([1e-3, 1, 10, 1e3])
    np.testing.assert_allclose(
        fit_logistic(x * scale, y, scale**2).log_odds(x * scale), fit_logistic(x, y, 1).log_odds(x)
    )


def test_a_rising_fit_is_the_fit_of_its_rising_columns():
    x, y = sample(0)
    alone = fit_logistic(x[:, :1], y, 1).weights[0]
    assert list(fit_rising(x[:, :2], y, 1).weights) == [pytest.approx(alone), 0]
    assert fit_rising(x[:, 1:2], y, 1).probability(x[:, 1:2]) == pytest.approx(y.mean())


def test_left_out_log_odds_are_near_those_of_refits():
    x, y = sample(0, items=80)
    fit = fit_logistic(x, y, 1)
    exact = [
        fit_logistic(x[keep], y[keep], 1).log_odds(x[~keep])[0] for keep in ~np.eye(80, dtype=bool)
    ]
    error = np.abs(left_out_log_odds(fit, x, y, 1) - exact).max()
    assert error < 0.05 * np.abs(fit.log_odds(x) - exact).max()


def test_platt_equals_scikit_learns_sigmoid_calibration():
    model, (x, y) = LogisticRegression().fit(*sample(0)), sample(1, items=60, signal=0.4)
    reference = CalibratedClassifierCV(FrozenEstimator(model), method="sigmoid").fit(x, y)
    scores = model.decision_function(x)[:, None]
    found = fit_platt(scores, y).probability(scores)
    np.testing.assert_allclose(found, reference.predict_proba(x)[:, 1], atol=1e-4)


def test_platt_stays_modest_on_two_items_and_on_constant_scores():
    scores, correct = np.array([[-9.0], [9.0]]), np.array([False, True])
    assert fit_platt(scores, correct).probability(scores) == pytest.approx([1 / 3, 2 / 3], 1e-4)
    assert fit_platt(0 * scores, correct).probability(scores) == pytest.approx([0.5, 0.5])


def test_the_softmax_fit_finds_planted_weights_and_the_optimum_of_its_loss():
    draw = np.random.default_rng(0)
    terms, prior = 4 * draw.normal(size=(4000, 3, 2)), np.log([0.7, 0.2, 0.1])
    gold = draw.multinomial(1, softmax(terms @ [0.3, -0.5] + prior, axis=1)).argmax(axis=1)
    assert fit_softmax(terms, prior, gold, np.zeros(2)) == pytest.approx([0.3, -0.5], rel=0.08)

    def loss(weights):
        chances = softmax(terms @ weights + prior, axis=1)[range(4000), gold]
        return 1500 * weights[0] ** 2 - np.log(chances).sum()

    best = minimize(loss, [0, 0]).x
    assert fit_softmax(terms, prior, gold, np.array([3000, 0])) == pytest.approx(best, abs=1e-5)
