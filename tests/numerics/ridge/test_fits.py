import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affexp.numerics.ridge.fits import blend, frozen_fit, nested_fit
from affexp.numerics.ridge.path import PENALTIES


def world(items, width, seed=0, folds=4):
    """Correlated columns of very different sizes and means, and targets of rising noise."""
    draw = np.random.default_rng(seed)
    x = draw.normal(size=(items, width)) + draw.normal(size=(items, 3)) @ draw.normal(
        size=(3, width)
    )
    y = x[:, :3] + draw.normal(size=(items, 3)) * [0.3, 2, 6] + [0, 1000, -5]
    x = (x + 20) * np.geomspace(0.01, 1000, width)
    return x.astype(np.float32), y, draw.permutation(items) % folds


def ridge(x, y, penalty):
    return make_pipeline(StandardScaler(), Ridge(penalty)).fit(x.astype(float), y)


@settings(max_examples=12)
@given(st.sampled_from([(200, 12), (200, 90), (40, 150)]), st.integers(0, 999))
def test_the_ridge_equals_scikit_learns_and_its_weights_are_for_raw_vectors(shape, seed):
    x, y, folds = world(*shape, seed)
    fit = nested_fit(x, y, folds)
    for target, fold in np.ndindex(3, 4):
        test, close = folds == fold, 5e-3 * y[:, target].std()
        theirs = ridge(x[~test], y[~test, target], fit.penalties[target, fold]).predict(x[test])
        mean = fit.means[target, fold]
        assert fit.predictions[target, fold, test] + mean == pytest.approx(theirs, abs=close)
        raw = x[test] @ fit.weights[target, fold].astype(float) + fit.offsets[target, fold]
        assert raw + mean == pytest.approx(theirs, abs=close)


def test_the_penalty_is_that_of_a_grid_search_over_the_training_folds():
    x, y, folds = world(240, 30)
    nested, frozen, grid = nested_fit(x, y, folds), frozen_fit(x, y, folds), 30 * PENALTIES
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()),
        {"ridge__alpha": grid},
        scoring="neg_mean_squared_error",
        cv=LeaveOneGroupOut(),
    )
    for target in (1, 2):
        train = folds != target
        search.fit(x[train].astype(float), y[train, target], groups=folds[train])
        assert nested.penalties[target, target] == pytest.approx(
            search.best_params_["ridge__alpha"], 1e-4
        )
    search.fit(x.astype(float), y[:, 2], groups=folds)
    assert frozen.predict(x)[:, 2] == pytest.approx(search.predict(x), abs=0.01)
    assert frozen.errors[2] == pytest.approx(-search.best_score_ / y[:, 2].var(), 1e-3)
    assert len(set(nested.penalties[:, 0].round())) == 3


def test_a_folds_own_ratings_decide_nothing_about_it():
    x, y, folds = world(200, 12)
    changed = np.where(folds[:, None] == 1, 2 * y.mean(axis=0) - y, y)
    before, after = nested_fit(x, y, folds), nested_fit(x, changed, folds)
    assert after.predictions[:, 1] == pytest.approx(before.predictions[:, 1], abs=5e-3)
    assert after.predictions[:, 0] != pytest.approx(before.predictions[:, 0], abs=0.3)


def test_missing_ratings_constant_columns_and_sparse_vectors():
    x, y, folds = world(200, 12)
    x[:, 4], x[folds != 0, 5], y[::3, 1] = 7, 1, np.nan
    given_x, fit, known = x.copy(), nested_fit(x, y, folds), ~np.isnan(y[:, 1])
    assert np.array_equal(x, given_x)
    assert np.array_equal(np.isnan(fit.predictions[:, 0]).T, np.isnan(y))
    train, test = known & (folds != 0), known & (folds == 0)
    theirs = ridge(x[train], y[train, 1], fit.penalties[1, 0]).predict(x[test])
    assert fit.predictions[1, 0, test] + fit.means[1, 0] == pytest.approx(theirs, abs=0.01)

    words = np.random.default_rng(0).poisson(0.1, (200, 300)).astype(np.float32)
    target = words[:, :40].sum(axis=1, keepdims=True).astype(float)
    fit = nested_fit(sparse.csr_array(words), target, folds)
    theirs = Ridge(fit.penalties[0, 0]).fit(words[folds != 0], target[folds != 0, 0])
    ours = fit.predictions[0, 0, folds == 0] + fit.means[0, 0]
    assert ours == pytest.approx(theirs.predict(words[folds == 0]), abs=0.01)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_identical_vectors_predict_the_mean(form):
    _, y, folds = world(200, 12)
    assert not nested_fit(form(np.full((200, 9), 0.37, np.float32)), y, folds).predictions.any()


def test_memory_stays_near_one_layer_at_width_8192():
    x = np.random.default_rng(0).standard_normal((600, 8192), np.float32)
    tracemalloc.start()
    nested_fit(x, x[:, :1].astype(float), np.arange(600) % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # One scatter matrix alone would take 268 MB.
    assert peak < x.nbytes + 50e6


def test_a_blend_finds_its_parts_and_never_turns_a_fit_round():
    parts = np.random.default_rng(0).normal(size=(3, 500))
    weights, best = blend(parts, 0.2 * parts[0] + 0.7 * parts[2])
    assert weights == pytest.approx([0.2, 0, 0.7], abs=1e-9) and best == 2
    assert blend(parts[:1], -parts[0])[0].tolist() == [1]
