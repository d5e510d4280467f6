"""What the analyses of each layer's dissimilarities share."""

from collections.abc import Callable, Iterable

import numpy as np

from affexp.analyses.geometry.distances import filters_pairs
from affexp.results import Findings, remembered
from affexp.study.stages import Study

DEGENERATE = (
    "in no layer do the distances decide it, as when they are all equal or zero. "
    "Try another analysis.distance, such as crossnobis."
)
MORE_CLASSES = "Lower analysis.min_class_count, or set analysis.items=all, to keep more classes."


def remembered_geometry(
    study: Study, name: str, inputs: object, compute: Callable[[Study], Findings]
) -> Findings:
    """Cached under `inputs` and all that decides the dissimilarities."""
    settings, analysis = study.settings, study.settings.analysis
    pair_filter = (analysis.permutations, analysis.alpha) if filters_pairs(settings) else None
    key = study.key, settings.seed, analysis.distance, pair_filter, inputs
    return remembered(study.cache, name, key, lambda: compute(study))


def medians(family: str, series: dict[str, dict[int, float]], names: Iterable[str]) -> Findings:
    """`<family>/<name>`: the median over the layers where the series is defined."""
    found = {f"{family}/{name}": list(series.get(name, {}).values()) for name in names}
    return Findings(
        {name: float(np.median(values)) for name, values in found.items() if values},
        omitted={name: DEGENERATE for name, values in found.items() if not values},
    )
