"""The noise ceiling: how well the dissimilarities of one half of the items match the other's."""

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.geometry.class_means import layer_means
from affexp.analyses.geometry.distances import (
    DISTANCE_KEYS,
    MeanDistance,
    ProbeDistance,
    chosen_distance,
)
from affexp.analyses.geometry.layerwise import more_classes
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
    series = split_half(study)
    return Findings(
        {"reliability/split_half": np.median(list(series.values()))}, {"reliability": series}
    )


@cached(*DISTANCE_KEYS)
def split_half(study: Study) -> dict[int, float]:
    """The reliability of each layer that has one."""
    if len(study.selection.classes) < MIN_CLASSES:
        raise Undefined(
            f"a correlation of dissimilarities needs {MIN_CLASSES} classes. " + more_classes(study)
        )
    distance = chosen_distance(study.settings)
    if isinstance(distance, MeanDistance):
        halves = _mean_halves(study, distance)
    else:
        halves = _probe_halves(study, distance)
    series = by_layer(study.layers, split_half_reliability(*halves))
    if not series:
        raise Undefined(
            "all dissimilarities are equal, as when every probe is perfect. "
            "Set analysis.distance=crossnobis."
        )
    return series


def _probe_halves(study: Study, distance: ProbeDistance) -> list[np.ndarray]:
    """Each half is splits x layers x pairs. Whole groups go to one half."""
    names, group = np.unique(kept_groups(study), return_inverse=True)
    in_first = shuffles(len(names), SPLITS, np.random.default_rng(study.settings.seed)) % 2
    errors, weights = held_out_errors(study, study.layers), 2.0 * in_first[:, group]
    return [distance.of_accuracy(errors.reweighted(half)) for half in (weights, 2 - weights)]


def _mean_halves(study: Study, distance: MeanDistance) -> list[np.ndarray]:
    """Each half is splits x layers x pairs. Whole folds go to one half."""
    folds = study.selection.fold_count
    if folds < 2 * distance.folds:
        raise Undefined(
            f"{study.settings.analysis.distance} needs {distance.folds} folds in each half. "
            f"Set protocol.folds to {2 * distance.folds} or more."
        )
    splits = [np.array_split(np.roll(np.arange(folds), shift), 2) for shift in range(folds)]
    found = []
    for means in layer_means(study):
        halves = ((means.within(half) for half in split) for split in splits)
        found.append([[distance.of_means(half) for half in two] for two in halves])
    return list(pair_form(np.array(found)).transpose(2, 1, 0, 3))
