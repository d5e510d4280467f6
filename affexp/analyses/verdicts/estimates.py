"""The headline figures with their bootstrap draws. Nothing is refitted.

The draws depend on the seed and the selection alone, so all layers, pairs and controls share them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from affexp.analyses.geometry.class_means import class_means
from affexp.analyses.geometry.distances import filters_pairs, from_accuracy
from affexp.analyses.geometry.rated import AXES, rated_classes
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.geometry.mds import classical_mds
from affexp.numerics.geometry.means import redrawn_grams, squared_distances
from affexp.numerics.geometry.procrustes import procrustes_r2
from affexp.numerics.inference.bootstrap import group_weights
from affexp.numerics.inference.permutation import batches
from affexp.numerics.inference.redraws import Estimate, PairErrors, pair_errors
from affexp.numerics.inference.ridge import held_out_r
from affexp.results import Findings
from affexp.study.stages import Study


def zero_shot_accuracy(study: Study) -> Estimate:
    readings, settings = study.readings, study.settings
    chunks = group_weights(readings.groups, settings.analysis.bootstrap, settings.seed)
    correct = readings.correct.astype(np.float32)
    draws = [weights @ correct / weights.sum(axis=1) for weights in chunks]
    return Estimate(readings.correct.mean(), np.concatenate(draws, dtype=float))


def peak_accuracy(study: Study, findings: Findings) -> Estimate:
    return _peak(
        findings.series["probe_accuracy"],
        lambda layer: (drawn.mean(axis=2) for drawn in _accuracies(study, [layer])),
    )


def best_r2(study: Study, findings: Findings, norms: MatchedNorms) -> Estimate:
    classes, ratings = rated_classes(study, norms)
    return _peak(
        findings.series[f"{norms.name}_r2"],
        lambda layer: (
            procrustes_r2(classical_mds(drawn).coordinates[..., classes, :2], ratings)
            for drawn in _dissimilarities(study, [layer])
        ),
    )


def best_held_out_r(study: Study, findings: Findings, norms: MatchedNorms, axis: str) -> Estimate:
    classes, ratings = rated_classes(study, norms)
    return _peak(
        findings.series[f"{norms.name}_held_out_{axis}_r"],
        lambda layer: (
            held_out_r(drawn[..., classes[:, None], classes], ratings[:, [AXES.index(axis)]])
            for drawn in _grams(study, [layer], cosine=False)
        ),
    )


def kept_groups(study: Study) -> np.ndarray:
    """The group of each kept item, in the order of the items."""
    return study.readings.groups[kept_items(study)]


def held_out_errors(study: Study, layers: Sequence[int]) -> PairErrors:
    """Its items are those of `kept_groups`."""
    selection, probes, kept = study.selection, study.probes, kept_items(study)
    return pair_errors(
        [np.searchsorted(kept, probes.held_out_items(*pair)) for pair in selection.pairs],
        len(kept),
        (probes.held_out(layer) for layer in layers),
        cross_validated=len(selection.test_folds) > 1,
    )


def kept_items(study: Study) -> np.ndarray:
    return np.sort(np.concatenate(study.selection.members))


def _peak(series: dict[int, float], redraw: Callable[[int], Iterable[np.ndarray]]) -> Estimate:
    layer = max(series, key=series.__getitem__)
    return Estimate(series[layer], np.concatenate(list(redraw(layer))).ravel(), len(series))


def _accuracies(study: Study, layers: Sequence[int]) -> Iterator[np.ndarray]:
    """Chunks of draws x layers x pairs."""
    errors, settings = held_out_errors(study, layers), study.settings
    for weights in group_weights(kept_groups(study), settings.analysis.bootstrap, settings.seed):
        for chunk in batches(len(weights), 2 * errors.accuracy.size):
            yield errors.reweighted(weights[chunk])


def _dissimilarities(study: Study, layers: Sequence[int]) -> Iterator[np.ndarray]:
    """Chunks of draws x layers x classes x classes."""
    if filters_pairs(study.settings):
        raise Undefined(
            "the pair filter's decisions are not resampled. Set analysis.pair_filter=false."
        )
    distance = study.settings.analysis.distance
    if distance == "cosine":
        return (squared_distances(drawn) / 2 for drawn in _grams(study, layers, cosine=True))
    if distance == "crossnobis":
        return (np.sqrt(squared_distances(drawn)) for drawn in _grams(study, layers, cosine=False))
    return (from_accuracy(drawn, distance) for drawn in _accuracies(study, layers))


def _grams(study: Study, layers: Sequence[int], cosine: bool) -> Iterator[np.ndarray]:
    """Chunks of draws x layers x classes x classes."""
    groups, gold = kept_groups(study), study.readings.gold[kept_items(study)]
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    if np.isin(group, group[gold != gold[first][group]]).mean() > 0.5:
        raise Undefined(
            "most items are in groups that span classes, as a subject's trials do, so the class "
            "means cannot be resampled one by one. Only figures from probes get an interval."
        )
    each = (class_means(study, layer) for layer in layers)
    parts = [means.cosine_slopes() if cosine else means.gram_slopes() for means in each]
    grams, slopes = (np.array(part) for part in zip(*parts, strict=True))
    # Classes take their signs in the order of their first items, not of their names.
    rank = np.argsort([items.min() for items in study.selection.members]).argsort()
    generator = np.random.default_rng(study.settings.seed)
    for chunk in batches(study.settings.analysis.bootstrap, grams.size):
        signs = np.sign(generator.normal(size=(chunk.stop - chunk.start, *slopes.shape[1:3])))
        yield redrawn_grams(grams, slopes, signs[..., rank])
