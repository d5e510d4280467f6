"""The ridge fits of a corpus's ratings: each layer's, each rival's, and their blends."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import kurtosis

from affexp.analyses.caching import cached
from affexp.analyses.ratings.names import find_rating
from affexp.analyses.rivals import rival_vectors
from affexp.errors import Undefined
from affexp.numerics.geometry.outliers import without_outliers
from affexp.numerics.inference.chance import SHARED_TRAINING
from affexp.numerics.inference.jackknife import Groups
from affexp.numerics.ridge.fits import NestedFit, blend, nested_fit
from affexp.study.stages import Study

LEAST_ITEMS = 30
# Excess kurtosis. That of EmoBank's ratings is under 4.
_HEAVY_TAILS = 10


@dataclass(frozen=True, eq=False)
class Targets:
    """`values` is items x targets: the ratings `names`, then with a `plane`, two curves of valence.

    `plane` holds the places of valence and arousal. `unusable` says why other ratings are left out.
    """

    names: tuple[str, ...]
    values: np.ndarray
    plane: tuple[int, int] | None
    unusable: dict[str, str]


@dataclass(frozen=True, eq=False)
class Blended:
    """One target's held-out departures from the training mean; NaN where it is missing.

    `each` is fits x items, `blend` mixes the fits by `weights`, folds x fits, and `best` takes the
    single best fit. The training folds choose both. All stay in the training folds' range, but for
    `linear`, which is the blend without that limit.
    """

    each: np.ndarray
    blend: np.ndarray
    linear: np.ndarray
    best: np.ndarray
    weights: np.ndarray


def rating_targets(study: Study) -> Targets:
    """What the fits predict. Raises Undefined where no rating can be fitted."""
    if not study.readings.ratings:
        raise Undefined("the corpus has no ratings. Name their columns in dataset.rating_columns.")
    if study.settings.protocol.folds < 3:
        raise Undefined("the penalty is chosen inside the training folds: set protocol.folds=3.")
    reasons = {name: why_unusable(study, one) for name, one in study.readings.ratings.items()}
    names = tuple(name for name, reason in reasons.items() if reason is None)
    unusable = {name: reason for name, reason in reasons.items() if reason}
    if not names:
        raise Undefined(" ".join(f"{name}: {reason}" for name, reason in unusable.items()))
    columns, plane = [study.readings.ratings[name] for name in names], None
    valence, arousal = find_rating("valence", names), find_rating("arousal", names)
    if valence and arousal:
        plane = names.index(valence), names.index(arousal)
        centred = columns[plane[0]] - np.nanmean(columns[plane[0]])
        # Valence of two equally common values has no curve, and is its own stand-in.
        curves = centred**2, np.abs(centred)
        columns += [centred if why_unusable(study, curve) else curve for curve in curves]
    return Targets(names, np.column_stack(columns), plane, unusable)


def why_unusable(study: Study, values: np.ndarray) -> str | None:
    """Why a rating cannot be fitted in the study's folds, if it cannot."""
    known, folds = ~np.isnan(values), study.settings.protocol.folds
    if known.sum() < LEAST_ITEMS:
        return f"{known.sum()} texts have this rating, and a fit needs {LEAST_ITEMS}."
    if len(set(study.folds[known])) < folds:
        return f"the rated texts lie in too few groups to fill {folds} folds. Lower protocol.folds."
    if np.ptp(values[known]) <= 1e-9 * np.abs(values[known]).max():
        return "every text has the same rating."
    return None


def tail_remarks(name: str, values: np.ndarray) -> tuple[str, ...]:
    """A remark where a few extreme ratings decide r. A rare yes among noes is no such tail."""
    known = values[~np.isnan(values)]
    if len(set(known)) == 2 or kurtosis(known) < _HEAVY_TAILS:
        return ()
    return (
        f"A few extreme values, from {known.min():g} to {known.max():g}, decide the r of {name}. "
        'Its intervals are too narrow. Empty any that mean "missing", or use ranks or logarithms.',
    )


def ratings_key(study: Study) -> object:
    """All that decides the fits, for `cached`."""
    readings = study.readings
    return readings.key, readings.texts, list(readings.ratings.items()), study.folds


@cached(data=ratings_key)
def layer_fit(study: Study, layer: int) -> NestedFit:
    x = without_outliers(study.readings.layer(layer))
    return nested_fit(x, rating_targets(study).values, study.folds)


@cached(data=ratings_key)
def rival_fit(study: Study, name: str) -> NestedFit:
    """Of the ratings alone, without the curves."""
    (vectors,), targets = rival_vectors(name, study.readings), rating_targets(study)
    return nested_fit(vectors, targets.values[:, : len(targets.names)], study.folds)


def blended(fits: Sequence[NestedFit], target: int, y: np.ndarray, folds: np.ndarray) -> Blended:
    """The held-out predictions of one target, whose values are `y`."""
    known, means = ~np.isnan(y), fits[0].means[target]
    each, weights = np.full((len(fits), len(y)), np.nan), np.empty((len(means), len(fits)))
    mixed, linear, single = np.full((3, len(y)), np.nan)
    found = Blended(each, mixed, linear, single, weights)
    for fold, mean in enumerate(means):
        test, train = known & (folds == fold), known & (folds != fold)
        predictions = np.array([fit.predictions[target, fold] for fit in fits])
        # One text with freak activations would otherwise decide a correlation.
        limits = y[train].min() - mean, y[train].max() - mean
        within = predictions.clip(*limits)
        # Inner predictions depart from the mean of the folds that they were fitted on.
        counts, sums = np.bincount(folds[train]), np.bincount(folds[train], y[train])
        inner_means = (sums.sum() - sums) / (counts.sum() - counts)
        found.weights[fold], best = blend(within[:, train], y[train] - inner_means[folds[train]])
        found.each[:, test], found.best[test] = within[:, test], within[best, test]
        found.linear[test] = found.weights[fold] @ predictions[:, test]
        found.blend[test] = found.linear[test].clip(*limits)
    return found


def held_out_groups(study: Study, items: np.ndarray) -> Groups:
    """The groups of these items, for intervals of their held-out predictions."""
    return Groups(study.readings.groups[items], study.settings.analysis.alpha, SHARED_TRAINING**2)


def rating_direction(study: Study, name: str, layer: int) -> np.ndarray:
    """The rating's ridge weights for raw activations, averaged over the folds."""
    targets = rating_targets(study)
    if name in targets.unusable:
        raise Undefined(f"{name}: {targets.unusable[name]}")
    return layer_fit(study, layer).weights[targets.names.index(name)].mean(axis=0)
