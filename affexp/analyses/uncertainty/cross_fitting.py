"""Fit the confidence model so that each item is scored by parts that have never seen it.

A fold's probes and readout are fitted on the other folds. Its calibrators are fitted inside it,
each on all its parts but the one that it scores. Fitting them on the other folds' margins would
not do: those come from probes that have seen this fold.
"""

import numpy as np
import pandas as pd

from affexp.analyses.uncertainty.margins import hyperplanes, split
from affexp.analyses.uncertainty.predictor import Predictor
from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.numerics.calibration.confidence import Evidence, fit_calibrator, summarise_scores
from affexp.numerics.calibration.readout import Blend, fit_readouts
from affexp.numerics.logistic.margins import Hyperplanes
from affexp.numerics.scaling import standardizer
from affexp.study.stages import Study

PARTS = 5
# Neighbouring layers say much the same. Each one costs time, and room in every saved predictor.
MOST_LAYERS = 6
# The readout's cost grows with the square of its input, so wider layers all share one band.
TWO_BANDS_WIDTH = 1024


def cross_fit(
    study: Study, answers: np.ndarray, ratings: np.ndarray
) -> tuple[pd.DataFrame, Predictor]:
    """The tested items in corpus order, and the predictor that scored fold 0's part 0."""
    readings, selection = study.readings, study.selection
    labels, answered = len(readings.labels), answers != NO_ANSWER
    tested = [np.flatnonzero(answered & (selection.folds == f)) for f in selection.test_folds]
    parts = [_parts(study, items) for items in tested]
    stretches = np.array_split(study.layers, min(MOST_LAYERS, len(study.layers)))
    layers = [int(stretch[len(stretch) // 2]) for stretch in stretches]
    planes, margins, centres, scales = zip(
        *(_survey(study, layer, answers, tested) for layer in layers), strict=True
    )
    logs, summaries = summarise_scores(label_scores(study), answers)
    features = np.hstack([*margins, summaries])

    bands = np.arange(len(layers)) * (2 if len(centres[0]) <= TWO_BANDS_WIDTH else 1) // len(layers)
    blend = Blend(bands, np.array(centres, "f4"), np.array(scales, "f4"), *standardizer(logs))
    x = blend.apply(map(readings.layer, layers), logs)
    readouts = fit_readouts(
        x[answered],
        readings.gold[answered],
        labels,
        selection.folds[answered],
        selection.test_folds,
    )

    tables, calibrators = [], []
    for fold, (items, part, readout) in enumerate(zip(tested, parts, readouts, strict=True)):
        evidence = Evidence(answers[items], readout.logits(x[items]), features[items])
        for index in np.unique(part):
            test, train = part == index, part != index
            fit = fit_calibrator(evidence[train], readout.log_prior, readings.gold[items[train]])
            valence, arousal = fit.expected(evidence[test], ratings).T
            found = {"confidence": fit.confidence(evidence[test])}
            found |= {"valence": valence, "arousal": arousal}
            tables.append(pd.DataFrame({"item": items[test], "fold": fold, "part": index} | found))
            calibrators.append(fit)

    bias = np.zeros((1, labels)) if readings.scores is None else readings.scores.bias
    predictor = Predictor(
        np.array(layers), planes, blend, readouts[0], calibrators[0], ratings, bias
    )
    return pd.concat(tables).sort_values("item", ignore_index=True), predictor


def label_scores(study: Study) -> tuple[np.ndarray, np.ndarray] | None:
    """The model's raw and debiased label scores, where the source has them."""
    scores = study.readings.scores
    return None if scores is None else (scores.raw, scores.debiased)


def _parts(study: Study, items: np.ndarray) -> np.ndarray:
    correct, parts = study.readings.correct[items], split(study, items, PARTS, stratify=True)
    if any(len(set(parts[outcome])) < 2 for outcome in (correct, ~correct)):
        raise Undefined(
            f"a fold has {correct.sum()} right and {(~correct).sum()} wrong answers, too few to "
            "calibrate on some and test on others. Use more items, or lower protocol.folds."
        )
    return parts


def _survey(
    study: Study, layer: int, answers: np.ndarray, tested: list[np.ndarray]
) -> tuple[Hyperplanes, np.ndarray, np.ndarray, np.ndarray]:
    """Fold 0's probes, each tested item's margin summaries, and the layer's centre and scale."""
    planes = hyperplanes(study, layer)
    x = study.readings.layer(layer)
    margins = np.zeros((len(x), 2))
    for fold_planes, items in zip(planes, tested, strict=True):
        margins[items] = fold_planes.summarise(x, answers, items)
    return planes[0], margins, *standardizer(x)
