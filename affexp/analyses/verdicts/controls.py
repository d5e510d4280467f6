"""Would simpler features give the same result? Each control goes through the model's analyses."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from affexp.analyses.gathering import gather
from affexp.analyses.geometry import alignment, isomap, separability, spectrum
from affexp.analyses.verdicts import baselines, estimates, intervals, shape
from affexp.errors import Undefined
from affexp.numerics.inference.redraws import Estimate
from affexp.results import Findings, remembered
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
    "reliability": partial(intervals.of_steps, steps=("geometry", "shape")),
}
_SHOWN = (
    "probe/peak_accuracy",
    "spectrum/participation_ratio",
    "reliability/split_half",
    "alignment/{}/best_r2",
    "alignment/{}/best_p_corrected",
    "shape/{}/valence_p",
    "shape/{}/curvature_p",
    "shape/{}/arousal_p",
    "shape/{}/valence_r",
    "shape/{}/arousal_r",
)


def analyse(study: Study) -> Findings:
    # Raises Undefined before any control is built, where too few classes are kept.
    separability.analyse(study)
    model = gather(study, _ANALYSES)
    findings, rows = Findings(), _rows(study, "model", model)
    for name, build in CONTROLS.items():
        try:
            control = build(study)
        except Undefined as reason:
            findings |= Findings(omitted={f"control/{name}": str(reason)})
            continue
        found = gather(control, _ANALYSES)
        rows += _rows(study, name, found)
        findings |= Findings(
            {f"control/{name}/{key}": value for key, value in found.metrics.items()},
            omitted={f"control/{name}/{key}": reason for key, reason in found.omitted.items()},
        )
        if name == "tfidf":
            inputs = (
                intervals.draw_inputs(study),
                intervals.draw_inputs(control),
                study.settings.analysis.items,
            )
            compare = partial(_compare, study, model, control, found)
            findings |= remembered(study.cache, "lexical-1", inputs, compare)
    table = pd.DataFrame(rows, columns=["features", "metric", "value", "low", "high"])
    return findings | Findings(tables={"controls": table.astype({"low": float, "high": float})})


def _rows(study: Study, features: str, findings: Findings) -> list[tuple[object, ...]]:
    sets, metrics = [norms.name for norms in study.norms] or [""], findings.metrics
    return [
        (features, name, metrics[name], metrics.get(f"{name}_low"), metrics.get(f"{name}_high"))
        for name in dict.fromkeys(shown.format(norms) for norms in sets for shown in _SHOWN)
        if name in metrics
    ]


def _compare(study: Study, model: Findings, control: Study, lexical: Findings) -> Findings:
    """The model's best layer less TF-IDF, on the same draws."""
    figures: dict[str, tuple[str, Callable[[Study, Findings], Estimate]]] = {
        "probe/peak_accuracy": ("pair accuracy", estimates.peak_accuracy)
    }
    for norms in study.norms:
        figures[f"alignment/{norms.name}/best_r2"] = (
            f"alignment with the {norms.name} norms (R²)",
            partial(estimates.best_r2, norms=norms),
        )

    def lead(estimate: Callable[[Study, Findings], Estimate]) -> Estimate:
        return estimate(study, model) - estimate(control, lexical)

    findings, groups = Findings(), estimates.kept_groups(study)
    for metric, (subject, estimate) in figures.items():
        name = f"control/tfidf/{metric}_lead"
        if metric not in model.metrics or metric not in lexical.metrics:
            reason = f"{metric} is undefined for the model or for TF-IDF; see the reason there."
            findings |= Findings(omitted={name: reason})
            continue
        values = model.metrics[metric], lexical.metrics[metric]
        ends = intervals.bounds(study, name, partial(lead, estimate), groups, (-1, 1))
        verdict = _verdict(study, subject, values, list(ends.metrics.values()))
        findings |= Findings({name: values[0] - values[1]}, statements=(verdict,)) | ends
    if study.settings.analysis.items == "correct" and not study.readings.correct.all():
        caveat = (
            "The comparison with TF-IDF uses only items that the model answered correctly, which "
            "favours the model. Set analysis.items=all for an even one."
        )
        findings |= Findings(statements=(caveat,))
    return findings


def _verdict(study: Study, subject: str, values: tuple[float, float], ends: list[float]) -> str:
    verb, evidence = "is not shown to beat", "the difference has no interval"
    if ends:
        low, high = ends
        verb = "beats" if low > 0 else "falls short of" if high < 0 else verb
        evidence = (
            f"{100 * (1 - study.settings.analysis.alpha):g}% interval on the difference "
            f"{low:+.3f} to {high:+.3f}, allowing for the choice of layer"
        )
    return (
        f"The model {verb} the lexical baseline (TF-IDF) in {subject}: "
        f"{values[0]:.3f} against {values[1]:.3f} ({evidence})."
    )
