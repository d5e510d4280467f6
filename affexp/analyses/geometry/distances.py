"""The dissimilarity of every two kept classes, in every layer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from affexp.analyses.caching import cached
from affexp.analyses.geometry.class_means import layer_means
from affexp.errors import AffexpError, Undefined
from affexp.numerics.geometry.mds import pair_form, square_form
from affexp.numerics.geometry.means import FoldMeans, squared_distances
from affexp.numerics.inference.chance import chance_p
from affexp.settings import Settings
from affexp.study.stages import Study

CHANCE = 0.5
# A perfect probe counts as this accurate in d′, which would otherwise be infinite.
SUREST = 0.999
# The config keys that decide the dissimilarities, for `cached`.
DISTANCE_KEYS = (
    *("analysis.distance", "analysis.pair_filter", "dataset.name"),
    *("analysis.permutations", "analysis.alpha"),
)


@dataclass(frozen=True)
class ProbeDistance:
    """A function of each pair's test accuracy."""

    of_accuracy: Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class MeanDistance:
    """A classes x classes function of the class means, which needs `folds` of them.

    It gets an interval if it has `slopes`, which give a Gram matrix to redraw, and `of_gram`.
    """

    of_means: Callable[[FoldMeans], np.ndarray]
    folds: int = 1
    slopes: Callable[[FoldMeans], tuple[np.ndarray, np.ndarray]] | None = None
    of_gram: Callable[[np.ndarray], np.ndarray] | None = None


def _d_prime(accuracy: np.ndarray) -> np.ndarray:
    return 2 * np.abs(ndtri(accuracy.clip(1 - SUREST, SUREST)))


DISTANCES: dict[str, ProbeDistance | MeanDistance] = {
    "probe": ProbeDistance(lambda accuracy: accuracy),
    "probe_rescaled": ProbeDistance(lambda accuracy: (2 * accuracy - 1).clip(0)),
    "d_prime": ProbeDistance(_d_prime),
    "cosine": MeanDistance(
        FoldMeans.cosine, 1, FoldMeans.cosine_slopes, lambda gram: squared_distances(gram) / 2
    ),
    "crossnobis": MeanDistance(
        FoldMeans.crossnobis, 2, FoldMeans.gram_slopes, lambda gram: squared_distances(gram) ** 0.5
    ),
}


def chosen_distance(settings: Settings) -> ProbeDistance | MeanDistance:
    """The entry of `analysis.distance`. Refuses an unknown name there, or for Isomap."""
    for key in ("distance", "isomap_distance"):
        if (name := getattr(settings.analysis, key)) not in (*DISTANCES, None):
            raise AffexpError(f"analysis.{key}={name!r} should be one of {', '.join(DISTANCES)}.")
    return DISTANCES[settings.analysis.distance]


@dataclass(frozen=True, eq=False)
class Dissimilarities:
    """`values` is layers x labels x labels."""

    layers: tuple[int, ...]
    labels: tuple[str, ...]
    values: np.ndarray

    def table(self) -> pd.DataFrame:
        """A row for each layer and pair of labels."""
        labels = np.array(self.labels)
        first, second = np.triu_indices(len(labels), 1)
        return pd.DataFrame(
            {
                "layer": np.repeat(self.layers, len(first)),
                "first": np.tile(labels[first], len(self.layers)),
                "second": np.tile(labels[second], len(self.layers)),
                "value": pair_form(self.values).ravel(),
            }
        )


@cached(*DISTANCE_KEYS)
def dissimilarities(study: Study) -> Dissimilarities:
    """The matrices of `analysis.distance`. A pair that is filtered out is as close as chance."""
    distance, passed = chosen_distance(study.settings), np.asarray(True)
    if filters_pairs(study.settings):
        passed = pair_p_values(study) < study.settings.analysis.alpha
    if isinstance(distance, ProbeDistance):
        pairs = distance.of_accuracy(np.where(passed, accuracies(study), CHANCE))
    else:
        pairs = np.array([pair_form(distance.of_means(one)) for one in layer_means(study)])
        if (undefined := np.isnan(pairs).any(axis=1)).any():
            raise Undefined(
                f"the class means of layer {study.layers[undefined.argmax()]} have no "
                f"{study.settings.analysis.distance} distance, as when one of them is zero. "
                "Set analysis.distance=crossnobis."
            )
        pairs = np.where(passed, pairs, 0)
    return Dissimilarities(study.layers, study.selection.classes, square_form(pairs.astype(float)))


@cached()
def accuracies(study: Study) -> np.ndarray:
    """The probes' test accuracy, layers x pairs."""
    study.probes.fit(study.layers)
    return np.array([study.probes.accuracy(layer) for layer in study.layers], float)


def filters_pairs(settings: Settings) -> bool:
    chosen = settings.analysis.pair_filter
    return settings.dataset.name == "eeg" if chosen == "auto" else bool(chosen)


@cached("analysis.permutations")
def pair_p_values(study: Study) -> np.ndarray:
    """Each probe's test against chance, layers x pairs."""
    readings, selection, probes = study.readings, study.selection, study.probes
    probes.fit(study.layers)
    answers = [
        [np.sign(log_odds).astype(np.int8) for log_odds in probes.held_out(layer)]
        for layer in study.layers
    ]
    p_values = []
    for (first, second), *predicted in zip(selection.pairs, *answers, strict=True):
        items = probes.held_out_items(first, second)
        p_values.append(
            chance_p(
                np.array(predicted),
                np.where(readings.gold[items] == selection.label_index[second], 1, -1),
                readings.groups[items],
                selection.folds[items],
                study.settings.analysis.permutations,
                study.settings.seed,
            )
        )
    return np.transpose(p_values)
