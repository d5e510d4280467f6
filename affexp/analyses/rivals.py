"""What a text gives with no layer to read it: its words, their embeddings and its length."""

import numpy as np
from scipy.sparse import csr_array

from affexp.analyses.uncertainty.terms import Vocabulary, term_frequencies, vocabulary
from affexp.numerics.arrays import Matrix
from affexp.numerics.geometry.outliers import without_outliers
from affexp.study.activations import Activations

MOST_TERMS = 50_000
# Steps at lengths half as great again each, so that a line can follow any curve of length.
_LENGTH_STEPS = 1.5 ** np.arange(1, 17)


def rivals(*readings: Activations) -> tuple[str, ...]:
    """The names of the rivals that all these readings allow. Without texts there are none."""
    if any(one.texts is None for one in readings):
        return ()
    embedded = all(one.embeddings for one in readings)
    return ("words", "length", *(["embeddings", "joint"] if embedded else []))


def rival_vectors(name: str, *readings: Activations) -> list[Matrix]:
    """One rival's vectors for each of the readings. The first alone decides the vocabulary."""
    if name == "embeddings":
        return [without_outliers(one.embeddings()) for one in readings if one.embeddings]
    if name == "joint":
        # A layer that merely holds both would beat each of them, and a blend of their fits too.
        parts = (rival_vectors(part, *readings) for part in ("embeddings", "length"))
        return [np.hstack(both) for both in zip(*parts, strict=True)]
    if name == "length":
        return [_lengths(one) for one in readings]
    frequencies = [term_frequencies(one.texts or ()) for one in readings]
    terms = _commonest(frequencies[0])
    return [terms.vectors(some) for some in frequencies]


def _commonest(frequencies: csr_array) -> Vocabulary:
    """The terms that two texts share, or else all of them."""
    terms = vocabulary(frequencies, 2)
    terms = terms if len(terms.hashes) else vocabulary(frequencies, 1)
    kept = np.sort(np.argsort(terms.idf, kind="stable")[:MOST_TERMS])
    return Vocabulary(terms.hashes[kept], terms.idf[kept])


def _lengths(readings: Activations) -> np.ndarray:
    words = np.array([len(text.split()) for text in readings.texts or ()]).clip(1)
    tokens = words if readings.text_tokens is None else readings.text_tokens.clip(1)
    smooth = [np.log(words), 1 / words, np.log(tokens), 1 / tokens]
    return np.column_stack([*smooth, tokens[:, None] > _LENGTH_STEPS]).astype(np.float32)
