"""How well the probes tell the kept classes apart."""

import numpy as np
import pandas as pd

from affexp.analyses.geometry.distances import accuracies
from affexp.numerics.inference.permutation import ROUNDING
from affexp.results import Findings, by_layer, remembered
from affexp.study.stages import Study


def analyse(study: Study) -> Findings:
    return remembered(study.cache, "separability-1", study.key, lambda: _separability(study))


def _separability(study: Study) -> Findings:
    pairs = accuracies(study)
    means = pairs.mean(axis=1)
    peak = np.argmax(means >= means.max() - ROUNDING)
    metrics = {
        "probe/classes": len(study.selection.classes),
        "probe/peak_accuracy": means[peak],
        "probe/peak_layer": study.layers[peak],
    }
    low, high = np.percentile(pairs, (10, 90), axis=1)
    table = pd.DataFrame({"layer": study.layers, "mean": means, "p10": low, "p90": high})
    series = {"probe_accuracy": by_layer(study.layers, means)}
    return Findings(metrics, series, {"probe_accuracy": table})
