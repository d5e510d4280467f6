"""scikit-learn's pair probes. Imports nothing of affexp, so that its workers need not either."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from joblib import Parallel, cpu_count, delayed
from sklearn.linear_model import LogisticRegression

DEFAULT_TOLERANCE = LogisticRegression().tol
PlainFit = tuple[np.ndarray, np.ndarray, float]


@contextmanager
def started_workers(count: int = -1) -> Iterator[Parallel]:
    """Yield workers that have done their imports, by default one for each core."""
    with Parallel(n_jobs=count) as parallel:
        parallel(delayed(LogisticRegression)() for _ in range(4 * cpu_count()))
        yield parallel


def fit_pair(z: np.ndarray, items: np.ndarray, folds: np.ndarray, tolerance: float) -> PlainFit:
    """scikit-learn's weights and intercepts for each fold, and the accuracy over all folds."""
    second = np.arange(len(items)) >= len(items) // 2
    weights, intercepts, right = [], [], 0
    for fold in np.unique(folds):
        test = folds == fold
        fit = LogisticRegression(tol=tolerance, max_iter=100_000).fit(
            z[items[~test]], second[~test]
        )
        weights.append(fit.coef_[0])
        intercepts.append(fit.intercept_[0])
        right += np.sum(fit.predict(z[items[test]]) == second[test])
    return np.array(weights), np.array(intercepts), right / len(items)
