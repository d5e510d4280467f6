import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest

from affexp.numerics.inference.shape import (
    Covariates,
    Grams,
    adds_to,
    carried_test,
    held_out_test,
    shared_part,
)

VALENCE = np.linspace(-1, 1, 16)


def grams(means):
    return means @ means.mT


def carried(matrices, valence, target, draws, seed):
    covariates = Covariates(valence[:, None], np.empty((16, 0)))
    return carried_test(Grams(matrices, matrices, np.ones(16)), covariates, target, draws, seed)


@given(st.integers(0, 999))
def test_the_shared_part_drops_covariates_and_own_variance(seed):
    draw = np.random.default_rng(seed)
    design = np.column_stack([np.ones(16), VALENCE])
    projector = np.eye(16) - design @ np.linalg.pinv(design)
    nuisance = np.diag(draw.exponential(size=16)) + grams(design @ draw.normal(size=(2, 3)))
    gram = grams(draw.normal(size=(16, 4)))
    assert not shared_part(nuisance, projector).any()
    assert shared_part(gram, projector).any()
    assert shared_part(gram + nuisance, projector) == pytest.approx(
        shared_part(gram, projector), abs=1e-6
    )


def test_corrected_p_is_uniform_on_noise_in_layers_of_any_scale():
    draw = np.random.default_rng(0)
    scales = np.array([1, 30, 1000])[:, None, None]
    found = [
        carried(grams(scales * draw.normal(size=(3, 16, 8))), VALENCE, VALENCE**2, 99, seed)
        for seed in range(200)
    ]
    assert kstest([test.p_corrected.min() for test in found], "uniform").pvalue > 0.01
    assert np.mean([test.p.min() < 0.05 for test in found]) > 0.06


def test_extreme_classes_that_merely_stand_apart_are_no_curvature():
    draw = np.random.default_rng(0)
    spread = 0.5 + np.abs(VALENCE[:, None]) ** 4
    curvature = VALENCE**2 - np.mean(VALENCE**2)
    fired, plain = [], []
    for seed in range(150):
        gram = grams(spread * draw.normal(size=(16, 100)))
        fired.append(carried(gram[None], VALENCE, VALENCE**2, 99, seed).p[0] < 0.05)
        null = draw.permuted(np.tile(curvature, (99, 1)), axis=1)
        plain.append(np.mean(((null @ gram) * null).sum(1) >= curvature @ gram @ curvature) < 0.05)
    assert np.mean(fired) < 0.09
    assert np.mean(plain) > 0.5


def test_a_faint_layer_is_found_beside_a_loud_one():
    means = np.random.default_rng(0).normal(size=(2, 16, 8)) * [[[1e-3]], [[1e3]]]
    means[0, :, :2] += 2e-2 * np.column_stack([VALENCE, VALENCE**2])
    test = carried(grams(means), VALENCE, VALENCE**2, 199, 0)
    assert test.p_corrected[0] < 0.05 < test.p_corrected[1]


def test_an_exact_line_has_no_curvature():
    test = carried(grams(VALENCE[None, :, None] * [1.0, 3.0]), VALENCE, VALENCE**2, 99, 0)
    assert test.p_corrected[0] == 1


def test_the_order_of_the_classes_does_not_matter():
    draw = np.random.default_rng(0)
    means, order = draw.normal(size=(2, 16, 8)), draw.permutation(16)
    target = draw.normal(size=16)
    for run in (
        lambda i: carried(grams(means[:, i]), VALENCE[i], target[i], 99, 0),
        lambda i: held_out_test(grams(means[:, i]), target[i], 99, 0),
    ):
        assert run(order).p_corrected == pytest.approx(run(np.arange(16)).p_corrected)


def test_a_linear_function_adds_nothing():
    assert adds_to(VALENCE, VALENCE**2)
    assert not adds_to(VALENCE, 3 - 2 * VALENCE)
    assert not adds_to(np.sign(VALENCE), np.sign(VALENCE) ** 2)


def test_uneven_steps_along_one_line_are_no_curvature_even_in_a_wide_space():
    draw, uneven = np.random.default_rng(0), VALENCE * np.where(VALENCE < 0, 3, 1)
    fired = []
    for seed in range(100):
        means = draw.normal(size=(16, 2000)) / 45
        means[:, 0] += uneven
        fired.append(carried(grams(means[None]), VALENCE, VALENCE**2, 99, seed).p[0] < 0.05)
    assert np.mean(fired) < 0.1
    means[:, 1] += np.abs(VALENCE)
    assert carried(grams(means[None]), VALENCE, VALENCE**2, 99, 0).p[0] < 0.05
