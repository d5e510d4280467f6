import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from affexp.numerics.inference.agreement import agreement_p
from affexp.numerics.inference.instruments import without_common
from affexp.numerics.inference.jackknife import Groups


@given(st.integers(0, 999))
def test_correlations_equal_scipys_with_each_group_left_out(seed):
    draw = np.random.default_rng(seed)
    numbers, (x, y, z) = draw.integers(6, size=80), draw.normal(size=(3, 80)).cumsum(axis=0) + 1e4
    groups = Groups(numbers, 0.05)
    score = groups.correlation(x, y)
    assert score.value == pytest.approx(pearsonr(x, y)[0])
    rest = [pearsonr(x[numbers != one], y[numbers != one])[0] for one in np.unique(numbers)]
    assert score.left_out == pytest.approx(rest)
    precision = np.linalg.inv(np.cov([x, y, z]))
    partial = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    assert groups.correlation(x, y, z[:, None]).value == pytest.approx(partial)
    found = groups.estimate_r(groups.correlation(x, y, z[:, None]))
    assert (found.low > 0) == (found.p < 0.05)


def test_single_items_get_fishers_interval_and_copies_do_not_narrow_it():
    x, y = np.random.default_rng(0).normal(size=(2, 2000)).cumsum(axis=0)
    for copies in (1, 5):
        groups = Groups(np.arange(2000).repeat(copies), 0.05)
        found = groups.estimate_r(groups.correlation(x.repeat(copies), y.repeat(copies)))
        assert (found.low, found.high) == pytest.approx(pearsonr(x, y).confidence_interval(), 5e-3)


def test_what_is_constant_or_wholly_explained_correlates_with_nothing():
    x, y = np.random.default_rng(0).normal(size=(2, 50))
    groups = Groups(np.arange(50), 0.05)
    for score in (groups.correlation(np.zeros(50), y), groups.correlation(x, y, 3 * x[:, None])):
        assert (score.value, groups.estimate_r(score).p) == (0, 1)


@pytest.mark.parametrize("more", [0, 1])
def test_instruments_take_out_what_a_partial_r_leaves_in(more):
    common, other, *errors = np.random.default_rng(0).normal(size=(6, 20_000))
    first, second = common + more * other + errors[:2]
    measures = (common + errors[2:]).T
    assert Groups(np.arange(20_000), 0.05).correlation(first, second, measures).value > 0.2
    left = pearsonr(*without_common(first, second, measures[:, :1], measures[:, 1:]))[0]
    assert left == pytest.approx(more / 3, abs=0.03)


def test_a_readout_agrees_with_its_own_direction_and_not_with_any_other():
    found = {True: [], False: []}
    for seed in range(60):
        draw = np.random.default_rng(seed)
        lines, y = draw.normal(size=(2, 1, 24)), draw.normal(size=(2, 300, 1))
        for same in found:
            source, second = y * lines[[0, 1 - same]] + draw.normal(size=(2, 300, 24))
            found[same].append(agreement_p(source, y[0], lines[0], second, y[1], 199, seed))
    assert max(found[True]) < 0.05
    assert np.mean(np.array(found[False]) < 0.05) < 0.14


def test_the_auc_of_a_rare_label_has_an_honest_interval():
    positive, held = np.arange(300) < 5, []
    groups = Groups(np.arange(300), 0.05, tails=True)
    for scores in np.random.default_rng(0).normal(size=(300, 300)):
        found = groups.estimate_auc(groups.auc(scores + 1.19 * positive, positive), 5)
        assert (found.low > 0.5) == (found.p < 0.05)
        held.append(found.low < 0.8 < found.high)
    assert np.mean(held) > 0.9
    assert groups.estimate_auc(groups.auc(1.0 * positive, positive), 5).low < 0.7
