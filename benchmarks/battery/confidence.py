"""Confidence beyond words, and the intervals of both uncertainty models.

An interval holds the fitted models fixed, so its truth is what they reach on fresh items of the
same world, each by a new writer. The cases therefore fit and evaluate in two calls, as `analyse`
does inside.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy.special import softmax

from affexp.analyses.uncertainty import confidence, paper_model
from affexp.analyses.uncertainty.cross_fitting import cross_fit, score_folds
from affexp.analyses.uncertainty.inputs import on_correct_items
from affexp.numerics.calibration.detection import auc, brier, calibration_curve
from affexp.numerics.logistic.margins import Hyperplanes
from affexp.results import Omitted, attempt
from affexp.study.stages import Study
from benchmarks.battery.case import Case
from benchmarks.battery.confidence_worlds import (
    LABELS,
    LAYER_SCALES,
    WIDTH,
    Comments,
    Draw,
    Sample,
    comments,
    in_layers,
    normal,
)
from benchmarks.battery.worlds import supported, writers

CLAIM = confidence.CLAIM
SCORES = ("auc", "ece", "brier")
OF_CONFIDENCE = tuple(
    f"confidence/{name}" for name in (*SCORES, "gain_over_words", "gain_over_softmax")
)
OF_PAPER_MODEL = tuple(f"uncertainty/{name}" for name in SCORES)
# In noise deviations: how far the gold label moves an item's vectors, and its own label score.
PLANTED, KNOWLEDGE = 1.0, 1.0
FRESH = 12_000


def word_vectors(size: int, follow: bool, index: int) -> dict[str, bool]:
    """Random word vectors, averaged. The answers ignore the text, or follow those vectors."""
    draw, pool = np.random.default_rng([index, size, follow]), comments()
    own, rest = np.split(draw.permutation(len(pool.gold)), [size])
    tables = in_layers(lambda: draw.random((pool.shares.shape[1], WIDTH), np.float32) - 0.5)
    texts = pool[own]
    layers = np.array([texts.shares @ table for table in tables])
    if follow:
        scores = _learnt_scores(pool.shares @ tables[0], pool.gold, rest)[own]
    else:
        scores = normal(draw, size, len(LABELS)) + normal(draw, len(LABELS)) / 2
    return _claim(Sample(layers, texts.gold, scores, own, texts))


def untrained_network(index: int) -> dict[str, bool]:
    """Random layers over the words and the length, with answers that follow them, and no scores."""
    draw, pool = np.random.default_rng([index, 1]), comments()
    order = draw.permutation(len(pool.gold))
    length = np.log(np.diff(pool.shares.indptr), dtype=np.float32)[:, None]
    state = 3 * pool.shares @ normal(draw, pool.shares.shape[1], WIDTH)
    state += (length - length.mean()) * normal(draw, WIDTH)
    layers = []
    for _ in LAYER_SCALES:
        state = state + np.tanh(state @ normal(draw, WIDTH, WIDTH) / WIDTH**0.5)
        layers.append(state)
    own, scores = order[:500], _learnt_scores(state, pool.gold, order[500:])
    vectors = np.array(layers)[:, own]
    return _claim(Sample(vectors, pool.gold[own], scores[own], own, pool[own], scored=False))


def noisy_vectors(effect: float, writer_count: int | None, index: int) -> dict[str, bool]:
    """Noise, with the gold label planted at this strength. The words cannot tell the noise."""
    draw, pool = np.random.default_rng([index, 2, writer_count or 0]), comments()
    own, rest = np.split(draw.permutation(len(pool.gold)), [500])
    make = partial(_sample, effect, writer_count is not None, draw)
    groups = own if writer_count is None else writers(writer_count, len(own), draw)
    sample = make(pool.gold[own], groups, pool[own])
    study = sample.study()
    fit = cross_fit(study, sample.observed())
    found = confidence.evaluate(study, fit)

    fresh = make(pool.gold[rest], rest, pool[rest])
    views, folds = fit.viewer.views(fresh.observed()), draw.choice(study.folds, len(rest))
    model, rival = (score_folds(one, views, folds)[0] for one in (fit.models, fit.rivals))
    truth = _truth("confidence", study, model, fresh.correct)
    for name, other in {"words": rival, "softmax": softmax(fresh.scores, 1).max(axis=1)}.items():
        truth[f"confidence/gain_over_{name}"] = truth["confidence/auc"] - auc(other, fresh.correct)
    return supported(found) | _covered(found.metrics, truth)


def pair_models(writer_count: int | None, index: int) -> dict[str, bool]:
    """The paper's model on 1,200 items with a planted gold label."""
    draw = np.random.default_rng([index, 3, writer_count or 0])
    gold, fresh_gold = (draw.choice(comments().gold, size) for size in (1200, FRESH))
    make = partial(_sample, 2 * PLANTED, writer_count is not None, draw)
    groups = np.arange(len(gold)) if writer_count is None else writers(writer_count, 1200, draw)
    study, answers = on_correct_items(make(gold, groups, width=8).study())
    models = attempt(paper_model.fit_pairs, study, paper_model.confused_pairs(study, answers))
    if isinstance(models, Omitted):
        return {}
    fresh = make(fresh_gold, np.arange(FRESH), width=8)
    truth = _truth("uncertainty", study, *_fresh_pairs(study, models, fresh, draw))
    return _covered(paper_model.evaluate(study, models).metrics, truth)


