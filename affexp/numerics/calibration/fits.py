"""Small fits that turn evidence into probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_softmax

_NEWTON_STEPS = 100
_TOLERANCE = 1e-10
# Keeps the fit defined where a score does not vary.
_SLIGHT_PENALTY = 1e-6


@dataclass(frozen=True, eq=False)
class Logistic:
    """A fitted logistic regression."""

    weights: np.ndarray
    intercept: float

    def log_odds(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.intercept

    def probability(self, x: np.ndarray) -> np.ndarray:
        return expit(self.log_odds(x))


def fit_logistic(x: np.ndarray, targets: np.ndarray, penalty: float | np.ndarray) -> Logistic:
    """Minimise the summed cross-entropy plus `penalty * weights**2 / 2`, by Newton's method.

    Unlike scikit-learn's, it takes targets between 0 and 1, and a penalty for each column of the
    items x columns `x`. The intercept is free.
    """
    design, ridge = _with_intercept(x, penalty)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ weights
        return np.logaddexp(0, odds).sum() - targets @ odds + ridge @ weights**2 / 2, expit(odds)

    def slopes(weights: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (fitted - targets) @ design + ridge * weights, _hessian(design, fitted, ridge)

    weights = _newton(loss, slopes, len(ridge), len(x))
    return Logistic(weights[:-1], weights[-1] - x.mean(axis=0) @ weights[:-1])


def fit_rising(x: np.ndarray, targets: np.ndarray, penalty: float) -> Logistic:
    """A logistic fit without the columns whose weight would be negative."""
    used = np.ones(x.shape[1], bool)
    while (fit := fit_logistic(x * used, targets, penalty)).weights.min() < 0:
        used[fit.weights.argmin()] = False
    return fit


def left_out_log_odds(
    fit: Logistic, x: np.ndarray, targets: np.ndarray, penalty: float | np.ndarray
) -> np.ndarray:
    """Nearly the log-odds that each item would get from a fit without it: one Newton step away."""
    (design, ridge), fitted = _with_intercept(x, penalty), fit.probability(x)
    reach = ((design @ np.linalg.inv(_hessian(design, fitted, ridge))) * design).sum(axis=1)
    return fit.log_odds(x) + (fitted - targets) * reach / (1 - fitted * (1 - fitted) * reach)


def fit_platt(scores: np.ndarray, correct: np.ndarray) -> Logistic:
    """Platt's sigmoid of items x 1 scores. His smoothed targets keep a small sample modest."""
    right, wrong = correct.sum(), (~correct).sum()
    targets = np.where(correct, (right + 1) / (right + 2), 1 / (wrong + 2))
    return fit_logistic(scores, targets, _SLIGHT_PENALTY)


def fit_softmax(
    terms: np.ndarray, offsets: np.ndarray, gold: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """The weights under which `softmax(terms @ weights + offsets)` makes the gold labels likeliest.

    `terms` is items x labels x terms, so all labels share the weights: a conditional logit. The
    summed cross-entropy is penalised by `penalty * weights**2 / 2`.
    """
    flat, chosen = terms.reshape(-1, terms.shape[2]), (np.arange(len(gold)), gold)
    observed = terms[chosen].sum(axis=0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax((flat @ weights).reshape(len(gold), -1) + offsets, axis=1)
        return penalty @ weights**2 / 2 - logs[chosen].sum(), np.exp(logs)

    def slopes(weights: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = (fitted[:, None] @ terms)[:, 0]
        hessian = (flat.T * fitted.ravel()) @ flat - means.T @ means + np.diag(penalty)
        return means.sum(axis=0) - observed + penalty * weights, hessian

    return _newton(loss, slopes, len(penalty), len(gold))


def _newton(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    slopes: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
    size: int,
    items: int,
) -> np.ndarray:
    """The minimum of a convex loss, which also returns the fitted values that `slopes` takes."""
    weights = np.zeros(size)
    current, fitted = loss(weights)
    for _ in range(_NEWTON_STEPS):
        gradient, hessian = slopes(weights, fitted)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _TOLERANCE * items:
            return weights - step
        while (found := loss(weights - step))[0] > current:
            step /= 2
        weights, (current, fitted) = weights - step, found
    return weights


def _with_intercept(x: np.ndarray, penalty: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    design = np.column_stack([x - x.mean(axis=0), np.ones(len(x))])
    return design, np.append(np.broadcast_to(penalty, x.shape[1]), 0)


def _hessian(design: np.ndarray, fitted: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    weighted = design * np.sqrt(fitted * (1 - fitted))[:, None]
    return weighted.T @ weighted + np.diag(ridge)
