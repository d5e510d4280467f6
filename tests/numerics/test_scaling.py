import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from affexp.numerics.scaling import standardizer


@given(st.integers(2, 2500), st.integers(-14, 6), st.integers(0, 99))
def test_equals_scikit_learn_in_any_unit(rows, exponent, seed):
    x = np.random.default_rng(seed).normal([0, 3, 1e4], [1, 100, 1], (rows, 3))
    x = (x * 10.0**exponent).astype("f4")
    reference = StandardScaler().fit(x.astype(float))
    mean, scale = standardizer(x)
    np.testing.assert_allclose(mean, reference.mean_, rtol=1e-9)
    np.testing.assert_allclose(scale, np.sqrt(reference.var_), rtol=1e-9)


def test_a_constant_column_is_left_unscaled():
    x = np.column_stack([np.full(7, 0.1), np.zeros(7), np.arange(7)])
    assert standardizer(x)[1].tolist() == [1, 1, 2]
