"""Worlds for the three kinds of verdict on emotion vectors."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from affexp.analyses.vectors import accuracy, components, steering, step
from affexp.analyses.vectors.extraction import emotion_vectors
from affexp.api.checks import prepare
from affexp.numerics.vectors.contrasts import unit_rows
from affexp.settings import make_settings
from benchmarks.battery import words
from benchmarks.battery.case import Case
from benchmarks.battery.layouts import CROSSWISE
from benchmarks.battery.models import tied_llama
from benchmarks.battery.worlds import DEFAULTS, VALENCE, layers, study_of, supported

ACCURACY, STEERING = accuracy.CLAIM, steering.CLAIM
IN_VALENCE, IN_AROUSAL = map(components.CLAIM.format, ("valence", "arousal"))
READING = (ACCURACY, IN_VALENCE, IN_AROUSAL)
ALL = (*READING, STEERING)
TEXTS = 500

Vectors = Callable[[words.Sample, np.random.Generator], list[np.ndarray]]


def reading(vectors: Vectors, index: int, shuffle: bool = False) -> dict[str, bool]:
    """Ready-made vectors of a sample of the demo texts."""
    texts, draw = words.sample("demo", TEXTS, index), np.random.default_rng([7, index])
    corpus, found = texts.corpus, vectors(texts, draw)
    gold = draw.permutation(corpus.gold) if shuffle else corpus.gold
    known = {"texts": corpus.texts, "groups": corpus.groups}
    study = study_of(found, gold, index, corpus.labels, texts.cache, **known)
    return supported(accuracy.analyse(study) | components.analyse(study, emotion_vectors(study)))


def planted(texts: words.Sample, draw: np.random.Generator, arousal: float) -> list[np.ndarray]:
    """Valence, some arousal, and for each emotion an offset of its own, in noise."""
    signal = 0.5 * draw.normal(size=(len(VALENCE), words.WIDTH))
    signal[:, :2] += np.column_stack([3 * VALENCE, arousal * CROSSWISE])
    return layers(signal[texts.corpus.gold], draw)


def interval(index: int) -> dict[str, bool]:
    """Twelve emotions in 24 topics, each of which moves all its texts alike."""
    draw, classes, width = np.random.default_rng([8, index]), 12, 32
    means = draw.normal(size=(classes, width)) * (0, 0.2, 0.5)[index % 3]

    def sample(topics: int) -> np.ndarray:
        shared, own = (draw.normal(size=(topics, count, width)) for count in (1, classes))
        return (means + shared + own).astype(np.float32)

    items, labels = sample(24), tuple(f"class{number:02d}" for number in range(classes))
    gold, groups = np.tile(np.arange(classes), 24), np.repeat(np.arange(24), classes)
    study = study_of([items.reshape(-1, width)], gold, index, labels, groups=groups, grouped=True)
    found, truths = accuracy.analyse(study).metrics, []
    # What vectors from so many topics reach on new ones, on average.
    for _ in range(30):
        fitted = sample(19).mean(axis=0)
        scores = (sample(40) - fitted.mean(axis=0)) @ unit_rows(fitted - fitted.mean(axis=0)).T
        truths.append(np.mean(scores.argmax(axis=2) == np.arange(classes)))
    low, high = found["vectors/accuracy_low"], found["vectors/accuracy_high"]
    return {"vectors/accuracy": low <= np.mean(truths) <= high}


def matrix(index: int, own: float = 0, size: float = 1, cost: float = 1.2) -> dict[str, bool]:
    """Simulated shifts. Words come in related families, and so do the vectors.

    The vectors' shifts are `size` times those of random directions, and `own` is their own words'.
    """
    draw, count = np.random.default_rng([9, index]), (8, 36)[index % 2]
    meanings, sensitivity = draw.normal(size=(3, count)), np.exp(0.5 * draw.normal(size=count))

    def shifts(rows: int) -> np.ndarray:
        noise = draw.normal(size=(rows, 3)) @ meanings + draw.standard_t(4, size=(rows, count))
        return noise * sensitivity / 2 + draw.normal(size=(rows, 1))

    fitted = size * shifts(count) + own * np.eye(count) + draw.normal(size=count)
    found = steering.Shifts(fitted, fitted, shifts(19), 20, np.full(count, cost), np.ones(19))
    return supported(steering.judge(found, DEFAULTS.model_copy(update={"seed": index})))


def tiny_model(index: int, shuffle: bool = False) -> dict[str, bool]:
    """The whole step on a tiny model in which each emotion's texts hold a synonym of its word."""
    from tests.support.vectors import marked_corpus, save_copying_model, vectors_study

    corpus = marked_corpus(seed=index)
    if shuffle:
        corpus = replace(corpus, gold=np.random.default_rng(index).permutation(corpus.gold))
    with TemporaryDirectory() as folder, patch.dict(os.environ, AFFEXP_CACHE=f"{folder}/cache"):
        model = save_copying_model(f"{folder}/model", index)
        return supported(step.analyse(vectors_study(model, corpus, index)))


def untrained(dataset: str, index: int) -> dict[str, bool]:
    """The whole step on an untrained Llama with a real tokenizer and tied embeddings."""
    settings = make_settings(
        index,
        model={"name": str(tied_llama().root), "weights": "random", "dtype": "float32"},
        dataset=dataset,
        protocol={"preset": "bare", "pooling": "late", "seed": index},
        analysis="vectors",
        vectors={"gguf": False},
    )
    return supported(step.analyse(prepare(settings)))


_PLANE, _LINE = partial(planted, arousal=2), partial(planted, arousal=0)
CASES = tuple(
    replace(case, name=f"emotion vectors: {case.name}")
    for case in (
        Case("a plane", partial(reading, _PLANE), present=READING, worlds=100),
        Case("a line", partial(reading, _LINE), READING[2:], READING[:2], worlds=100),
        Case("shuffled labels", partial(reading, _PLANE, shuffle=True), READING, worlds=100),
        Case("word vectors", partial(reading, words.word_vectors), READING, worlds=100),
        Case("lexicon", partial(reading, words.lexicon), READING, worlds=100),
        Case("length alone", partial(reading, words.length_alone), READING, worlds=100),
        Case("topics", interval, covered=("vectors/accuracy",)),
        Case("steering at random", matrix, (STEERING,), worlds=6000),
        Case("steering at random, but strongly", partial(matrix, size=4), (STEERING,), worlds=6000),
        Case("steering that breaks the model", partial(matrix, own=2, cost=8), (STEERING,)),
        Case("steering of the own word", partial(matrix, own=2), present=(STEERING,)),
        Case("a model that knows synonyms", tiny_model, present=(STEERING,), worlds=20),
        Case("that model, shuffled", partial(tiny_model, shuffle=True), ALL, worlds=100),
        Case("an untrained model, stories", partial(untrained, "stories"), ALL, worlds=20),
        Case("an untrained model, demo", partial(untrained, "demo"), ALL, worlds=20),
    )
)
