"""Run a study's analyses and gather what they find."""

import platform
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version

from affexp.analyses.answers import zero_shot
from affexp.analyses.gathering import gather
from affexp.analyses.geometry import alignment, isomap, separability, spectrum, umap
from affexp.analyses.steering import generation as steering
from affexp.analyses.uncertainty import confidence
from affexp.analyses.uncertainty import paper_model as uncertainty
from affexp.analyses.verdicts import controls, intervals, shape
from affexp.errors import Undefined
from affexp.results import Findings, Outcome
from affexp.study.activations import Activations
from affexp.study.matching import matched
from affexp.study.stages import Study

# For each name in `analysis.steps`: its analyses, under the name by which an omission is reported.
STEPS: dict[str, dict[str, Callable[[Study], Findings]]] = {
    "geometry": {
        "probe": separability.analyse,
        "alignment": alignment.analyse,
        "spectrum": spectrum.analyse,
        "isomap": isomap.analyse,
        "umap": umap.analyse,
    },
    "shape": {"shape": shape.analyse},
    "intervals": {"intervals": intervals.analyse},
    "uncertainty": {"uncertainty": uncertainty.analyse},
    "confidence": {"confidence": confidence.analyse},
    "controls": {"control": controls.analyse},
    "steering": {"steering": steering.analyse},
}
_LIBRARIES = ("affexp", "torch", "transformers", "numpy", "scipy", "scikit-learn")


def run(study: Study) -> Outcome:
    start = time.perf_counter()
    readings = study.readings
    findings, notices = _analyse(study)
    findings = zero_shot.analyse(study) | Findings({"time/probe_s": 0.0}) | findings
    times = {"time/extract_s": readings.seconds, "time/total_s": time.perf_counter() - start}
    data = {} if isinstance(study.source, Activations) else {"data_hash": study.source.digest}
    numbers = {"depth": str(readings.depth), "seed": str(study.settings.seed)}
    return Outcome(
        findings | Findings(times),
        study.settings.model_dump(mode="json"),
        readings.provenance | data | numbers | _versions(),
        tuple(dict.fromkeys((*study.source.notices, *readings.notices, *notices))),
        readings.prompt,
    )


def release() -> None:
    """Free the loaded model, which otherwise stays for the next study."""
    if loading := sys.modules.get("affexp.lm.loading"):
        loading.release_model()


def _analyse(study: Study) -> tuple[Findings, list[str]]:
    """The findings of the chosen steps, and notices about the classes that they rest on."""
    settings = study.settings.analysis
    chosen = {
        name: analyse
        for step, analyses in STEPS.items()
        for name, analyse in analyses.items()
        if step in settings.steps and (name != "umap" or settings.umap)
    }
    try:
        study = matched(study)
    except Undefined as reason:
        return Findings(omitted=dict.fromkeys(chosen, str(reason))), []
    findings = gather(study, chosen)
    try:
        return findings | Findings({"time/probe_s": study.probes.seconds}), [_kept_classes(study)]
    except Undefined:
        return findings, []


def _kept_classes(study: Study) -> str:
    selection, labels = study.selection, study.readings.labels
    sizes = sorted({len(items) for items in selection.members})
    counts = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if len(sizes) > 1 else "")
    notice = f"Kept {len(selection.classes)} of {len(labels)} classes, with {counts} items each."
    if dropped := [label for label in labels if label not in selection.classes]:
        notice += f" Not kept: {', '.join(dropped)}."
    if selection.unsplittable:
        notice += (
            f" For {', '.join(selection.unsplittable)}, copies or subjects leave a fold empty: "
            "lower protocol.folds."
        )
    return notice


@cache
def _versions() -> dict[str, str]:
    versions = {f"{name}_version": version(name) for name in _LIBRARIES}
    return versions | {"python_version": platform.python_version()}
