"""Each layer's class means, from one cached pass over its vectors."""

from affexp.analyses.caching import cached
from affexp.numerics.geometry.means import FoldMeans, fold_means
from affexp.study.stages import Study


@cached(data=lambda study: (study.readings.key, study.selection.key))
def class_means(study: Study, layer: int) -> FoldMeans:
    """The kept classes' means in each fold."""
    selection = study.selection
    return fold_means(study.readings.layer(layer), selection.members, selection.folds)
