"""The metrics that both uncertainty models report of their probabilities."""

import numpy as np
import pandas as pd

from affexp.numerics.calibration.detection import auc, brier, calibration_curve
from affexp.numerics.calibration.jackknife import Jackknife
from affexp.results import Findings
from affexp.study.stages import Study

# The config keys that decide `assess`, for `cached`.
ASSESSMENT_KEYS = ("analysis.ece_bins", "analysis.alpha")
NO_INTERVAL = (
    "all right or all wrong answers of the test items lie in one group (a writer, a subject or a "
    "text's copies), so there is no interval. Use more items, from more groups."
)

Interval = tuple[float, float]


def assess(
    study: Study, family: str, items: np.ndarray, probability: np.ndarray, **rivals: np.ndarray
) -> Findings:
    """AUC, ECE, Brier score and the AUC's gain over each rival score, with intervals.

    An item may be listed more than once. All its rows, and its group's, are left out together.
    """
    settings, correct = study.settings.analysis, study.readings.correct[items]
    bins = calibration_curve(probability, correct, settings.ece_bins)
    values = {"auc": auc(probability, correct), "ece": bins.ece}
    values["brier"] = brier(probability, correct)
    jackknife, bounds, omitted = _jackknife(study, items), {}, {}
    if jackknife.possible:
        bounds = {
            "auc": jackknife.auc(probability, values["auc"]),
            "ece": jackknife.ece(probability, settings.ece_bins, bins.ece, study.settings.seed),
            "brier": jackknife.brier(probability, values["brier"]),
        }
    else:
        omitted[f"{family}/auc_low"] = NO_INTERVAL
    for name, rival in rivals.items():
        values[f"gain_over_{name}"], interval = gain(study, items, probability, rival)
        if interval is not None:
            bounds[f"gain_over_{name}"] = interval
    for name, (low, high) in bounds.items():
        values |= {f"{name}_low": low, f"{name}_high": high}
    return Findings(
        {f"{family}/{name}": value for name, value in (values | {"items": len(items)}).items()},
        tables={f"{family}_reliability": pd.DataFrame(vars(bins))},
        omitted=omitted,
    )


def gain(
    study: Study, items: np.ndarray, scores: np.ndarray, rival: np.ndarray
) -> tuple[float, Interval | None]:
    """The AUC of these items' scores less that of the rival's, and its paired interval."""
    correct, jackknife = study.readings.correct[items], _jackknife(study, items)
    value = auc(scores, correct) - auc(rival, correct)
    return value, jackknife.gain(scores, rival, value) if jackknife.possible else None


def _jackknife(study: Study, items: np.ndarray) -> Jackknife:
    readings = study.readings
    return Jackknife(readings.correct[items], readings.groups[items], study.settings.analysis.alpha)
