"""Worlds of rated texts, and of a second corpus that readouts are carried to."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import zscore

from affexp.analyses.ratings.fits import layer_fit
from affexp.analyses.transfer.scores import transfer_to
from affexp.analyses.transfer.second import share
from affexp.study.stages import Study
from benchmarks.battery.case import Case
from benchmarks.battery.words import Sample, sample
from benchmarks.battery.worlds import VALENCE, judge, layers, study_of, supported, writers

TEXTS, WIDTH, WIDE = 500, 32, 256
# The busiest writer writes five times as much as the idlest.
OUTPUT = (1, 5)
PRESENT, BEYOND_WORDS = "rating valence present", "rating valence beyond words"
AROUSAL, BEYOND_VALENCE = "rating arousal present", "rating arousal beyond valence"
CARRIED = ("transfer present", "transfer of valence present")
CARRIED_BEYOND = ("transfer beyond words", "transfer of valence beyond words")

# The layers, the ratings, and any further fields of `Activations`.
World = tuple[list[np.ndarray], dict[str, np.ndarray], dict[str, object]]
Maker = Callable[[Sample, np.random.Generator], World]


def word_vectors(texts: Sample, draw: np.random.Generator) -> World:
    """The rating follows the label, and so the words. Each word has a random vector."""
    table = layers(np.zeros((len(texts.words), WIDE)), draw, gains=(1, 1))
    valence = VALENCE[texts.corpus.gold] + 0.5 * draw.standard_normal(len(texts.corpus.gold))
    return [texts.shares @ layer for layer in table], {"valence": valence}, {}


def knowing_words(texts: Sample, draw: np.random.Generator) -> World:
    """The words' vectors know what each word adds to the rating, and the layers also the length."""
    table = draw.standard_normal((len(texts.words), WIDTH), np.float32)
    embedded = texts.shares @ table
    held = zscore(np.column_stack([embedded, np.log([len(t.split()) for t in texts.corpus.texts])]))
    valence = held[:, 0] + 0.5 * held[:, -1] + 0.5 * draw.standard_normal(len(held))
    vectors = layers(held, draw, noise=0.1)
    return vectors, {"valence": valence}, {"embeddings": lambda: embedded}


def plane(texts: Sample, draw: np.random.Generator, shuffle: bool = False) -> World:
    truth = draw.standard_normal((len(texts.corpus.gold), 2))
    rated = truth + 0.7 * draw.standard_normal(truth.shape)
    valence, arousal = (draw.permutation(rated) if shuffle else rated).T
    return layers(_padded(0.7 * truth), draw), {"valence": valence, "arousal": arousal}, {}


def v_shape(texts: Sample, draw: np.random.Generator, mean: float = 0, error: float = 0.5) -> World:
    """Arousal is the size of a valence that is rated with error, and the vectors hold both."""
    valence = mean + draw.standard_normal(len(texts.corpus.gold))
    truth = np.column_stack([valence, 1.5 * np.abs(valence)])
    valence, arousal = (truth + [error, 0.5] * draw.standard_normal(truth.shape)).T
    return layers(_padded(1.5 * truth), draw), {"valence": valence, "arousal": arousal}, {}


def many_curves(texts: Sample, draw: np.random.Generator) -> World:
    """Arousal is a lopsided U of valence, and each dimension is another wave in valence."""
    valence = draw.standard_normal(len(texts.corpus.gold))
    waves = np.sin(valence[:, None] * draw.uniform(0, 2, WIDTH) + draw.uniform(0, 7, WIDTH))
    truth = np.column_stack([valence, np.abs(valence - 0.3) ** 1.5])
    valence, arousal = (truth + 0.4 * draw.standard_normal(truth.shape)).T
    return layers(0.5 * waves, draw), {"valence": valence, "arousal": arousal}, {}


def groups_alone(count: int, texts: Sample, draw: np.random.Generator) -> World:
    """Each writer has one rating and a style of their own, which have nothing to do with it."""
    groups = writers(count, len(texts.corpus.gold), draw, OUTPUT)
    vectors = layers(2 * draw.standard_normal((count, WIDTH))[groups], draw)
    ratings = {name: draw.standard_normal(count)[groups] for name in ("valence", "arousal")}
    return vectors, ratings, {"groups": groups, "grouped": True}


def world(
    make: Maker, index: int, items: int = TEXTS, dataset: str = "goemotions"
) -> dict[str, bool]:
    texts = sample(dataset, items, index)
    return judge(_study(texts, make(texts, np.random.default_rng([7, index])), index), "ratings")[0]


