"""Run a study's analyses and gather what they find."""

import platform
import sys
import time
from dataclasses import asdict, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from affexp.analyses.answers import zero_shot
from affexp.analyses.registry import (
    STEPS,
    Analysis,
    Functions,
    all_verdicts,
    chosen_analyses,
    run_analyses,
)
from affexp.api.inputs import input_places
from affexp.cache import content_key
from affexp.errors import Undefined
from affexp.report.reserved import refuse_reserved_names
from affexp.results import Findings, Omitted, Outcome, attempt, verdict_table
from affexp.study.activations import Activations
from affexp.study.matching import matched
from affexp.study.probes import Probes
from affexp.study.selection import describe
from affexp.study.stages import Study

_LIBRARIES = ("affexp", "torch", "transformers", "numpy", "scipy", "scikit-learn")


def run(study: Study, functions: Functions | None = None) -> Outcome:
    """Read the corpus and run `analysis.steps`. `functions` holds the steps given in Python."""
    start, probing = time.perf_counter(), Probes.seconds
    readings = study.readings
    findings, notices = _analyse(study, chosen_analyses(study.settings, functions))
    findings = zero_shot.analyse(study) | replace(findings, verdicts=all_verdicts(findings))
    findings |= Findings(tables={"verdicts": verdict_table(findings.verdicts)})
    times = {
        "time/probe_s": Probes.seconds - probing,
        "time/extract_s": readings.seconds,
        "time/total_s": time.perf_counter() - start,
    }
    data = {} if isinstance(study.source, Activations) else {"data_hash": study.source.digest}
    numbers = {"depth": str(readings.depth), "seed": str(study.settings.seed)}
    numbers["primary_norms"] = study.primary_norms.name
    numbers["norms_hash"] = content_key([asdict(norms) for norms in study.norms])
    # An adapter's commit covers its base too, so the hub does not know it.
    if study.prompted and (adapter := study.prompted.checkpoint).base and adapter.revision:
        numbers["model_revision"] = adapter.revision
    settings = study.settings.model_dump(mode="json")
    places = input_places(settings)
    return Outcome(
        findings | Findings(times),
        settings,
        readings.provenance | study.provenance | data | numbers | places | _versions(),
        tuple(dict.fromkeys((*study.source.notices, *readings.notices, *notices))),
        readings.prompt,
    )


def release() -> None:
    """Free the loaded model, which otherwise stays for the next study."""
    if loading := sys.modules.get("affexp.lm.loading"):
        loading.release_model()


def _analyse(study: Study, analyses: list[Analysis]) -> tuple[Findings, list[str]]:
    """The analyses' findings, and notices about the classes that they rest on."""
    try:
        study = matched(study)
    except Undefined as reason:
        return Findings(omitted={analysis.name: str(reason) for analysis in analyses}), []
    analyses = [
        one if one.step in STEPS else replace(one, analyse=partial(_own, one)) for one in analyses
    ]
    kept = attempt(_kept_classes, study)
    return run_analyses(study, analyses), [] if isinstance(kept, Omitted) else [kept]


def _own(analysis: Analysis, study: Study) -> Findings:
    findings = analysis.analyse(study)
    refuse_reserved_names(analysis.step, findings)
    return findings


def _kept_classes(study: Study) -> str:
    return describe(study.selection, study.readings.labels, study.settings)


@cache
def _versions() -> dict[str, str]:
    versions = {f"{name}_version": version(name) for name in _LIBRARIES}
    # One version number covers many commits.
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    source = content_key([file.read_text(encoding="utf-8") for file in files])
    return versions | {"python_version": platform.python_version(), "source_hash": source}
