"""Would simpler features give the same result? Each control goes through the model's analyses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.geometry import alignment, isomap, separability, spectrum
from affexp.analyses.geometry.maps import Fit, Maps
from affexp.analyses.verdicts import (
    baselines,
    beyond_words,
    estimates,
    held_out,
    intervals,
    reliability,
    shape,
)
from affexp.analyses.verdicts.effects import selection_note
from affexp.analyses.verdicts.intervals import DRAW_KEYS, Interval
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.numerics.inference.redraws import Bootstrapped
from affexp.numerics.inference.shape import LayerTest
from affexp.results import Findings, Omitted, attempt, findings_of
from affexp.study.stages import Study

CONTROLS = {
    "tfidf": baselines.tfidf,
    "embeddings": baselines.embeddings,
    "length": baselines.length,
    "shuffled": baselines.shuffled,
}
_ANALYSES: dict[str, Callable[[Study], Findings]] = {
    "probe": separability.analyse,
    "alignment": alignment.analyse,
    "spectrum": spectrum.analyse,
    "isomap": isomap.analyse,
    "shape": shape.analyse,
    "shape/held_out": held_out.analyse,
    "beyond_words": beyond_words.analyse,
    "reliability": intervals.of_geometry,
}
# A metric in the best layer, and how to draw it again.
_Best = tuple[float, Callable[[], Bootstrapped]]


@dataclass(frozen=True)
class Lead:
    """A metric of the model's best layer and of TF-IDF, and the interval on their difference."""

    model: float
    lexical: float
    interval: Interval | Omitted


def analyse(study: Study) -> Findings:
    findings, rows = Findings(), _rows("model", study)
    for name, build in CONTROLS.items():
        if isinstance(control := attempt(build, study), Omitted):
            findings |= Findings(omitted={f"control/{name}": control.reason})
            continue
        rows += _rows(name, control)
        for part, analysis in _ANALYSES.items():
            found = findings_of(part, analysis, control)
            findings |= Findings(
                {f"control/{name}/{key}": value for key, value in found.metrics.items()},
                omitted={f"control/{name}/{key}": why for key, why in found.omitted.items()},
            )
        if build is baselines.tfidf:
            findings |= leads(study)
    table = pd.DataFrame(rows, columns=["features", "metric", "value", "low", "high"])
    return findings | Findings(tables={"controls": table.astype({"low": float, "high": float})})


def _rows(features: str, study: Study) -> list[tuple[object, ...]]:
    found = intervals.geometry_intervals(study)
    ends = {name: (one.low, one.high) for name, one in found.items() if isinstance(one, Interval)}
    return [(features, name, value, *ends.get(name, (None, None))) for name, value in _shown(study)]


def _shown(study: Study) -> Iterator[tuple[str, float]]:
    """The metrics of the `controls` table that are defined."""
    yield "probe/peak_accuracy", separability.separability(study).peak_accuracy
    for name, measure in (
        ("spectrum/participation_ratio", spectrum.participation),
        ("reliability/split_half", reliability.split_half),
    ):
        if isinstance(series := attempt(measure, study), dict) and series:
            yield name, float(np.median(list(series.values())))
    maps = attempt(alignment.mds_maps, study)
    families = {"shape": shape.shape_tests, "beyond_words": beyond_words.beyond_words_tests}
    for norms, axes in held_out.held_out(study).items():
        if isinstance(maps, Maps) and isinstance(fit := maps.fits[norms], Fit):
            yield f"alignment/{norms}/best_r2", fit.best_r2
            yield f"alignment/{norms}/best_p_corrected", fit.best_p_corrected
        for family, tests in families.items():
            for effect, test in tests(study)[norms].items():
                if isinstance(test, LayerTest):
                    yield f"{family}/{norms}/{effect}_p", test.p_corrected.min()
        for axis, metric in (("valence", "valence_r_median"), ("arousal", "arousal_partial_r")):
            if isinstance(found := axes[axis], held_out.HeldOut):
                yield f"shape/{norms}/{metric}", found.median


@cached(*DRAW_KEYS, "analysis.items")
def leads(study: Study) -> Findings:
    """The model's best layer less TF-IDF, on the same draws."""
    metrics: dict[str, tuple[str, Callable[[Study], _Best]]] = {
        "probe/peak_accuracy": ("pair accuracy", _peak_accuracy)
    }
    for norms in study.norms:
        metrics[f"alignment/{norms.name}/best_r2"] = (
            f"alignment with the {norms.name} norms (R²)",
            partial(_best_r2, norms),
        )
    findings, control = Findings(), baselines.tfidf(study)
    for metric, (subject, estimate) in metrics.items():
        name = f"control/tfidf/{metric}_lead"
        if isinstance(lead := attempt(_lead, study, control, estimate), Omitted):
            findings |= Findings(omitted={name: lead.reason})
            continue
        findings |= Findings(
            {name: lead.model - lead.lexical}, statements=(_statement(study, subject, lead),)
        ) | intervals.interval_findings(name, lead.interval)
    return findings


def _peak_accuracy(study: Study) -> _Best:
    return separability.separability(study).peak_accuracy, partial(estimates.peak_accuracy, study)


def _best_r2(norms: MatchedNorms, study: Study) -> _Best:
    if isinstance(fit := alignment.mds_maps(study).fits[norms.name], Omitted):
        raise Undefined(fit.reason)
    return fit.best_r2, partial(estimates.best_r2, study, norms, fit)


def _lead(study: Study, control: Study, best: Callable[[Study], _Best]) -> Lead:
    (model, first), (lexical, second) = best(study), best(control)
    groups = estimates.kept_groups(study)
    found = attempt(intervals.interval, study, lambda: first() - second(), groups, (-1, 1))
    return Lead(model, lexical, found)


def _statement(study: Study, subject: str, lead: Lead) -> str:
    verb, evidence = "is not shown to beat", "the difference has no interval"
    if isinstance(lead.interval, Interval):
        low, high = lead.interval.low, lead.interval.high
        verb = "beats" if low > 0 else "falls short of" if high < 0 else verb
        evidence = (
            f"{100 * (1 - study.settings.analysis.alpha):g}% interval on the difference "
            f"{low:+.3f} to {high:+.3f}, allowing for the choice of layer"
        )
    return (
        f"The model {verb} the lexical baseline (TF-IDF) in {subject}: "
        f"{lead.model:.3f} against {lead.lexical:.3f} ({evidence}{selection_note(study)})."
    )
