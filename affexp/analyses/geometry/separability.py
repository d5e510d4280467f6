"""How well the probes tell the kept classes apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.geometry.distances import accuracies
from affexp.numerics.arrays import ROUNDING
from affexp.results import Findings, by_layer
from affexp.study.stages import Study


@dataclass(frozen=True, eq=False)
class Separability:
    """The mean pair accuracy of each layer, and the first layer where it peaks."""

    means: np.ndarray
    peak_accuracy: float
    peak_layer: int


def separability(study: Study) -> Separability:
    means = accuracies(study).mean(axis=1)
    peak = np.argmax(means >= means.max() - ROUNDING)
    return Separability(means, means[peak], study.layers[peak])


def analyse(study: Study) -> Findings:
    found = separability(study)
    metrics = {
        "probe/classes": len(study.selection.classes),
        "probe/peak_accuracy": found.peak_accuracy,
        "probe/peak_layer": found.peak_layer,
    }
    low, high = np.percentile(accuracies(study), (10, 90), axis=1)
    table = pd.DataFrame({"layer": study.layers, "mean": found.means, "p10": low, "p90": high})
    series = {"probe_accuracy": by_layer(study.layers, found.means)}
    return Findings(metrics, series, {"probe_accuracy": table})