def _sample(
    effect: float,
    personal: bool,
    draw: Draw,
    gold: np.ndarray,
    groups: np.ndarray,
    texts: Comments | None = None,
    width: int = 16,
) -> Sample:
    """If `personal`, each writer has a style, favourite answers, and an ease of being read."""
    writer = np.unique(groups, return_inverse=True)[1]

    def trait(size: int) -> np.ndarray:
        return personal * normal(draw, writer.max() + 1, size)[writer] / 2

    marks = np.eye(len(LABELS), width, dtype=np.float32)[gold]
    layers = in_layers(lambda: normal(draw, len(gold), width))
    layers += (effect * marks * (1 + trait(1)) + trait(width)) * LAYER_SCALES[:, None, None]
    scores = normal(draw, len(gold), len(LABELS)) + trait(len(LABELS))
    scores += (KNOWLEDGE + trait(1)) * marks[:, : len(LABELS)]
    return Sample(layers, gold, scores, groups, texts)


def _learnt_scores(x: np.ndarray, gold: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The label scores of a classifier that has learnt from other comments, debiased."""
    x = x - x.mean(axis=0)
    known, targets = x[others], np.eye(len(LABELS), dtype="f4")[gold[others]]
    fitted = x @ np.linalg.solve(known.T @ known, known.T @ targets)
    return fitted / fitted.std()


def _hyperplanes(study: Study, layer: int) -> list[Hyperplanes]:
    """Each test fold's probes, scaled to give distances."""
    probes = study.probes.at(layer)
    normals, offsets = (
        probes.weights / probes.lengths[..., None],
        probes.intercepts / probes.lengths,
    )
    return [
        Hyperplanes(study.selection.label_index, normals[:, fold], offsets[:, fold])
        for fold in study.selection.test_folds
    ]


def _fresh_pairs(
    study: Study, models: list[paper_model.PairModel], fresh: Sample, draw: Draw
) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities and outcomes of fresh items, taken into pairs as the study's were."""
    readings, answers, kept = study.readings, fresh.answers, list(study.selection.label_index)
    folds = draw.choice(study.folds, len(answers))
    margins = np.empty((len(answers), len(kept), len(study.layers)))
    for layer in study.layers:
        for fold, planes in enumerate(_hyperplanes(study, layer)):
            items = np.flatnonzero(folds == fold)
            margins[items, :, layer] = planes.toward(fresh.layers[layer], answers, items)
    rows = []
    for model in models:
        pair, labels = model.pair, [LABELS.index(model.pair.first), LABELS.index(model.pair.second)]
        for answer, other in (labels, labels[::-1]):
            right = readings.correct & (readings.gold == answer)
            sampled = draw.random(len(answers)) < right[pair.items].sum() / right.sum()
            taken = (answers == answer) & ((fresh.gold == other) | fresh.correct & sampled)
            rows.append(
                (model.probability(margins[taken, kept.index(other)]), fresh.correct[taken])
            )
    return tuple(map(np.concatenate, zip(*rows, strict=True)))


def _claim(sample: Sample) -> dict[str, bool]:
    study = sample.study()
    return supported(confidence.evaluate(study, cross_fit(study, sample.observed())))


def _truth(
    family: str, study: Study, probability: np.ndarray, correct: np.ndarray
) -> dict[str, float]:
    bins = calibration_curve(probability, correct, study.settings.analysis.ece_bins)
    values = (auc(probability, correct), bins.ece, brier(probability, correct))
    return {f"{family}/{name}": value for name, value in zip(SCORES, values, strict=True)}


def _covered(metrics: Mapping[str, float], truth: Mapping[str, float]) -> dict[str, bool]:
    return {
        name: metrics[f"{name}_low"] <= value <= metrics[f"{name}_high"]
        for name, value in truth.items()
        if f"{name}_low" in metrics
    }


CASES = (
    *(
        Case(
            f"confidence: word vectors, {size:,} texts, answers that {manner}",
            partial(word_vectors, size, follow),
            absent=(CLAIM,),
        )
        for size in (500, 2000)
        for follow, manner in ((False, "ignore them"), (True, "follow the words"))
    ),
    Case(
        "confidence: noise, 500 texts by 15 writers",
        partial(noisy_vectors, 0, 15),
        absent=(CLAIM,),
        covered=OF_CONFIDENCE,
    ),
    Case(
        "confidence: a planted gold label, 500 texts",
        partial(noisy_vectors, PLANTED, None),
        present=(CLAIM,),
        covered=OF_CONFIDENCE,
    ),
    Case("the paper's model: 1,200 items", partial(pair_models, None), covered=OF_PAPER_MODEL),
    Case("the paper's model: 30 writers", partial(pair_models, 30), covered=OF_PAPER_MODEL),
    Case(
        "confidence: an untrained network, without label scores",
        untrained_network,
        absent=(CLAIM,),
        held_out=True,
    ),
)