def coverage(index: int, dataset: str = "goemotions") -> dict[str, bool]:
    """The truth is the r that the folds' fits reach on 5,000 texts by new writers."""
    texts, draw = sample(dataset, TEXTS, index), np.random.default_rng([8, index])

    def written(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        styles = 0.5 * draw.standard_normal((groups.max() + 1, WIDTH + 1))[groups]
        x, noise = np.split(styles + draw.standard_normal(styles.shape), [WIDTH], axis=1)
        return x.astype(np.float32), x[:, 0] + noise[:, 0]

    groups = writers(25, len(texts.corpus.gold), draw, OUTPUT)
    x, y = written(groups)
    study = _study(texts, ([x], {"valence": y}, {"groups": groups, "grouped": True}), index)
    metrics, (x, y) = judge(study, "ratings")[1].metrics, written(np.arange(5000))
    truth = np.corrcoef(y, layer_fit(study, 0).weights[0] @ x.T)[0, 1:].mean()
    return {"r": metrics["ratings/valence/r_low"] <= truth <= metrics["ratings/valence/r_high"]}


def carried(kind: str, index: int, dataset: str = "goemotions") -> dict[str, bool]:
    """Two halves of a sample, whose labels lie on a line of valence.

    The line is `unrelated` between them, or `shared`, with an offset for each label. Every other
    world adds five axes of large noise. Under `words`, the vectors are random word vectors.
    """
    texts, draw = sample(dataset, 2 * TEXTS, index), np.random.default_rng([9, index])
    gold, side = texts.corpus.gold, draw.integers(2, size=len(texts.corpus.gold))
    vectors, ratings, _ = word_vectors(texts, draw)
    if kind != "words":
        lines = draw.standard_normal((2, WIDE))[side * (kind == "unrelated")] / 8
        signal = VALENCE[gold, None] * lines
        if kind == "shared":
            signal += draw.standard_normal((len(VALENCE), WIDE))[gold] / 4
        noise = draw.standard_normal((len(gold), 5)) @ draw.standard_normal((5, WIDE))
        vectors = layers(signal + index % 2 * noise, draw, gains=(0.5, 1))
    own, second = (
        study_of(
            [layer[items] for layer in vectors],
            gold[items],
            index,
            texts=tuple(texts.corpus.texts[item] for item in items),
            ratings={"valence": ratings["valence"][items]},
        )
        for items in (np.flatnonzero(side == 0), np.flatnonzero(side == 1))
    )
    names = second.readings.names(second.readings.gold)
    return supported(transfer_to(own, share(own, second.readings, names)))


def _study(texts: Sample, made: World, seed: int) -> Study:
    vectors, ratings, known = made
    known = {"texts": texts.corpus.texts, "groups": texts.corpus.groups} | known
    study = study_of(vectors, texts.corpus.gold, seed, ratings=ratings, **known)
    return study.on(replace(study.readings, labels=(), gold=np.full(len(vectors[0]), -1)))


def _padded(signal: np.ndarray) -> np.ndarray:
    return np.pad(signal, ((0, 0), (0, WIDTH - signal.shape[1])))


_ALL = (PRESENT, BEYOND_WORDS, AROUSAL, BEYOND_VALENCE)
CASES = (
    Case("ratings: word vectors", partial(world, word_vectors), (BEYOND_WORDS,)),
    Case(
        "ratings: word vectors, 3,000 texts",
        partial(world, word_vectors, items=3000),
        (BEYOND_WORDS,),
        (PRESENT,),
        worlds=40,
    ),
    Case("ratings: words that know", partial(world, knowing_words), (BEYOND_WORDS,), (PRESENT,)),
    Case("ratings: shuffled", partial(world, partial(plane, shuffle=True)), _ALL),
    Case("ratings: 10 groups alone", partial(world, partial(groups_alone, 10)), _ALL),
    Case("ratings: 60 groups alone", partial(world, partial(groups_alone, 60)), _ALL),
    Case("ratings: a V", partial(world, v_shape), (BEYOND_VALENCE,), _ALL[:3]),
    Case(
        "ratings: many curves",
        partial(world, many_curves),
        (BEYOND_VALENCE,),
        _ALL[:3],
        worlds=200,
    ),
    Case(
        "ratings: a V, poorly rated",
        partial(world, partial(v_shape, error=1), items=200),
        (BEYOND_VALENCE,),
        worlds=200,
    ),
    Case(
        "ratings: a V off the mean, 3,000 texts",
        partial(world, partial(v_shape, mean=0.7, error=0.3), items=3000),
        (BEYOND_VALENCE,),
        worlds=40,
    ),
    Case("ratings: a plane", partial(world, plane), present=_ALL),
    Case("ratings: interval", coverage, covered=("r",)),
    Case("transfer: word vectors", partial(carried, "words"), CARRIED_BEYOND, worlds=100),
    Case(
        "transfer: unrelated lines",
        partial(carried, "unrelated"),
        (*CARRIED, *CARRIED_BEYOND),
        worlds=200,
    ),
    Case(
        "transfer: a shared line",
        partial(carried, "shared"),
        present=(*CARRIED, *CARRIED_BEYOND),
        worlds=100,
    ),
)
