from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from affexp.cache import Cache
from affexp.errors import AffexpError
from affexp.numerics.logistic import pairs as logistic
from affexp.numerics.logistic import solver as logistic_solver
from affexp.settings import make_settings
from affexp.study import probes
from affexp.study.stages import Study
from tests.support.worlds import feature_set, plane_study

SIZES = (60, 23, 41, 12)


def uneven_study(features=None, seed=0, protocol=None, **analysis):
    draw = np.random.default_rng(0)
    gold = draw.permutation(np.repeat(np.arange(len(SIZES)), SIZES))
    if features is None:
        features = draw.normal(size=(2, len(gold), 6)) + draw.normal(size=(len(SIZES), 6))[gold] / 2
        features = features * [1, 1, 0.1, 5, 300, 1] + 40
    settings = make_settings(
        seed=seed, protocol=protocol or {}, analysis={"min_class_count": 10} | analysis
    )
    return Study(settings, feature_set(features.astype("f4"), "abcd", gold))


@pytest.fixture
def fitted(monkeypatch):
    """The number of pairs in each call of the solver."""
    calls, fit_pairs = [], logistic.fit_pairs

    def counting(x, scale, members, samples, *rest):
        calls.append(len(samples))
        return fit_pairs(x, scale, members, samples, *rest)

    monkeypatch.setattr(logistic, "fit_pairs", counting)
    return calls


@pytest.mark.parametrize("robust", [True, False])
def test_equals_a_plain_scikit_learn_loop(robust):
    study = uneven_study(protocol={"standardize": robust, "cross_validate": robust}, probe_c=0.5)
    selection, x = study.selection, study.readings.layer(1).astype(float)
    z = StandardScaler(with_std=robust).fit_transform(x)
    found, held_out = study.probes.at(1), study.probes.held_out(1)
    assert found.weights.shape == (6, 5 if robust else 1, 6)
    for index, pair in enumerate(selection.pairs):
        items = np.concatenate(selection.pair_sample(*pair))
        second, expected = study.readings.gold == pair[1], np.full(len(x), np.nan)
        for fold in selection.test_folds:
            train, test = (items[(selection.folds[items] == fold) == side] for side in (0, 1))
            fit = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12)
            expected[test] = fit.fit(z[train], second[train]).decision_function(z[test])
            log_odds = x @ found.weights[index, fold] + found.intercepts[index, fold]
            np.testing.assert_allclose(log_odds, fit.decision_function(z), atol=0.02)
            assert found.lengths[index, fold] == pytest.approx(np.linalg.norm(fit.coef_), rel=1e-2)
        tested = study.probes.held_out_items(*pair)
        assert tested.tolist() == items[np.isfinite(expected[items])].tolist()
        np.testing.assert_allclose(held_out[index], expected[tested], atol=0.02)
        assert study.probes.accuracy(1)[index] == np.mean((expected[tested] > 0) == second[tested])


def test_noise_scores_chance_and_a_signal_scores_above_it():
    noise, signal = (plane_study(width=100, layers=1, signal=size) for size in (0, 5))
    assert noise.probes.accuracy(0).mean() == pytest.approx(0.5, abs=0.05)
    assert signal.probes.accuracy(0).mean() > 0.8


def test_constant_features_score_exactly_one_half():
    study = uneven_study(np.full((1, sum(SIZES), 3), 0.1))
    assert study.probes.accuracy(0).tolist() == [0.5] * 6
    assert not study.probes.at(0).lengths.any()


