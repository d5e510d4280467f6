"""Fit the confidence model so that each item is scored by parts that have never seen it.

A fold's probes and readout are fitted on the other folds. Its calibrators are fitted inside it,
each on all its parts but the one that it scores. Fitting them on the other folds' margins would
not do: those come from probes that have seen this fold.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.margins import hyperplanes, split
from affexp.analyses.predictor import Predictor
from affexp.data.corpus import NO_ANSWER
from affexp.errors import Undefined
from affexp.numerics.confidence import Evidence, fit_calibrator, score_clues
from affexp.numerics.margins import Hyperplanes
from affexp.numerics.readout import fit_readouts
from affexp.numerics.scaling import standardizer
from affexp.study.stages import Study

PARTS = 5
# Neighbouring layers say much the same. Each one costs time, and room in every saved predictor.
MOST_LAYERS = 6
# The readout's cost grows with the square of its width, so wide models' layers share one band.
MOST_BANDS, BAND_BUDGET = 3, 2048


@dataclass(frozen=True, eq=False)
class _Layer:
    """How a layer enters the readout, its probes, and each tested item's margin summaries."""

    index: int
    columns: slice
    centre: np.ndarray
    scale: np.ndarray
    planes: Hyperplanes
    margins: np.ndarray


def cross_fit(
    study: Study, answers: np.ndarray, ratings: np.ndarray
) -> tuple[pd.DataFrame, Predictor]:
    """The tested items in corpus order, and the predictor that scored fold 0's part 0."""
    readings, selection = study.readings, study.selection
    labels, answered = len(readings.labels), answers != NO_ANSWER
    tested = [np.flatnonzero(answered & (selection.folds == f)) for f in selection.test_folds]
    parts = [_parts(study, items) for items in tested]
    layers, bands = _read_layers(study, answers, tested)
    readouts = fit_readouts(
        bands[answered] if not answered.all() else bands,
        readings.gold[answered],
        labels,
        selection.folds[answered],
        selection.test_folds,
    )
    clues = [layer.margins for layer in layers]
    if (scores := label_scores(study)) is not None:
        clues.append(score_clues(*scores, answers))

    tables, calibrators = [], []
    for fold, (items, part, readout) in enumerate(zip(tested, parts, readouts, strict=True)):
        logits = bands[items] @ readout.weights.astype(bands.dtype) + readout.offsets
        evidence = Evidence(answers[items], logits, np.hstack([clue[items] for clue in clues]))
        for index in np.unique(part):
            test, train = part == index, part != index
            fit = fit_calibrator(evidence[train], readout.log_prior, readings.gold[items[train]])
            valence, arousal = fit.expected(evidence[test], ratings).T
            found = {"confidence": fit.confidence(evidence[test])}
            found |= {"valence": valence, "arousal": arousal}
            tables.append(pd.DataFrame({"item": items[test], "fold": fold, "part": index} | found))
            calibrators.append(fit)

    weights = np.array([readouts[0].weights[one.columns] / one.scale[:, None] for one in layers])
    centres = np.array([layer.centre for layer in layers])
    predictor = Predictor(
        layers=np.array([layer.index for layer in layers]),
        planes=tuple(layer.planes for layer in layers),
        readout=weights,
        readout_offsets=readouts[0].offsets - np.tensordot(centres, weights),
        calibrator=calibrators[0],
        ratings=ratings,
        bias=np.zeros((1, labels)) if readings.bias is None else readings.bias,
    )
    return pd.concat(tables).sort_values("item", ignore_index=True), predictor


def label_scores(study: Study) -> tuple[np.ndarray, np.ndarray] | None:
    """The model's raw and debiased label scores, where the source has them."""
    readings = study.readings
    if readings.scores is None or readings.bias is None:
        return None
    return readings.scores, readings.scores - readings.bias[readings.orders]


def _parts(study: Study, items: np.ndarray) -> np.ndarray:
    correct, parts = study.readings.correct[items], split(study, items, PARTS)
    if any(len(set(parts[outcome])) < 2 for outcome in (correct, ~correct)):
        raise Undefined(
            f"a fold has {correct.sum()} right and {(~correct).sum()} wrong answers, too few to "
            "calibrate on some and test on others. Use more items, or lower protocol.folds."
        )
    return parts


def _read_layers(
    study: Study, answers: np.ndarray, tested: list[np.ndarray]
) -> tuple[list[_Layer], np.ndarray]:
    """One layer from the middle of each stretch of depth, and the readout's input.

    That input has a band of columns for each group of layers: their standardised vectors' sum.
    """
    stretches = np.array_split(study.layers, min(MOST_LAYERS, len(study.layers)))
    layers, bands = [], np.empty(0, np.float32)
    for place, stretch in enumerate(stretches):
        index = int(stretch[len(stretch) // 2])
        planes = hyperplanes(study, index)
        x = study.readings.layer(index)
        margins = np.zeros((len(x), 2))
        for fold_planes, items in zip(planes, tested, strict=True):
            margins[items] = fold_planes.summarise(x, answers, items)
        width = x.shape[1]
        count = min(max(BAND_BUDGET // width, 1), MOST_BANDS, len(stretches))
        if not layers:
            bands = np.zeros((len(x), count * width), np.float32)
        start = place * count // len(stretches) * width
        columns, (centre, scale) = slice(start, start + width), standardizer(x)
        x = x - centre.astype(np.float32)
        x /= scale.astype(np.float32)
        bands[:, columns] += x
        layers.append(_Layer(index, columns, centre, scale, planes[0], margins))
        del x
    return layers, bands
