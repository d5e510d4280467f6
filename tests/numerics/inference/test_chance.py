import numpy as np
import pytest
from scipy.stats import fisher_exact

from affexp.numerics.inference.chance import chance_p


def test_one_fold_of_single_items_is_fishers_exact_test():
    truth, predicted = np.repeat([-1, 1], 15), np.repeat([-1, 1, -1, 1], [10, 5, 6, 9])
    p = chance_p(np.array([predicted, np.ones(30)]), truth, np.arange(30), np.zeros(30), 9999, 0)
    exact = fisher_exact([[10, 5], [6, 9]], alternative="greater").pvalue
    assert p == pytest.approx([exact, 1], abs=0.015)


def passes(design, effect, grouped=True, repeats=200):
    """The share of experiments in which a nearest-mean probe, split by subject, beats chance."""
    draw, subjects = np.random.default_rng(0), np.repeat(np.arange(20), 8)
    truth = {
        "within": np.tile([-1, 1], 80),
        "between": np.where(subjects < 10, -1, 1),
        "skewed": np.where((subjects < 10) ^ (np.arange(160) % 8 == 0), -1, 1),
    }[design]
    folds, groups, p = subjects % 5, subjects if grouped else np.arange(160), []
    for seed in range(repeats):
        x = draw.normal(size=(20, 30))[subjects] + draw.normal(size=(160, 30))
        x[:, 0] += effect * truth
        predicted = np.zeros(160)
        for test in folds == np.arange(5)[:, None]:
            predicted[test] = np.sign((x[test] - x[~test].mean(0)) @ (truth[~test] @ x[~test]))
        p.append(chance_p(predicted[None], truth, groups, folds, 99, seed)[0])
    return np.mean(np.array(p) < 0.05)


@pytest.mark.parametrize("design", ["within", "between", "skewed"])
def test_subject_effects_alone_do_not_beat_chance_and_real_ones_do(design):
    assert passes(design, effect=0) <= 0.07
    assert passes(design, effect=3, repeats=20) >= 0.9


def test_ignoring_the_subjects_would_raise_false_alarms():
    assert passes("between", effect=0, grouped=False) > 0.12
