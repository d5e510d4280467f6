"""Is the layout curved? Isomap beside classical MDS, in each layer."""

from itertools import product

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.geometry.distances import DISTANCE_KEYS, dissimilarities
from affexp.analyses.geometry.layerwise import medians, middle_layer, more_classes
from affexp.analyses.geometry.rated import with_ratings
from affexp.errors import Undefined
from affexp.numerics.geometry.isomap import Isomap, best_isomap, elbow_rank, geodesic_ratios
from affexp.numerics.geometry.mds import classical_mds
from affexp.numerics.geometry.trustworthiness import embedding_trust
from affexp.results import Findings, by_layer
from affexp.settings.schema import AnalysisSettings
from affexp.study.stages import Study

MIN_CLASSES = 4
PERCENTILES = {"geodesic_ratio_p10": 10, "geodesic_ratio_p90": 90}


def analyse(study: Study) -> Findings:
    own = study.settings.analysis.isomap_distance
    findings = _isomap(study.with_analysis(distance=own) if own else study)
    if (lines := findings.tables["isomap_coordinates"]).empty:
        return findings
    # Outside the cached part, which other norms must not invalidate.
    return findings | Findings(tables={"isomap_line": with_ratings(middle_layer(lines), study)})


@cached(
    *DISTANCE_KEYS,
    "analysis.isomap_k",
    "analysis.trust_neighbors",
    "analysis.max_rank",
    "analysis.residual_drop",
)
def _isomap(study: Study) -> Findings:
    settings, labels = study.settings.analysis, study.selection.classes
    ks = _candidates(study)
    measures, pieces, lines = [], [], []
    for layer, distances in zip(study.layers, dissimilarities(study).values, strict=True):
        isomap = best_isomap(distances, ks, settings.trust_neighbors)
        measures.append(_measures(distances, isomap, settings))
        if isomap is None:
            pieces.append(layer)
        elif isomap.embedding.is_unique(1):
            positions = zip(labels, isomap.embedding.coordinates[:, 0], strict=True)
            lines += [(layer, label, x) for label, x in positions]
    series = {
        str(name): by_layer(study.layers, values) for name, values in pd.DataFrame(measures).items()
    }
    table = pd.DataFrame(lines, columns=["layer", "label", "x"])
    findings = Findings(series=series, tables={"isomap_coordinates": table})
    remedy = "Raise analysis.isomap_k, or set it to auto."
    if len(pieces) == len(study.layers):
        reason = f"the neighbour graph is in pieces in every layer. {remedy}"
        return findings | Findings(omitted={"isomap": reason})
    if pieces:
        reason = (
            f"the neighbour graph is in pieces in {len(pieces)} of {len(study.layers)} layers "
            f"({', '.join(map(str, pieces))}), which the medians leave out. {remedy}"
        )
        findings |= Findings(omitted={"layer/trust_isomap": reason})
    if len(trust := _trust_by_rank(series, settings.max_rank)):
        findings |= Findings(tables={"trustworthiness": trust})
    gains = [f"trust_gain_{rank}" for rank in range(1, settings.max_rank + 1)]
    return findings | medians("isomap", series, [*gains, *PERCENTILES])


def _trust_by_rank(series: dict[str, dict[int, float]], max_rank: int) -> pd.DataFrame:
    """Quartiles over the layers where both methods are defined, so that they can be compared."""
    rows = []
    for method, rank in product(("isomap", "mds"), range(1, max_rank + 1)):
        if layers := series[f"trust_gain_{rank}"]:
            values = [series[f"trust_{method}_{rank}"][layer] for layer in layers]
            rows.append((method, rank, len(layers), *np.percentile(values, (25, 50, 75))))
    return pd.DataFrame(rows, columns=["method", "rank", "layers", "p25", "median", "p75"])


def _candidates(study: Study) -> range:
    settings, size = study.settings.analysis, len(study.selection.classes)
    if size < MIN_CLASSES:
        raise Undefined(f"Isomap needs {MIN_CLASSES} classes, not {size}. {more_classes(study)}")
    if settings.isomap_k == "auto":
        return range(2, size - 1)
    if settings.isomap_k >= size:
        raise Undefined(
            f"analysis.isomap_k is {settings.isomap_k}, but each class has only {size - 1} others. "
            "Lower it, or set it to auto."
        )
    return range(settings.isomap_k, settings.isomap_k + 1)


def _measures(
    distances: np.ndarray, isomap: Isomap | None, settings: AnalysisSettings
) -> dict[str, float]:
    """One layer's measures; those that are undefined are absent or NaN."""
    mds, neighbors, measures = classical_mds(distances), settings.trust_neighbors, {}
    for rank in range(1, settings.max_rank + 1):
        flat = float(embedding_trust(distances, mds, rank, neighbors))
        measures[f"trust_mds_{rank}"] = flat
        if isomap is not None:
            curved = float(embedding_trust(distances, isomap.embedding, rank, neighbors))
            measures |= {f"trust_isomap_{rank}": curved, f"trust_gain_{rank}": curved - flat}
    if isomap is None:
        return measures
    measures["isomap_k"] = isomap.k
    if (elbow := elbow_rank(isomap, settings.residual_drop)) and mds.is_unique(elbow):
        ratios = geodesic_ratios(isomap, mds.coordinates[:, :elbow])
        measures["geodesic_rank"] = elbow
        measures |= {name: float(np.percentile(ratios, at)) for name, at in PERCENTILES.items()}
    return measures
