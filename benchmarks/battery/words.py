"""Worlds of real texts whose vectors hold their words, their length, or more."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from affexp.api.checks import prepare
from affexp.cache import Cache
from affexp.data.corpus import Corpus
from affexp.data.files import BUNDLED, find_file
from affexp.data.lexicon import read_lexicon
from affexp.data.sources import load_source
from affexp.data.words import TOKENS
from affexp.settings import make_settings
from benchmarks.battery.case import Case
from benchmarks.battery.layouts import CROSSWISE, RATINGS, V
from benchmarks.battery.models import small_llama, trained_embeddings
from benchmarks.battery.worlds import (
    DEFAULTS,
    GAINS,
    LABELS,
    VALENCE,
    judge,
    layers,
    study_of,
)

CLAIMS = tuple(f"{rating} beyond words" for rating in RATINGS)
WIDTH = 32
# So many large worlds in a row share their texts and folds, and with them one word regression.
WORLDS_PER_CORPUS = 20


@dataclass(frozen=True, eq=False)
class Sample:
    """`shares` is texts x all their `words`, in the case in which they were written."""

    corpus: Corpus
    shares: sparse.csr_array
    words: np.ndarray
    cache: Cache


@lru_cache(maxsize=1)
def sample(dataset: str, items: int, seed: int) -> Sample:
    """About this many texts of the rated labels, in classes as unequal as so many allow."""
    whole, draw = _corpus(dataset), np.random.default_rng([5, items, seed])
    members = [np.flatnonzero(whole.gold == whole.labels.index(label)) for label in LABELS]
    weights = np.array([len(some) for some in members]) ** (0.3 if items < 5000 else 0.6)
    sizes = (items * weights / weights.sum()).round().astype(int)
    picked = np.concatenate([draw.permutation(m)[:n] for m, n in zip(members, sizes, strict=True)])
    corpus = Corpus.of([whole.texts[i] for i in picked], np.array(whole.labels)[whole.gold[picked]])
    counter = CountVectorizer(token_pattern=TOKENS, lowercase=False, dtype=np.float32)
    counts = sparse.csr_array(counter.fit_transform(corpus.texts))
    shares = sparse.csr_array(counts / counts.sum(axis=1)[:, None])
    return Sample(corpus, shares, counter.get_feature_names_out(), Cache.temporary())


def word_vectors(texts: Sample, draw: np.random.Generator) -> list[np.ndarray]:
    """Each word has a random vector in each layer, and a text is the mean of its words."""
    table = layers(np.zeros((len(texts.words), WIDTH)), draw)
    return [texts.shares @ layer for layer in table]


def length_alone(texts: Sample, draw: np.random.Generator) -> list[np.ndarray]:
    """Each dimension is a random wave in the logarithm of the length."""
    logs = np.log([[len(text.split())] for text in texts.corpus.texts])
    waves = np.sin(logs * draw.uniform(0, 2, WIDTH) + draw.uniform(0, 7, WIDTH))
    return layers(waves, draw, noise=0.2)


def lexicon(texts: Sample, draw: np.random.Generator) -> list[np.ndarray]:
    """As in trained embeddings, the vectors of emotion words point along their ratings."""
    entries = read_lexicon(find_file("glasgow", str(BUNDLED / "glasgow.csv"))).entries
    ratings = np.array([entries.get(word.lower(), [(5, 5)])[0] for word in texts.words]) - 5
    table = layers(np.pad(2 * ratings, ((0, 0), (0, WIDTH - 2))), draw)
    return [(texts.shares @ layer).astype(np.float32) for layer in table]


def embeddings(texts: Sample, draw: np.random.Generator) -> list[np.ndarray]:
    """The mean of a trained model's input embeddings, whose rare words have meanings too."""
    means = _mean_embeddings(texts)
    return [means[:, draw.choice(means.shape[1], 4 * WIDTH, replace=False)]]


def planted(
    texts: Sample, draw: np.random.Generator, size: float, second: np.ndarray
) -> list[np.ndarray]:
    """Word vectors, as much noise, and two axes that are `size` of their deviations long."""
    signal = np.pad(size * np.column_stack([VALENCE, second]), ((0, 0), (0, WIDTH - 2)))
    signal = signal[texts.corpus.gold]
    return [
        (words / words.std() + rest / scale) / np.float32(2**0.5)
        for words, rest, scale in zip(
            word_vectors(texts, draw),
            layers(2**0.5 * signal, draw),
            np.geomspace(1, 100, len(GAINS), dtype=np.float32),
            strict=True,
        )
    ]


def world(
    vectors: Callable[[Sample, np.random.Generator], list[np.ndarray]],
    items: int,
    index: int,
    dataset: str = "goemotions",
) -> dict[str, bool]:
    texts = sample(dataset, items, seed := index // (WORLDS_PER_CORPUS if items > 5000 else 1))
    corpus, found = texts.corpus, vectors(texts, np.random.default_rng([6, index]))
    known = {"texts": corpus.texts, "groups": corpus.groups}
    study = study_of(found, corpus.gold, seed, corpus.labels, texts.cache, **known)
    return judge(study, "beyond_words")[0]


def untrained(items: int, index: int) -> dict[str, bool]:
    """A small Llama with random weights and a real tokenizer reads the texts as any model does."""
    model = {"name": str(small_llama().root), "weights": "random", "dtype": "float32"}
    settings = make_settings(index, model=model, protocol={"seed": index})
    study = prepare(settings, sample("goemotions", items, index).corpus)
    return judge(replace(study, cache=Cache.temporary()), "beyond_words")[0]


@lru_cache(maxsize=1)
def _mean_embeddings(texts: Sample) -> np.ndarray:
    tokenizer, table = trained_embeddings()
    ids = tokenizer([f" {text}" for text in texts.corpus.texts])["input_ids"]
    return np.array([table[row].mean(axis=0) for row in ids])


@cache
def _corpus(dataset: str) -> Corpus:
    return load_source(DEFAULTS.dataset.model_copy(update={"name": dataset}))


CASES = tuple(
    case
    for items, size in ((500, 1.5), (10_000, 0.4))
    for case in (
        Case(f"word vectors, {items} texts", partial(world, word_vectors, items), CLAIMS),
        Case(f"length alone, {items} texts", partial(world, length_alone, items), CLAIMS),
        Case(f"untrained model, {items} texts", partial(untrained, items), CLAIMS, worlds=20),
        Case(f"trained embeddings, {items} texts", partial(world, embeddings, items), CLAIMS),
        Case(f"lexicon, {items} texts", partial(world, lexicon, items), CLAIMS, held_out=True),
        Case(
            f"words and a V, {items} texts",
            partial(world, partial(planted, size=size, second=V), items),
            CLAIMS[2:],
            CLAIMS[:2],
        ),
        Case(
            f"words and a plane, {items} texts",
            partial(world, partial(planted, size=size, second=CROSSWISE), items),
            CLAIMS[3:],
            CLAIMS[0:3:2],
        ),
    )
)
