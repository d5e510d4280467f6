"""The metrics that both uncertainty models report of their probabilities."""

from collections import defaultdict

import numpy as np
import pandas as pd

from affexp.numerics.calibration.detection import (
    auc,
    brier,
    calibration_curve,
    ece_noise,
    resampled_auc,
)
from affexp.numerics.inference.bootstrap import group_weights, interval
from affexp.results import Findings
from affexp.study.stages import Study

# The config keys that decide `assess`, for `cached`.
ASSESSMENT_KEYS = ("analysis.ece_bins", "analysis.bootstrap", "analysis.alpha")


def assess(
    study: Study, family: str, items: np.ndarray, probability: np.ndarray, **rivals: np.ndarray
) -> Findings:
    """AUC, ECE, Brier score and the AUC's gain over each rival score, with intervals.

    An item may be listed more than once. All its rows, and its copies', are resampled together.
    """
    settings, correct = study.settings.analysis, study.readings.correct[items]
    bins = calibration_curve(probability, correct, settings.ece_bins)
    area = auc(probability, correct)
    values = {"auc": area, "ece": bins.ece, "brier": brier(probability, correct)}
    values |= {f"gain_over_{name}": area - auc(rival, correct) for name, rival in rivals.items()}

    squares = (probability - correct) ** 2
    draws: dict[str, list[float]] = defaultdict(list)
    noise: list[float] = []
    groups = study.readings.groups[items]
    for counts in group_weights(groups, settings.bootstrap, study.settings.seed):
        areas = resampled_auc(probability, correct, counts)
        draws["auc"].extend(areas)
        draws["brier"].extend(counts @ squares / counts.sum(axis=1))
        for name, rival in rivals.items():
            draws[f"gain_over_{name}"].extend(areas - resampled_auc(rival, correct, counts))
        noise.extend(ece_noise(probability, correct, settings.ece_bins, counts))
    bounds = {name: interval(np.array(found), settings.alpha) for name, found in draws.items()}
    reach = np.quantile(noise, 1 - settings.alpha)
    bounds["ece"] = (np.maximum(bins.ece - reach, 0), np.minimum(bins.ece + reach, 1))
    for name, (low, high) in bounds.items():
        values |= {f"{name}_low": float(low), f"{name}_high": float(high)}

    return Findings(
        {f"{family}/{name}": value for name, value in (values | {"items": len(items)}).items()},
        tables={f"{family}_reliability": pd.DataFrame(vars(bins))},
    )
