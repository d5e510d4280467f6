"""How many dimensions each layer's dissimilarities take up."""

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.geometry.distances import DISTANCE_KEYS, dissimilarities
from affexp.analyses.geometry.layerwise import medians, more_classes
from affexp.numerics.geometry.mds import classical_mds
from affexp.numerics.geometry.spectrum import eigengap_test, negative_mass, participation_ratio
from affexp.results import Findings, by_layer
from affexp.study.stages import Study

GAPS = 3
# With fewer, every shuffle of the pairs only renames the classes.
MIN_CLASSES = 4


def participation(study: Study) -> dict[int, float]:
    """The participation ratio of each layer that has one."""
    values = classical_mds(dissimilarities(study).values).eigenvalues
    return by_layer(study.layers, participation_ratio(values))


@cached(*DISTANCE_KEYS)
def analyse(study: Study) -> Findings:
    distances = dissimilarities(study).values
    values = classical_mds(distances).eigenvalues
    series = {
        "participation_ratio": participation(study),
        "negative_mass": by_layer(study.layers, negative_mass(values)),
    }
    size = values.shape[1]
    table = pd.DataFrame(
        {
            "layer": np.repeat(study.layers, size),
            "rank": np.tile(np.arange(1, size + 1), len(values)),
            "eigenvalue": values.ravel(),
        }
    )
    return (
        Findings(series=series, tables={"spectrum": table})
        | medians("spectrum", series, series)
        | _eigengaps(study, distances)
    )


def _eigengaps(study: Study, distances: np.ndarray) -> Findings:
    settings, name, size = study.settings.analysis, "spectrum/eigengap_layers", distances.shape[-1]
    if size < MIN_CLASSES:
        reason = f"the test needs {MIN_CLASSES} classes, not {size}. {more_classes(study)}"
        return Findings(omitted={name: reason})
    gaps, p = eigengap_test(distances, GAPS, settings.permutations, study.settings.seed)
    if np.isnan(gaps[:, 0]).all():
        reason = "no layer has a positive second eigenvalue. Try another analysis.distance."
        return Findings(omitted={name: reason})
    series = {
        f"eigengap_{index + 1}{suffix}": by_layer(study.layers, values[:, index])
        for index in range(GAPS)
        for suffix, values in (("", gaps), ("_p", p))
    }
    return Findings({name: int(np.count_nonzero(p[:, 0] < settings.alpha))}, series)
