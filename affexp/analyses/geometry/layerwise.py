"""What the analyses of each layer's dissimilarities share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from affexp.results import Findings
from affexp.study import remedies
from affexp.study.stages import Study

DEGENERATE = (
    "in no layer do the distances decide it, as when they are all equal or zero. "
    "Try another analysis.distance, such as crossnobis."
)


def more_classes(study: Study) -> str:
    """The advice on how to keep more classes."""
    return remedies.more_classes(study.readings, study.settings)


def middle_layer(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the middle one of a table's layers."""
    layers = np.unique(table["layer"])
    return table[table["layer"] == layers[len(layers) // 2]].reset_index(drop=True)


def medians(family: str, series: dict[str, dict[int, float]], names: Iterable[str]) -> Findings:
    """`<family>/<name>`: the median over the layers where the series is defined."""
    found = {f"{family}/{name}": list(series.get(name, {}).values()) for name in names}
    return Findings(
        {name: float(np.median(values)) for name, values in found.items() if values},
        omitted={name: DEGENERATE for name, values in found.items() if not values},
    )