def test_a_lower_class_count_fits_only_the_new_pairs(fitted):
    few, many = uneven_study(min_class_count=20), uneven_study()
    before, after = few.probes.at(0), many.probes.at(0)
    assert fitted == [3, 3]
    np.testing.assert_array_equal(after.weights[[0, 1, 3]], before.weights)
    uneven_study(min_class_count=30, isomap_k=3, distance="cosine").probes.at(0)
    assert fitted == [3, 3]


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"probe_c": 2.0},
        {"items_per_class": 10},
        {"protocol": {"standardize": False}},
        {"protocol": {"cross_validate": False}},
        {"protocol": {"folds": 4}},
        {"features": np.eye(sum(SIZES), 6)[None]},
    ],
)
def test_whatever_decides_a_probe_is_in_its_key(fitted, change):
    uneven_study().probes.accuracy(0)
    uneven_study(**change).probes.accuracy(0)
    assert fitted == [6, 6]


def test_cached_probes_load_no_vectors():
    first = uneven_study()
    expected = first.probes.accuracy(0)
    seconds = first.probes.seconds
    again = first.on(replace(first.readings, layer=lambda _: pytest.fail("loaded"))).probes
    np.testing.assert_array_equal(again.accuracy(0), expected)
    assert len(again.held_out(0)) == 6
    assert again.seconds == seconds > 0
    assert (first.probes.accuracy(1) != expected).any()


def test_weights_are_stored_only_on_request_and_damaged_ones_are_fitted_again(fitted, capsys):
    study = uneven_study()
    study.probes.fit(study.layers)
    assert not list(study.cache.root.glob("hyperplanes/*/*.safetensors"))
    fitted.clear()
    expected = study.probes.at(0).weights
    (part,) = study.cache.root.glob("hyperplanes/*/*.safetensors")
    part.write_bytes(part.read_bytes()[:-9])
    study.probes.accuracy(0), study.probes.held_out(0)
    assert fitted == [6]
    assert "damaged" not in capsys.readouterr().err
    np.testing.assert_array_equal(study.probes.at(0).weights, expected)
    assert fitted == [6, 6]


def test_batches_do_not_change_the_result(fitted, monkeypatch, tmp_path):
    whole = uneven_study().probes.held_out(0)
    monkeypatch.setenv("AFFEXP_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(probes, "BATCH_VALUES", 600)
    study = uneven_study()
    for found, expected in zip(study.probes.held_out(0), whole, strict=True):
        np.testing.assert_allclose(found, expected, atol=0.02)
    assert len(list(study.cache.root.glob("probes/*/*.safetensors"))) == len(fitted) - 1 > 1


def test_concurrent_jobs_fit_once(fitted):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: uneven_study().probes.accuracy(0).tolist(), range(4)))
    assert fitted == [6]
    assert results == results[:1] * 4


def test_a_probe_that_does_not_converge_stops_the_run_and_is_not_cached(monkeypatch):
    monkeypatch.setattr(logistic_solver, "MAX_ITERATIONS", 2)
    study = uneven_study()
    with pytest.raises(AffexpError, match=r"'a' against 'b' in layer 1 .* analysis\.probe_c"):
        study.probes.accuracy(1)
    assert not list(study.cache.root.glob("probes/*/*.safetensors"))


def test_layers_side_by_side_give_the_scores_of_one_at_a_time(several_threads):
    together, apart = (replace(uneven_study(), cache=Cache.temporary()) for _ in range(2))
    together.probes.fit(together.layers)
    for layer in apart.layers:
        found, expected = (np.concatenate(one.probes.held_out(layer)) for one in (together, apart))
        np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_loop_over_all_pairs_soon_fits_the_layer_at_once(fitted):
    study = plane_study(classes=6, items=30, layers=1)
    for pair in combinations(study.selection.classes, 2):
        study.probe(*pair, 0)
    assert fitted == [1, 1, 1, 1, 1, 10]


def test_the_size_estimate_covers_a_default_runs_scores():
    study = plane_study(classes=4, items=2000, layers=1, errors=0.7)
    for one in (
        study,
        study.with_analysis(items="correct"),
        study.with_analysis(items_per_class=99),
    ):
        one.probes.fit([0])
    stored = sum(part.stat().st_size for part in study.cache.root.glob("probes/*/*.safetensors"))
    assert 0.5 < stored / probes.stored_bytes([2000] * 4, 1) < 1
