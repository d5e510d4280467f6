"""How well does each emotion's rating follow from the other emotions' class means?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.geometry.rated import rated_classes
from affexp.analyses.verdicts.effects import effect
from affexp.analyses.verdicts.shape import layer_grams
from affexp.data.lexicon import PLANE
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.inference.kernel_ridge import held_out_predictions, held_out_r
from affexp.numerics.inference.shape import Grams, LayerTest, held_out_test, without_directions
from affexp.results import Findings, Omitted, attempt, by_layer
from affexp.study.stages import Study


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each layer's held-out r, and the predictions of the `layer` whose r is the (lower) median."""

    r: np.ndarray
    layer: int
    labels: tuple[str, ...]
    ratings: np.ndarray
    predicted: np.ndarray

    @property
    def median(self) -> float:
        return float(np.nanmedian(self.r))


@cached("norms")
def held_out(study: Study) -> dict[str, dict[str, HeldOut | Omitted]]:
    """For each set of norms: valence, and arousal beyond valence and curvature."""
    grams = layer_grams(study)
    return {
        norms.name: {axis: attempt(_held_out, study, grams, norms, axis) for axis in PLANE}
        for norms in study.norms
    }


def analyse(study: Study) -> Findings:
    findings, rows = _best_layers(study), []
    for norms, axes in held_out(study).items():
        if isinstance(arousal := axes["arousal"], Omitted):
            findings |= Findings(omitted={f"shape/{norms}/arousal_partial_r": arousal.reason})
        else:
            findings |= Findings(
                {f"shape/{norms}/arousal_partial_r": arousal.median},
                {f"{norms}_held_out_arousal_partial_r": by_layer(study.layers, arousal.r)},
            )
        for title, found in zip(("valence", "partial arousal"), axes.values(), strict=True):
            if isinstance(found, HeldOut):
                r = found.r[study.layers.index(found.layer)]
                place = {"norms": norms, "axis": title, "layer": found.layer, "r": r}
                points = {"label": found.labels, "rating": found.ratings}
                rows.append(pd.DataFrame(place | points | {"predicted": found.predicted}))
    tables = {"shape_held_out": pd.concat(rows, ignore_index=True)} if rows else {}
    return findings | Findings(tables=tables)


def _held_out(study: Study, grams: Grams, norms: MatchedNorms, axis: str) -> HeldOut:
    found = effect(study, norms, axis)
    left = without_directions(grams.within(found.rated.classes), found.covariates)
    ratings = found.rated.ratings[:, [PLANE.index(axis)]]
    r = _defined(held_out_r(left, ratings, found.covariates.columns)[:, 0])
    middle = np.argsort(r)[(np.isfinite(r).sum() - 1) // 2]
    predicted, departures = held_out_predictions(left[middle], ratings, found.covariates.columns)
    labels = tuple(study.selection.classes[index] for index in found.rated.classes)
    return HeldOut(r, study.layers[middle], labels, departures[:, 0], predicted[:, 0])


@cached("analysis.permutations", "norms")
def _best_layers(study: Study) -> Findings:
    """Each axis on its own: the best layer's r, with a p that allows for that choice."""
    grams, findings = layer_grams(study), Findings()
    for norms, axis in ((norms, axis) for norms in study.norms for axis in PLANE):
        name = f"shape/{norms.name}/{axis}_r"
        if isinstance(test := attempt(_test, study, grams, norms, axis), Omitted):
            findings |= Findings(omitted={name: test.reason})
            continue
        best = np.nanargmax(test.observed)
        metrics = {
            name: test.observed[best],
            f"{name}_p": test.p_corrected[best],
            f"{name}_layer": study.layers[best],
            f"{name}_median": np.nanmedian(test.observed),
        }
        series = {f"{norms.name}_held_out_{axis}_r": by_layer(study.layers, test.observed)}
        findings |= Findings(metrics, series)
    return findings


def _test(study: Study, grams: Grams, norms: MatchedNorms, axis: str) -> LayerTest:
    rated, settings = rated_classes(study, norms), study.settings
    own, target = grams.within(rated.classes).crossed, rated.ratings[:, PLANE.index(axis)]
    test = held_out_test(own, target, settings.analysis.permutations, settings.seed)
    _defined(test.observed)
    return test


def _defined(r: np.ndarray) -> np.ndarray:
    if np.isnan(r).all():
        raise Undefined("the class means share nothing that could predict this rating.")
    return r
