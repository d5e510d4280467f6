import numpy as np
import pytest
from scipy import stats

from affexp.numerics.inference.differences import (
    Difference,
    bootstrap_difference,
    holm,
    jackknife_difference,
)
from affexp.numerics.inference.jackknife import Score
from affexp.numerics.inference.redraws import Bootstrapped


def mean_score(values):
    return Score(values.mean(), np.array([np.delete(values, n).mean() for n in range(len(values))]))


def paired_samples(count):
    draw = np.random.default_rng(0)
    first = 5 * draw.normal(size=count)
    return first, first + 0.3 + draw.normal(size=count)


def test_the_jackknife_of_two_means_is_the_paired_t_test():
    first, second = paired_samples(25)
    found = jackknife_difference(mean_score(first), mean_score(second), freedom=24)
    expected = stats.ttest_rel(second, first)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.interval(0.1) == pytest.approx(tuple(expected.confidence_interval(0.9)))


def test_the_bootstrap_of_two_means_is_close_to_the_paired_t_test():
    first, second = paired_samples(60)
    rows = np.random.default_rng(1).integers(60, size=(8000, 60))
    estimates = (Bootstrapped(one.mean(), one[rows].mean(axis=1)) for one in (first, second))
    expected = stats.ttest_rel(second, first).confidence_interval()
    found = bootstrap_difference(*estimates, groups=60).interval(0.05)
    assert found == pytest.approx(tuple(expected), abs=0.01)


@pytest.mark.parametrize(("value", "end"), [(0.3, 0), (-0.3, 1)])
def test_p_is_the_level_at_which_the_interval_reaches_zero(value, end):
    found = Difference(value, value - 0.02, value + 0.01, 0.1, 12, candidates=(3, 30))
    assert found.interval(found.p)[end] == pytest.approx(0, abs=1e-9)


def test_the_best_of_many_layers_does_not_beat_one_layer_by_luck():
    peaks = np.random.default_rng(0).normal(size=(2000, 2, 30))
    gaps = peaks[:, 1].max(axis=1) - peaks[:, 0, 0]

    def rate(candidates):
        return np.mean([Difference(x, x, x, 2**0.5, 1e6, candidates).p < 0.05 for x in gaps])

    assert rate((1, 30)) < 0.05 < 0.2 < rate((1, 1))


def test_seeds_that_share_their_items_do_not_narrow_the_interval():
    one = Difference(0.2, 0.2, 0.2, 0.1, 50)
    assert Difference.mean([one] * 5).interval(0.05) == pytest.approx(one.interval(0.05))


def test_seeds_that_scatter_far_beyond_their_errors_get_the_t_test_over_seeds():
    values = [0.12, -0.06, 0.09]
    found = Difference.mean([Difference(x, x, x, 1e-4, 500) for x in values])
    assert found.p == pytest.approx(stats.ttest_1samp(values, 0).pvalue, rel=1e-3)


def test_two_groups_that_differ_by_the_same_count_prove_nothing():
    first, second = (mean_score(np.array(right) / 30) for right in ([15, 12], [17, 14]))
    assert jackknife_difference(first, second, freedom=1, step=1 / 60).p > 0.05


def test_holm_on_a_worked_example():
    found = holm(np.array([0.01, 0.04, 0.03, 0.005, 0.7, 0.6]))
    assert found == pytest.approx([0.05, 0.12, 0.12, 0.03, 1, 1])
