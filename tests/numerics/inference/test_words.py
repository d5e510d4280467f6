import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from affexp.numerics.inference.words import word_adjustment


def fitted(shares, lengths, vectors):
    each_item = sparse.eye_array(len(vectors), format="csr")
    return word_adjustment(sparse.csr_array(shares), lengths, each_item).explained(vectors)


@given(st.integers(0, 999), st.integers(0, 20))
def test_a_large_corpus_is_fitted_by_least_squares(seed, words):
    draw = np.random.default_rng(seed)
    shares, lengths = draw.poisson(0.3, (80, words)) / 7, draw.normal(size=(80, 2))
    vectors = 100 + draw.normal(size=(80, 300))
    design = np.column_stack([np.ones(80), shares, lengths])
    expected = design @ np.linalg.lstsq(design, vectors)[0] - vectors.mean(axis=0)
    assert fitted(shares, lengths[:, [0, 1, 1]], vectors) == pytest.approx(expected, abs=1e-4)


def test_more_words_than_texts_use_up_half_of_the_freedom():
    draw = np.random.default_rng(0)
    hat = fitted(draw.poisson(0.2, (40, 200)) / 9, draw.normal(size=(40, 1)), np.eye(40))
    assert np.trace(hat) == pytest.approx(20 + 1)
