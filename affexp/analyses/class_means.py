"""Each layer's class means, from one cached pass over its vectors."""

import numpy as np

from affexp.cache import Arrays, content_key
from affexp.errors import Undefined
from affexp.numerics.means import cell_sums, cross_validated_gram, gram_distances
from affexp.study.stages import Study


def _sums(study: Study, layer: int) -> Arrays:
    selection = study.selection

    def compute() -> Arrays:
        found = cell_sums(
            study.readings.layer(layer), selection.members, selection.folds, selection.fold_count
        )
        return dict(zip(("sums", "counts", "scale"), found, strict=True))

    key = content_key("sums-1", study.readings.key, selection.key, layer)
    return study.cache.remember("class-means", key, compute)


def cosine_distances(study: Study, layer: int) -> np.ndarray:
    """1 - cosine of the class means of the unstandardised vectors, classes x classes."""
    means = _sums(study, layer)["sums"].sum(axis=0)
    lengths = np.linalg.norm(means, axis=1, keepdims=True)
    if not lengths.all():
        raise Undefined(
            f"a class mean in layer {layer} is zero, so it has no cosine. "
            "Set analysis.distance=crossnobis."
        )
    unit = means / lengths
    return gram_distances(unit @ unit.T) ** 2 / 2


def crossnobis_distances(study: Study, layer: int) -> np.ndarray:
    """Root of the cross-validated squared distance in noise units, classes x classes."""
    found = _sums(study, layer)
    scale = np.where(found["scale"] > 0, found["scale"], np.inf)
    return gram_distances(cross_validated_gram(found["sums"] / found["counts"][..., None] / scale))
