"""Real comments with made-up activations and answers, for the cases of confidence.py."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from affexp.analyses.uncertainty.terms import term_frequencies
from affexp.analyses.uncertainty.views import Observed
from affexp.cache import Cache, content_key
from affexp.data.corpus import Corpus
from affexp.data.goemotions import goemotions_items
from affexp.data.norms import MatchedNorms, load_norms
from affexp.data.words import TOKENS
from affexp.study.activations import Activations
from affexp.study.scores import LabelScores
from affexp.study.stages import Study
from benchmarks.battery.worlds import DEFAULTS

# 900 to 2,400 comments each. No single word gives these labels away, as "thanks" does gratitude.
LABELS = ("anger", "approval", "disappointment", "joy")
WIDTH, LAYER_SCALES, LAYER_CORRELATION = 96, np.array([1, 10, 100], np.float32), 0.7

Draw = np.random.Generator


@dataclass(frozen=True, eq=False)
class Comments:
    """`shares` is comments x words, each row summing to 1. No comment is another's copy."""

    texts: np.ndarray
    gold: np.ndarray
    shares: csr_array
    frequencies: csr_array

    def __getitem__(self, items: np.ndarray) -> "Comments":
        return Comments(*(part[items] for part in vars(self).values()))


@cache
def comments() -> Comments:
    """All GoEmotions comments that have one of the labels."""
    items = goemotions_items()
    kept = np.isin(items.labels, LABELS)
    corpus = Corpus.of(np.array(items.texts, object)[kept], np.array(items.labels)[kept])
    distinct = np.unique(corpus.groups, return_index=True)[1]
    texts = np.array(corpus.texts, object)[distinct]
    counts = csr_array(CountVectorizer(token_pattern=TOKENS, dtype="f4").fit_transform(texts))
    shares = csr_array(counts / counts.sum(axis=1)[:, None], dtype="f4")
    return Comments(texts, corpus.gold[distinct], shares, term_frequencies(texts))


@dataclass(frozen=True, eq=False)
class Sample:
    """Some items: `layers` is layers x items x width. The top label score is the answer.

    Unless `scored`, affexp is told the answers alone.
    """

    layers: np.ndarray
    gold: np.ndarray
    scores: np.ndarray
    groups: np.ndarray
    comments: Comments | None = None
    scored: bool = True

    @property
    def answers(self) -> np.ndarray:
        return self.scores.argmax(axis=1)

    @property
    def correct(self) -> np.ndarray:
        return self.answers == self.gold

    def observed(self) -> Observed:
        """The items as the confidence model takes them. Their terms were counted once for all."""
        scores, texts = (self.scores, self.scores) if self.scored else None, self.comments
        return Observed(
            self.layers.__getitem__, self.answers, scores, texts.texts, texts.frequencies
        )

    def study(self) -> Study:
        """Their study under the default settings."""
        bias = np.zeros((1, len(LABELS)), np.float32)
        readings = Activations(
            key=content_key(self.layers),
            depth=len(self.layers),
            layer=self.layers.__getitem__,
            labels=LABELS,
            gold=self.gold,
            groups=self.groups,
            answers=self.answers,
            scores=LabelScores(self.scores, 0 * self.gold, bias) if self.scored else None,
            texts=None if self.comments is None else tuple(self.comments.texts),
        )
        return Study(DEFAULTS, readings, _norms(), Cache.temporary())


@cache
def _norms() -> tuple[MatchedNorms, ...]:
    return load_norms(DEFAULTS.norms, LABELS)


def normal(draw: Draw, *shape: int) -> np.ndarray:
    return draw.standard_normal(shape, np.float32)


def in_layers(make: Callable[[], np.ndarray]) -> np.ndarray:
    """Correlated layers of unequal scale, from independent draws of items x width."""
    shared, own = make(), np.array([make() for _ in LAYER_SCALES])
    mixed = LAYER_CORRELATION**0.5 * shared + (1 - LAYER_CORRELATION) ** 0.5 * own
    return mixed * LAYER_SCALES[:, None, None]
