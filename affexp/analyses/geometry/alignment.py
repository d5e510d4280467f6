"""Does each layer's 2-D MDS map match people's valence and arousal ratings?"""

from contextlib import suppress
from dataclasses import asdict

import numpy as np
import pandas as pd

from affexp.analyses.geometry.distances import dissimilarities
from affexp.analyses.geometry.layerwise import DEGENERATE, remembered_geometry
from affexp.analyses.geometry.rated import AXES, rated_classes
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.geometry.mds import classical_mds, pair_form
from affexp.numerics.geometry.procrustes import alignment_test, procrustes_turn
from affexp.results import Findings, by_layer
from affexp.study.stages import Study


def analyse(study: Study) -> Findings:
    return remembered_geometry(study, "alignment-1", alignment_inputs(study), _alignment)


def alignment_inputs(study: Study) -> tuple[object, ...]:
    """All that decides `align`, beside the maps and the seed."""
    analysis, norms = study.settings.analysis, [asdict(norms) for norms in study.norms]
    return analysis.permutations, analysis.alpha, study.settings.norms.min_classes, norms


def align(
    study: Study, layers: list[int], maps: np.ndarray, family: str, prefix: str = ""
) -> Findings:
    """Test `maps[layers, classes, 2]` against each set. `prefix` starts series and table names."""
    coordinates = _coordinates(study, layers, maps)
    findings = Findings(tables={f"{prefix}coordinates": coordinates})
    for norms in study.norms:
        try:
            findings |= _test(study, layers, maps, norms, family, prefix)
        except Undefined as reason:
            findings |= Findings(omitted={f"{family}/{norms.name}": str(reason)})
    tests = _tests(study, findings.series, prefix)
    tables = {f"{prefix}alignment_tests": tests} if len(tests) else {}
    if layers:
        tables[f"{prefix}map"] = _shown_map(study, coordinates, tests)
    return findings | Findings(tables=tables)


def middle_layer(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the middle one of a table's layers."""
    layers = np.unique(table["layer"])
    return table[table["layer"] == layers[len(layers) // 2]].reset_index(drop=True)


def with_ratings(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Add each label's ratings in the set that maps are turned onto, if there is one."""
    if (leading := _leading_norms(study)) is None:
        return table
    name, classes, ratings = leading
    labels = [study.selection.classes[index] for index in classes]
    return table.assign(norms=name).join(pd.DataFrame(ratings, labels, list(AXES)), on="label")


def _alignment(study: Study) -> Findings:
    distances = dissimilarities(study)
    embedding = classical_mds(distances)
    unique = embedding.is_unique(2)
    layers = np.array(study.layers)[unique].tolist()
    tables = {"dissimilarity": _dissimilarity(study, distances), "norms": _norms(study)}
    maps = embedding.coordinates[unique, :, :2]
    return Findings(tables=tables) | align(study, layers, maps, "alignment")


def _test(
    study: Study, layers: list[int], maps: np.ndarray, norms: MatchedNorms, family: str, prefix: str
) -> Findings:
    classes, ratings = rated_classes(study, norms)
    if not layers:
        raise Undefined(DEGENERATE)
    settings = study.settings.analysis
    test = alignment_test(maps[:, classes], ratings, settings.permutations, study.settings.seed)
    r2, p, corrected = test.observed[0], test.p[0], test.p_corrected[0]
    if np.isnan(r2).all():
        raise Undefined(DEGENERATE)
    series = {"r2": r2, "p": p, "p_corrected": corrected}
    for row, axis in enumerate(AXES, 1):
        series[f"{axis}_r"] = test.observed[row]
        series[f"{axis}_r_p"] = test.p[row]
        series[f"{axis}_r_p_corrected"] = test.p_corrected[row]
    best = np.nanargmax(r2)
    metrics = {
        "classes": len(classes),
        "significant_layers": np.count_nonzero(p < settings.alpha),
        "significant_layers_corrected": np.count_nonzero(corrected < settings.alpha),
        "best_r2": r2[best],
        "best_p": p[best],
        "best_p_corrected": corrected[best],
    }
    return Findings(
        {f"{family}/{norms.name}/{name}": value for name, value in metrics.items()},
        {f"{prefix}{norms.name}_{name}": by_layer(layers, row) for name, row in series.items()},
    )


def _tests(study: Study, series: dict[str, dict[int, float]], prefix: str) -> pd.DataFrame:
    names, alpha = ("r2", "p", "p_corrected"), study.settings.analysis.alpha
    rows = [
        (norms.name, layer, *(series[f"{prefix}{norms.name}_{n}"][layer] for n in names), alpha)
        for norms in study.norms
        for layer in series.get(f"{prefix}{norms.name}_r2", ())
    ]
    return pd.DataFrame(rows, columns=["norms", "layer", *names, "alpha"])


def _shown_map(study: Study, coordinates: pd.DataFrame, tests: pd.DataFrame) -> pd.DataFrame:
    """The best-aligned layer with its ratings and test, or else the middle layer alone."""
    leading = _leading_norms(study)
    if leading is None or (tests := tests[tests["norms"] == leading[0]]).empty:
        return middle_layer(coordinates)
    best = tests.iloc[tests["r2"].argmax()]
    points = coordinates[coordinates["layer"] == best["layer"]].reset_index(drop=True)
    return with_ratings(points, study).assign(
        r2=best["r2"], p_corrected=best["p_corrected"], layers_tested=len(tests)
    )


def _leading_norms(study: Study) -> tuple[str, np.ndarray, np.ndarray] | None:
    """The first set that can be tested: its name, its rated classes and their ratings."""
    for norms in study.norms:
        with suppress(Undefined):
            return norms.name, *rated_classes(study, norms)
    return None


def _coordinates(study: Study, layers: list[int], maps: np.ndarray) -> pd.DataFrame:
    """Turned onto the first set of norms that can be tested."""
    if leading := _leading_norms(study):
        _, classes, ratings = leading
        maps = maps @ procrustes_turn(maps[:, classes], ratings)
    labels = study.selection.classes
    return pd.DataFrame(
        {
            "layer": np.repeat(np.array(layers, int), len(labels)),
            "label": list(labels) * len(layers),
            "x": maps[..., 0].ravel(),
            "y": maps[..., 1].ravel(),
        }
    )


def _dissimilarity(study: Study, distances: np.ndarray) -> pd.DataFrame:
    labels = np.array(study.selection.classes)
    first, second = np.triu_indices(len(labels), 1)
    return pd.DataFrame(
        {
            "layer": np.repeat(study.layers, len(first)),
            "first": np.tile(labels[first], len(distances)),
            "second": np.tile(labels[second], len(distances)),
            "value": pair_form(distances).ravel(),
        }
    )


def _norms(study: Study) -> pd.DataFrame:
    rows = [
        (norms.name, label, rating.word, rating.valence, rating.arousal)
        for norms in study.norms
        for label in study.selection.classes
        if (rating := norms.ratings.get(label))
    ]
    return pd.DataFrame(rows, columns=["norms", "label", "word", *AXES])
