import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from affexp.numerics.calibration import readout
from affexp.numerics.calibration.readout import fit_readouts

UNIONS = [(0, 1), (0, 2), (2,)]


def world(width, items=120):
    draw = np.random.default_rng(0)
    targets = np.eye(3, dtype="f4")[draw.choice(3, items, p=[0.6, 0.3, 0.1])]
    x = draw.random((items, width)) < 0.1 + 0.3 * targets @ np.eye(3, width)
    return x.astype("f4"), targets, np.arange(items) % 4


@pytest.mark.parametrize("width", [6, 200])
@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_each_union_gets_scikit_learns_ridge_weights(width, kind):
    x, targets, blocks = world(width)
    fits = fit_readouts(kind(x), targets, blocks, UNIONS)
    for union, weights in zip(UNIONS, fits, strict=True):
        rows = np.isin(blocks, union)
        penalty = readout.SHRINKAGE * x[rows].var(axis=0).sum()
        expected = Ridge(penalty).fit(x[rows], targets[rows]).coef_.T
        error = np.linalg.norm(weights - expected) / np.linalg.norm(expected)
        assert error < (0.04 if kind is csr_array else 1e-4)


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_constant_features_get_no_weight(kind):
    x, targets, blocks = world(6)
    fits = fit_readouts(kind(0 * x), targets, blocks, UNIONS)
    np.testing.assert_equal(fits, np.zeros((3, 6, 3)))
