"""Two-dimensional maps of the classes, and their fit to people's valence and arousal ratings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.geometry.layerwise import DEGENERATE
from affexp.analyses.geometry.rated import rated_classes, with_ratings
from affexp.analyses.geometry.separability import separability
from affexp.data.lexicon import PLANE
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.geometry.procrustes import AlignmentTest, alignment_test, procrustes_turn
from affexp.results import Findings, Omitted, attempt, by_layer
from affexp.study.stages import Study

# The config keys that decide `align`, for `cached`.
ALIGNMENT_KEYS = ("analysis.permutations", "norms")


@dataclass(frozen=True, eq=False)
class Fit:
    """The test of the maps of these layers against one set of norms, which rates `classes`."""

    layers: tuple[int, ...]
    classes: int
    test: AlignmentTest

    @property
    def r2(self) -> dict[int, float]:
        return by_layer(self.layers, self.test.observed[0])

    @property
    def best(self) -> int:
        """The index of the best-aligned layer."""
        return int(np.nanargmax(self.test.observed[0]))

    @property
    def best_r2(self) -> float:
        return self.test.observed[0, self.best]

    @property
    def best_p_corrected(self) -> float:
        return self.test.p_corrected[0, self.best]


@dataclass(frozen=True, eq=False)
class Maps:
    """`points` is layers x labels x 2, turned onto the primary norms. `fits` has every set."""

    layers: tuple[int, ...]
    labels: tuple[str, ...]
    points: np.ndarray
    fits: dict[str, Fit | Omitted]


def align(study: Study, layers: tuple[int, ...], points: np.ndarray) -> Maps:
    """Test `points[layers, classes, 2]` against each set of norms."""
    fits = {norms.name: attempt(_fit, study, layers, points, norms) for norms in study.norms}
    if not isinstance(rated := attempt(rated_classes, study, study.primary_norms), Omitted):
        points = points @ procrustes_turn(points[:, rated.classes], rated.ratings)
    return Maps(layers, study.selection.classes, points, fits)


def map_findings(study: Study, maps: Maps, family: str, prefix: str = "") -> Findings:
    """`family` starts the names of the metrics, and `prefix` those of the series and tables."""
    alpha, findings, tests = study.settings.analysis.alpha, Findings(), []
    for norms, fit in maps.fits.items():
        if isinstance(fit, Omitted):
            findings |= Findings(omitted={f"{family}/{norms}": fit.reason})
            continue
        findings |= _fit_findings(fit, alpha, f"{family}/{norms}", f"{prefix}{norms}")
        test = fit.test
        columns = {"r2": test.observed[0], "p": test.p[0], "p_corrected": test.p_corrected[0]}
        table = pd.DataFrame({"norms": norms, "layer": fit.layers, **columns, "alpha": alpha})
        tests.append(table.dropna())
    coordinates = pd.DataFrame(
        {
            "layer": np.repeat(np.array(maps.layers, int), len(maps.labels)),
            "label": list(maps.labels) * len(maps.layers),
            "x": maps.points[..., 0].ravel(),
            "y": maps.points[..., 1].ravel(),
        }
    )
    tables = {f"{prefix}coordinates": coordinates}
    if tests:
        tables[f"{prefix}alignment_tests"] = pd.concat(tests, ignore_index=True)
    if maps.layers:
        tables[f"{prefix}map"] = _shown_map(study, maps, coordinates)
    return findings | Findings(tables=tables)


def _fit(study: Study, layers: tuple[int, ...], points: np.ndarray, norms: MatchedNorms) -> Fit:
    rated, settings = rated_classes(study, norms), study.settings
    if not layers:
        raise Undefined(DEGENERATE)
    test = alignment_test(
        points[:, rated.classes], rated.ratings, settings.analysis.permutations, settings.seed
    )
    if np.isnan(test.observed[0]).all():
        raise Undefined(DEGENERATE)
    return Fit(layers, len(rated.classes), test)


def _fit_findings(fit: Fit, alpha: float, family: str, prefix: str) -> Findings:
    test = fit.test
    series = {"r2": test.observed[0], "p": test.p[0], "p_corrected": test.p_corrected[0]}
    for row, axis in enumerate(PLANE, 1):
        series[f"{axis}_r"] = test.observed[row]
        series[f"{axis}_r_p"] = test.p[row]
        series[f"{axis}_r_p_corrected"] = test.p_corrected[row]
    metrics = {
        "classes": fit.classes,
        "significant_layers": np.count_nonzero(test.p[0] < alpha),
        "significant_layers_corrected": np.count_nonzero(test.p_corrected[0] < alpha),
        "best_r2": fit.best_r2,
        "best_p": test.p[0, fit.best],
        "best_p_corrected": fit.best_p_corrected,
    }
    return Findings(
        {f"{family}/{name}": value for name, value in metrics.items()},
        {f"{prefix}_{name}": by_layer(fit.layers, row) for name, row in series.items()},
    )


def _shown_map(study: Study, maps: Maps, coordinates: pd.DataFrame) -> pd.DataFrame:
    """The map of the most separable layer, a choice that the ratings have no part in."""
    accuracy = dict(zip(study.layers, separability(study).means, strict=True))
    layer = max(maps.layers, key=lambda layer: round(accuracy[layer], 9))
    points = coordinates[coordinates["layer"] == layer].reset_index(drop=True)
    fit = maps.fits[study.primary_norms.name]
    if isinstance(fit, Omitted) or layer not in fit.r2:
        return points
    return with_ratings(points, study).assign(r2=fit.r2[layer])
