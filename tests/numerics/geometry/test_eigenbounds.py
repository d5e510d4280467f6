import numpy as np
import pytest

from affexp.numerics.geometry import spectrum
from affexp.numerics.geometry.eigenbounds import top_eigenvalue_bounds
from affexp.numerics.geometry.mds import square_form


@pytest.mark.parametrize("size", [7, 19, 39])
@pytest.mark.parametrize("density", [0, 0.02, 1])
def test_bounds_enclose_lapacks_eigenvalues_tightly(size, density):
    draw, shape = np.random.default_rng(0), (100, size, size)
    matrices = draw.normal(size=shape).round() * (draw.random(shape) < density)
    matrices = matrices + matrices.mT + np.eye(size)
    exact = np.linalg.eigvalsh(matrices)[:, :-5:-1].T
    low, high = top_eigenvalue_bounds(matrices.transpose(1, 2, 0), 4)
    assert np.all((low < exact) & (exact < high))
    assert np.all(high - low < 0.002 * exact[0])


@pytest.mark.parametrize("size", [8, 20, 40])
def test_bounds_change_no_eigengap_p_value(size, monkeypatch):
    u = np.random.default_rng(0).random(size * (size - 1) // 2)
    pairs = [u, 0.9 + u / 10, 1 - u / 1e4, u.round(1), u**20, 1e6 * u, u > 0.95, u > 0.05, 0 * u]
    distances = square_form(np.array(pairs))
    bounded = spectrum.eigengap_test(distances, 3, 199, 0)
    monkeypatch.setattr(spectrum, "BOUNDED_SIZES", ())
    np.testing.assert_array_equal(bounded, spectrum.eigengap_test(distances, 3, 199, 0))
