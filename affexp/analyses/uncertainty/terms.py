"""Texts as TF-IDF vectors of their terms. A term is known by its hash alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from affexp.data.words import TOKENS

# Saved predictors hold these hashes, so a change here needs a new format.
_HASHES = 2**28
_KINDS = (
    (1.0, {"token_pattern": TOKENS}),
    (0.7, {"token_pattern": TOKENS, "ngram_range": (2, 2)}),
    (1.0, {"analyzer": "char_wb", "ngram_range": (4, 4)}),
)


def term_frequencies(texts: Sequence[str]) -> csr_array:
    """Texts x all hashes of words, pairs of words, and runs of four characters within a word.

    Frequencies are sublinear, and each kind's part of a row has a fixed length.
    """
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.preprocessing import normalize

    parts = []
    for weight, kind in _KINDS:
        counts = HashingVectorizer(
            n_features=_HASHES, alternate_sign=False, norm=None, dtype=np.float32, **kind
        ).transform(texts)
        counts.data = 1 + np.log(counts.data)
        parts.append(normalize(counts, copy=False) * weight)
    return csr_array(hstack(parts, format="csr"))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The sorted `hashes` of some terms, and their inverse document frequencies."""

    hashes: np.ndarray
    idf: np.ndarray

    def plain_words(self) -> "Vocabulary":
        """The single words alone, all with the same weight."""
        hashes = self.hashes[self.hashes < _HASHES]
        return Vocabulary(hashes, np.ones(len(hashes), np.float32))

    def vectors(self, frequencies: csr_array) -> csr_array:
        """The TF-IDF vectors of these `term_frequencies`, texts x terms."""
        columns = np.searchsorted(self.hashes, frequencies.indices).astype(np.int32)
        known = np.append(self.hashes, np.int64(-1))[columns] == frequencies.indices
        columns, ends = columns[known], np.append(0, known.cumsum()).astype(np.int32)
        return csr_array(
            (frequencies.data[known] * self.idf[columns], columns, ends[frequencies.indptr]),
            shape=(frequencies.shape[0], len(self.hashes)),
        )


def vocabulary(frequencies: csr_array, least: int) -> Vocabulary:
    """The terms that at least `least` of these texts have."""
    hashes, counts = np.unique(frequencies.indices, return_counts=True)
    kept = counts >= least
    idf = 1 + np.log((1 + frequencies.shape[0]) / (1 + counts[kept]))
    return Vocabulary(hashes[kept], idf.astype(np.float32))
