import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from affexp.numerics.arrays import batches
from affexp.numerics.inference.permutation import corrected_p, p_value, shuffles
from tests.support.distances import seeds


@given(seeds)
def test_p_values_equal_a_count(seed):
    draw = np.random.default_rng(seed)
    observed, null = draw.integers(-3, 4, 4), draw.integers(-3, 4, (4, 19)).astype(float)
    for value, row, p, corrected in zip(
        observed, null, p_value(observed, null), corrected_p(observed, null), strict=True
    ):
        assert p == (1 + sum(drawn >= value for drawn in row)) / 20
        assert corrected == (1 + sum(max(drawn) >= value for drawn in null.T)) / 20


def test_a_tie_counts_however_it_was_rounded():
    assert p_value(0.1 + 0.2, np.full(9, 0.3)) == 1
    assert p_value(0.3001, np.full(9, 0.3)) == 0.1


def test_an_undefined_layer_stays_undefined_and_spoils_no_other():
    p = corrected_p(np.array([np.nan, 2]), np.array([[np.nan] * 3, [1, 1, 3]]))
    assert p == pytest.approx([np.nan, 0.5], nan_ok=True)


def test_every_order_is_as_likely():
    orders = shuffles(3, 600, np.random.default_rng(0))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert chisquare(counts).pvalue > 0.01


@given(st.integers(0, 50), st.integers(1, 30))
def test_batches_cover_everything_once(count, size):
    covered = [index for batch in batches(count, size, 20) for index in range(99)[batch]]
    assert covered == list(range(count))
