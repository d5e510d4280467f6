"""Each layer's class means, from one cached pass over its vectors."""

from collections.abc import Iterator
from functools import partial

from affexp.analyses.caching import cached
from affexp.numerics.geometry.means import FoldMeans, fold_means
from affexp.numerics.parallel import side_by_side
from affexp.study.stages import Study


@cached(data=lambda study: (study.readings.key, study.selection.key))
def class_means(study: Study, layer: int) -> FoldMeans:
    """The kept classes' means in each fold."""
    selection = study.selection
    return fold_means(study.readings.layer(layer), selection.members, selection.folds)


def layer_means(study: Study) -> Iterator[FoldMeans]:
    """The `class_means` of each of the study's layers."""
    yield class_means(study, study.layers[0])
    yield from side_by_side(partial(class_means, study), study.layers[1:], pass_bytes(study))


def pass_bytes(study: Study) -> int:
    """The memory of a pass over a layer, which holds its float32 vectors twice at most."""
    return 2 * 4 * len(study.readings.gold) * class_means(study, study.layers[0]).means.shape[-1]
