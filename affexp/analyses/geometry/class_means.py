"""Each layer's class means, from one cached pass over its vectors."""

import numpy as np

from affexp.cache import content_key
from affexp.errors import Undefined
from affexp.numerics.geometry.means import FoldMeans, fold_means
from affexp.study.stages import Study


def class_means(study: Study, layer: int) -> FoldMeans:
    readings, selection = study.readings, study.selection
    stored = study.cache.get_or_compute(
        "class-means",
        content_key("means-1", readings.key, selection.key, layer),
        lambda: vars(fold_means(readings.layer(layer), selection.members, selection.folds)),
    )
    return FoldMeans(**stored)


def cosine_distances(study: Study, layer: int) -> np.ndarray:
    """1 − cosine of the class means of the unstandardised vectors, classes x classes."""
    distances = class_means(study, layer).cosine()
    if np.isnan(distances).any():
        raise Undefined(
            f"a class mean in layer {layer} is zero, so it has no cosine. "
            "Set analysis.distance=crossnobis."
        )
    return distances


def crossnobis_distances(study: Study, layer: int) -> np.ndarray:
    """Root of the cross-validated squared distance in noise units, classes x classes."""
    return class_means(study, layer).crossnobis()
