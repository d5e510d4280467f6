"""UMAP of each layer's dissimilarities, with the alignment test. It needs the `umap` extra."""

import warnings
from importlib.metadata import version
from importlib.util import find_spec

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.geometry.distances import DISTANCE_KEYS, dissimilarities
from affexp.analyses.geometry.layerwise import DEGENERATE, more_classes
from affexp.analyses.geometry.maps import ALIGNMENT_KEYS, align, map_findings
from affexp.console import with_progress
from affexp.errors import AffexpError, Undefined
from affexp.numerics.arrays import ROUNDING
from affexp.numerics.geometry.mds import pair_form
from affexp.numerics.geometry.trustworthiness import most_trusted, trustworthiness
from affexp.numerics.inference.permutation import canonical_order
from affexp.results import Findings
from affexp.settings import Settings
from affexp.study.stages import Study

NEIGHBORS = range(3, 13)
MIN_CLASSES = 5
_MISSING = 'UMAP is not installed. Run pip install ".[umap]", or set analysis.umap=false.'


def enabled(settings: Settings) -> bool:
    return bool(settings.analysis.umap)


def check(study: Study) -> None:
    if study.settings.analysis.umap is True and find_spec("umap") is None:
        raise AffexpError(_MISSING)


def analyse(study: Study) -> Findings:
    if find_spec("umap") is None:
        raise Undefined(_MISSING)
    return _umap(study, version("umap-learn"))


@cached(*DISTANCE_KEYS, *ALIGNMENT_KEYS, "analysis.trust_neighbors")
def _umap(study: Study, release: str) -> Findings:
    """`release`, the version of umap-learn, is only there to be in the cache key."""
    if (size := len(study.selection.classes)) < MIN_CLASSES:
        raise Undefined(f"UMAP needs {MIN_CLASSES} classes, not {size}. {more_classes(study)}")
    counts = [count for count in NEIGHBORS if count < size]
    maps, trust, neighbors = {}, {}, {}
    for layer, distances in zip(
        with_progress("UMAP", study.layers), dissimilarities(study).values, strict=True
    ):
        if np.ptp(pair_form(distances)) > ROUNDING * distances.max():
            tried = np.array([_embed(distances, count, study.settings.seed) for count in counts])
            scores = trustworthiness(distances, tried, study.settings.analysis.trust_neighbors)
            best = most_trusted(scores)
            maps[layer], trust[layer], neighbors[layer] = tried[best], scores[best], counts[best]
    if not maps:
        raise Undefined(DEGENERATE)
    findings = Findings(
        {"umap/trust": float(np.median(list(trust.values())))},
        {"trust_umap": trust, "umap_neighbors": dict(neighbors)},
    )
    aligned = align(study, tuple(maps), np.array(list(maps.values())))
    return findings | map_findings(study, aligned, "umap", "umap_")


def _embed(distances: np.ndarray, neighbors: int, seed: int) -> np.ndarray:
    from umap import UMAP

    order = canonical_order(distances)
    reducer = UMAP(
        n_neighbors=neighbors,
        metric="precomputed",
        random_state=seed,
        n_jobs=1,
        compatibility_layout=True,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "using precomputed metric")
        points = reducer.fit_transform(distances[np.ix_(order, order)]).astype(float)
    return (points - points.mean(axis=0))[order.argsort()]
