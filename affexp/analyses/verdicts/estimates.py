"""The headline metrics with their bootstrap draws. Nothing is refitted.

The draws depend on the seed and the selection alone, so all layers, pairs and controls share them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from affexp.analyses.geometry.class_means import class_means
from affexp.analyses.geometry.distances import ProbeDistance, chosen_distance, filters_pairs
from affexp.analyses.geometry.maps import Fit
from affexp.analyses.geometry.rated import rated_classes
from affexp.analyses.geometry.separability import separability
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.arrays import batches
from affexp.numerics.geometry.mds import classical_mds, square_form
from affexp.numerics.geometry.means import FoldMeans, redrawn_grams
from affexp.numerics.geometry.procrustes import procrustes_r2
from affexp.numerics.inference.bootstrap import group_weights
from affexp.numerics.inference.redraws import Bootstrapped, PairErrors, pair_errors
from affexp.results import by_layer
from affexp.study.stages import Study


def zero_shot_accuracy(study: Study) -> Bootstrapped:
    readings, settings = study.readings, study.settings
    chunks = group_weights(readings.groups, settings.analysis.bootstrap, settings.seed)
    correct = readings.correct.astype(np.float32)
    draws = [weights @ correct / weights.sum(axis=1) for weights in chunks]
    return Bootstrapped(readings.correct.mean(), np.concatenate(draws, dtype=float))


def peak_accuracy(study: Study) -> Bootstrapped:
    return _peak(
        by_layer(study.layers, separability(study).means),
        lambda layer: (drawn.mean(axis=1) for drawn in _accuracies(study, layer)),
    )


def best_r2(study: Study, norms: MatchedNorms, fit: Fit) -> Bootstrapped:
    rated = rated_classes(study, norms)
    found = _peak(
        fit.r2,
        lambda layer: (
            procrustes_r2(classical_mds(drawn).coordinates[..., rated.classes, :2], rated.ratings)
            for drawn in _dissimilarities(study, layer)
        ),
    )
    return replace(found, jumps=True)


def kept_groups(study: Study) -> np.ndarray:
    """The group of each kept item, in the order of the items."""
    return study.readings.groups[kept_items(study)]


def held_out_errors(study: Study, layers: Sequence[int]) -> PairErrors:
    """Which of the kept items each pair's probe was tested on, and which it missed."""
    selection, probes, kept = study.selection, study.probes, kept_items(study)
    probes.fit(layers)
    return pair_errors(
        [np.searchsorted(kept, probes.held_out_items(*pair)) for pair in selection.pairs],
        len(kept),
        (probes.held_out(layer) for layer in layers),
        cross_validated=len(selection.test_folds) > 1,
    )


def kept_items(study: Study) -> np.ndarray:
    return np.sort(np.concatenate(study.selection.members))


def _peak(series: dict[int, float], redraw: Callable[[int], Iterable[np.ndarray]]) -> Bootstrapped:
    layer = max(series, key=series.__getitem__)
    return Bootstrapped(series[layer], np.concatenate(list(redraw(layer))).ravel(), len(series))


def _accuracies(study: Study, layer: int) -> Iterator[np.ndarray]:
    """Chunks of draws x pairs."""
    errors, settings = held_out_errors(study, [layer]), study.settings
    for weights in group_weights(kept_groups(study), settings.analysis.bootstrap, settings.seed):
        for chunk in batches(len(weights), 2 * errors.accuracy.size):
            yield errors.reweighted(weights[chunk])[:, 0]


def _dissimilarities(study: Study, layer: int) -> Iterator[np.ndarray]:
    """Chunks of draws x classes x classes."""
    if filters_pairs(study.settings):
        raise Undefined(
            "the pair filter's decisions are not resampled. Set analysis.pair_filter=false."
        )
    distance = chosen_distance(study.settings)
    if isinstance(distance, ProbeDistance):
        return (square_form(distance.of_accuracy(drawn)) for drawn in _accuracies(study, layer))
    if distance.slopes is None or distance.of_gram is None:
        raise Undefined(f"analysis.distance={study.settings.analysis.distance} has no bootstrap.")
    return map(distance.of_gram, _grams(study, layer, distance.slopes))


def _grams(
    study: Study, layer: int, slopes_of: Callable[[FoldMeans], tuple[np.ndarray, np.ndarray]]
) -> Iterator[np.ndarray]:
    """Chunks of draws x classes x classes."""
    groups, gold = kept_groups(study), study.readings.gold[kept_items(study)]
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    if np.isin(group, group[gold != gold[first][group]]).mean() > 0.5:
        raise Undefined(
            "most items are in groups that span classes, as a subject's trials do, so the class "
            "means cannot be resampled one by one. Only metrics from probes get an interval."
        )
    gram, slopes = slopes_of(class_means(study, layer))
    # Classes take their signs in the order of their first items, not of their names.
    rank = np.argsort([items.min() for items in study.selection.members]).argsort()
    generator = np.random.default_rng(study.settings.seed)
    for chunk in batches(study.settings.analysis.bootstrap, gram.size):
        signs = np.sign(generator.normal(size=(chunk.stop - chunk.start, *slopes.shape[:2])))
        yield redrawn_grams(gram[None], slopes[None], signs[..., rank])[:, 0]
