import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affexp.numerics.inference import bootstrap
from affexp.numerics.inference.bootstrap import group_weights, interval


@given(st.lists(st.integers(-3, 9), min_size=1, max_size=30), st.integers(1, 9))
def test_whole_groups_are_drawn(groups, draws):
    names, first, group = np.unique(groups, return_index=True, return_inverse=True)
    weights = np.concatenate(list(group_weights(np.array(groups), draws, 0)))
    assert weights.shape == (draws, len(groups))
    assert (weights == weights[:, first][:, group]).all()
    assert (weights[:, first].sum(axis=1) == len(names)).all()


def test_chunks_are_bounded_and_give_the_standard_error(monkeypatch):
    monkeypatch.setattr(bootstrap, "CHUNK_ENTRIES", 10_000)
    values = np.random.default_rng(0).normal(size=100)
    chunks = list(group_weights(np.arange(100), 2050, 0))
    assert max(chunk.size for chunk in chunks) == 10_000
    assert (np.concatenate(chunks) @ values / 100).std() == pytest.approx(values.std() / 10, 0.05)


def test_interval_leaves_out_undefined_draws():
    assert interval(np.array([*range(101), np.nan]), 0.1) == pytest.approx((5, 95))
