import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import calibration
from sklearn.metrics import brier_score_loss, roc_auc_score

from affexp.numerics.calibration.detection import (
    auc,
    auc_within,
    brier,
    calibration_curve,
    risk_at,
)

seeds = st.integers(0, 1000)


def sample(seed, items=120):
    """Calibrated probabilities with many ties, some on the edges of bins."""
    draw = np.random.default_rng(seed)
    probability = draw.integers(0, 17, items) / 16
    return probability, draw.random(items) < probability, draw


@given(seeds)
def test_auc_and_brier_equal_scikit_learns(seed):
    probability, correct, _ = sample(seed)
    assert auc(probability, correct) == pytest.approx(roc_auc_score(correct, probability))
    assert brier(probability, correct) == pytest.approx(brier_score_loss(correct, probability))


@given(seeds, st.sampled_from([1, 4, 10, 100]))
def test_bins_equal_scikit_learns_and_the_ece_a_plain_sum(seed, count):
    probability, correct, _ = sample(seed)
    bins = calibration_curve(probability, correct, count)
    accuracy, confidence = calibration.calibration_curve(correct, probability, n_bins=count)
    assert bins.accuracy == pytest.approx(accuracy)
    assert bins.confidence == pytest.approx(confidence)
    place = np.ceil(probability * count).clip(1)
    gaps = [abs((correct - probability)[place == one].sum()) for one in set(place)]
    assert bins.ece == pytest.approx(sum(gaps) / len(correct))


def test_base_rates_cannot_carry_the_auc_within_strata():
    strata = np.repeat([7, 3, 5], [10, 20, 4])
    correct = np.concatenate([np.arange(10) < 9, np.arange(20) < 2, np.ones(4, bool)])
    assert auc(strata, correct) > 0.8
    assert auc_within(strata, correct, strata)[1] == 0.5
    areas, mean = auc_within(np.where(strata == 3, correct, ~correct) * 1.0, correct, strata)
    np.testing.assert_equal(areas, [1, np.nan, 0])
    assert mean == pytest.approx(20 / 30)


def test_risk_equals_the_error_rate_of_the_best_items_and_ties_share_their_errors():
    _, correct, draw = sample(0, items=100)
    scores, coverage = draw.random(100), np.array([0.1, 0.5, 1])
    best = correct[np.argsort(-scores)]
    expected = [1 - best[:count].mean() for count in (10, 50, 100)]
    assert risk_at(scores, correct, coverage) == pytest.approx(expected)
    assert risk_at(0 * scores, np.sort(correct), coverage) == pytest.approx([expected[-1]] * 3)
