"""The held-out results of a run's own texts, which trained its predictor and would flatter it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from affexp.data.cells import cell_text, comparable, mended

NEW = -1


@dataclass(frozen=True, eq=False)
class OwnTexts:
    """For each answered text: two hashes, its answer, and its confidence, valence and arousal.

    `exact` is the text's hash, and `copies` the one that it shares whatever its case and spacing.
    """

    exact: np.ndarray
    copies: np.ndarray
    answers: np.ndarray
    results: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], answers: np.ndarray, results: np.ndarray) -> "OwnTexts":
        return cls(_exact_hashes(texts), copy_hashes(texts), answers, results)

    def find(self, texts: Sequence[str]) -> np.ndarray:
        """The row of each text, or else that of its first copy, or else NEW."""
        exact = _first_rows(self.exact, _exact_hashes(texts))
        rows = np.where(exact == NEW, _first_rows(self.copies, copy_hashes(texts)), exact)
        # A corpus's texts were mended when they were read, but a list's are not.
        as_read = copy_hashes(map(mended, texts))
        return np.where(rows == NEW, _first_rows(self.copies, as_read), rows)


def copy_hashes(texts: Iterable[str]) -> np.ndarray:
    """A number for each text, which its copies share."""
    return _hashes(map(comparable, texts))


def _exact_hashes(texts: Iterable[str]) -> np.ndarray:
    return _hashes(map(cell_text, texts))


def _hashes(texts: Iterable[str]) -> np.ndarray:
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64)


def _first_rows(stored: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    hashes, rows = np.unique(stored, return_index=True)
    place = np.searchsorted(hashes, wanted) % len(hashes)
    return np.where(hashes[place] == wanted, rows[place], NEW)
