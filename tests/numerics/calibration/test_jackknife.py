import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score

from affexp.numerics.calibration.detection import calibration_curve
from affexp.numerics.calibration.jackknife import Jackknife


def sample(seed, items):
    """Calibrated probabilities with many ties."""
    draw = np.random.default_rng(seed)
    probability = draw.integers(0, 17, items) / 16
    return probability, draw.random(items) < probability, draw


def test_the_intervals_follow_from_really_leaving_each_group_out():
    probability, correct, draw = sample(0, 200)
    rival, groups = draw.integers(0, 5, 200) + correct, 7 * draw.geometric(0.15, 200)
    names, sizes = np.unique(groups, return_counts=True)
    t = stats.t.ppf(0.95, 200**2 / (sizes**2).sum() - 1)

    def value_and_reach(metric):
        left_out = [metric(groups != name) for name in names]
        return metric(groups >= 0), t * np.sqrt(1.5 * (len(names) - 1) * np.var(left_out))

    def area(rows, scores=probability):
        return roc_auc_score(correct[rows], scores[rows])

    jackknife = Jackknife(correct, groups, 0.1)
    gain, reach = value_and_reach(lambda rows: area(rows) - area(rows, rival))
    assert jackknife.gain(probability, rival, gain) == pytest.approx((gain - reach, gain + reach))
    for method, metric in (
        (jackknife.auc, area),
        (jackknife.brier, lambda rows: brier_score_loss(correct[rows], probability[rows])),
    ):
        value, reach = value_and_reach(metric)
        low, high = method(probability, value)
        assert low < value < high
        # Wilson's ends lie one reach away, with the variance of a share that has their value.
        for end in (low, high):
            scale = np.sqrt(end * (1 - end) / (value * (1 - value)))
            assert abs(end - value) == pytest.approx(reach * scale)


def test_a_perfect_auc_of_few_items_is_uncertain():
    correct = np.arange(20) < 5
    low, high = Jackknife(correct, np.arange(20), 0.05).auc(1.0 * correct, 1.0)
    assert 0.2 < low < 0.9
    assert high == 1


def test_there_is_no_interval_where_one_group_has_all_the_errors():
    correct, groups = np.arange(9) > 1, np.arange(9)
    assert Jackknife(correct, groups % 3, 0.05).possible
    assert not Jackknife(correct, groups // 3, 0.05).possible


def test_the_interval_of_the_ece_covers_a_true_error_of_zero_and_exposes_a_large_one():
    covered = []
    for seed in range(60):
        probability, correct, _ = sample(seed, 500)
        jackknife = Jackknife(correct, np.arange(500), 0.05)
        covered.append(
            [
                jackknife.ece(p, 10, calibration_curve(p, correct, 10).ece, 0)[0] == 0
                for p in (probability, probability**3)
            ]
        )
    calibrated, distorted = np.mean(covered, axis=0)
    assert calibrated >= 0.87
    assert distorted == 0
