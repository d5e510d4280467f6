import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from affexp.numerics.inference.words import word_adjustment


def fitted(counts, words, vectors, classes=None):
    classes = np.zeros(len(words), int) if classes is None else classes
    each_item = sparse.eye_array(len(words), format="csr")
    adjustment = word_adjustment(sparse.csr_array(counts), words, words, classes, each_item)
    return adjustment.explained(vectors)


@given(st.integers(0, 999), st.integers(0, 20))
def test_a_large_corpus_is_fitted_by_least_squares(seed, vocabulary):
    draw = np.random.default_rng(seed)
    counts, classes = draw.poisson(0.3, (90, vocabulary)), np.arange(90) % 3
    words, vectors = draw.choice([30, 40], 90), 100 + draw.normal(size=(90, 300))
    rare = 1 - counts.sum(axis=1) / words
    slopes = np.eye(3)[classes] * rare[:, None]
    design = np.column_stack([np.ones(90), words, counts / words[:, None], slopes])
    expected = design @ np.linalg.lstsq(design, vectors)[0] - vectors.mean(axis=0)
    assert fitted(counts, words, vectors, classes) == pytest.approx(expected, abs=0.02)


def test_more_words_than_texts_leave_nearly_half_of_the_freedom():
    counts = np.random.default_rng(0).poisson(0.2, (60, 300))
    assert 28 < np.trace(fitted(counts, np.full(60, 100), np.eye(60))) < 32


def test_what_grows_with_the_share_of_rare_words_is_theirs():
    draw = np.random.default_rng(0)
    counts, classes = draw.binomial(10, draw.random((400, 1)) ** 0.3), np.arange(400) % 2
    sign, words = 2 * classes[:, None] - 1.0, np.full(400, 10)

    def gap(vectors):
        return np.mean((vectors - fitted(counts, words, vectors, classes)) * sign)

    assert gap(sign * (1 - counts / 10)) == pytest.approx(0, abs=1e-3)
    assert gap(sign) > 0.3
