"""Run several analyses, so that one that is undefined does not stop the others."""

from collections.abc import Callable, Mapping

from affexp.errors import Undefined
from affexp.results import Findings
from affexp.study.stages import Study


def gather(study: Study, analyses: Mapping[str, Callable[[Study], Findings]]) -> Findings:
    """An undefined analysis is reported as omitted, under its name."""
    findings = Findings()
    for name, analyse in analyses.items():
        try:
            findings |= analyse(study)
        except Undefined as reason:
            findings |= Findings(omitted={name: str(reason)})
    return findings
