"""The noise ceiling: how well the dissimilarities of one half of the items match the other's."""

import numpy as np

from affexp.analyses.geometry.class_means import class_means
from affexp.analyses.geometry.distances import from_accuracy
from affexp.analyses.verdicts.estimates import held_out_errors, kept_groups
from affexp.errors import Undefined
from affexp.numerics.geometry.mds import pair_form
from affexp.numerics.inference.permutation import shuffles
from affexp.numerics.inference.redraws import split_half_reliability
from affexp.results import Findings, by_layer
from affexp.study.stages import Study

SPLITS = 20
MIN_CLASSES = 4


def analyse(study: Study) -> Findings:
    if len(study.selection.classes) < MIN_CLASSES:
        raise Undefined(
            f"a correlation of dissimilarities needs {MIN_CLASSES} classes. "
            "Lower analysis.min_class_count."
        )
    by_means = study.settings.analysis.distance in ("cosine", "crossnobis")
    halves = _mean_halves(study) if by_means else _probe_halves(study)
    series = by_layer(study.layers, split_half_reliability(*halves))
    if not series:
        raise Undefined(
            "all dissimilarities are equal, as when every probe is perfect. "
            "Set analysis.distance=crossnobis."
        )
    return Findings(
        {"reliability/split_half": np.median(list(series.values()))}, {"reliability": series}
    )


def _probe_halves(study: Study) -> list[np.ndarray]:
    """Each half is splits x layers x pairs. Whole groups go to one half."""
    names, group = np.unique(kept_groups(study), return_inverse=True)
    in_first = shuffles(len(names), SPLITS, np.random.default_rng(study.settings.seed)) % 2
    errors, weights = held_out_errors(study, study.layers), 2.0 * in_first[:, group]
    return [
        pair_form(from_accuracy(errors.reweighted(half), study.settings.analysis.distance))
        for half in (weights, 2 - weights)
    ]


def _mean_halves(study: Study) -> list[np.ndarray]:
    """Each half is splits x layers x pairs. Whole folds go to one half."""
    folds, cosine = study.selection.fold_count, study.settings.analysis.distance == "cosine"
    if folds < 4 and not cosine:
        raise Undefined("crossnobis needs two folds in each half. Set protocol.folds to 4 or more.")
    splits = [np.array_split(np.roll(np.arange(folds), shift), 2) for shift in range(folds)]
    found = []
    for layer in study.layers:
        means = class_means(study, layer)
        halves = ((means.within(half) for half in split) for split in splits)
        found.append([[h.cosine() if cosine else h.crossnobis() for h in two] for two in halves])
    return list(pair_form(np.array(found)).transpose(2, 1, 0, 3))
