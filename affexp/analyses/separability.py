"""How well the probes tell the kept classes apart."""

import numpy as np

from affexp.analyses.distances import accuracies
from affexp.analyses.findings import Findings, by_layer, remembered
from affexp.numerics.permutation import ROUNDING
from affexp.study.stages import Study


def analyse(study: Study) -> Findings:
    return remembered(study.cache, "separability-1", study.key, lambda: _separability(study))


def _separability(study: Study) -> Findings:
    means = accuracies(study).mean(axis=1)
    peak = np.argmax(means >= means.max() - ROUNDING)
    metrics = {
        "probe/classes": len(study.selection.classes),
        "probe/peak_accuracy": means[peak],
        "probe/peak_layer": study.layers[peak],
    }
    return Findings(metrics, {"probe_accuracy": by_layer(study.layers, means)})
