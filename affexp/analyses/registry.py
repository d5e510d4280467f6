"""The one list of analyses, and how the names in `analysis.steps` lead to them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from affexp.analyses.geometry import alignment, equal_sizes, isomap, separability, spectrum, umap
from affexp.analyses.own import find_function, run_function
from affexp.analyses.ratings import scores as ratings
from affexp.analyses.steering import generation
from affexp.analyses.transfer import scores as transfer
from affexp.analyses.uncertainty import confidence, paper_model
from affexp.analyses.vectors import step as vectors
from affexp.analyses.verdicts import beyond_words, controls, dimensions, held_out, intervals, shape
from affexp.analyses.verdicts.effects import IN_THE_PLANE
from affexp.errors import AffexpError
from affexp.results import Findings, Verdict, findings_of
from affexp.settings import Settings
from affexp.study.selection import NO_LABELS
from affexp.study.stages import Study

Functions = Mapping[str, Callable[[Study], Findings]]


@dataclass(frozen=True)
class Analysis:
    """`step` chooses it in `analysis.steps`, and `name` stands for it where it is left out.

    `check` refuses what would make it fail, before any model loads. Its `claims` are listed as
    not tested where it does not run. A `labelled` one needs a corpus with labels.
    """

    step: str
    name: str
    analyse: Callable[[Study], Findings]
    check: Callable[[Study], object] = lambda study: None
    enabled: Callable[[Settings], bool] = lambda settings: True
    claims: tuple[str, ...] = ()
    labelled: bool = True


ANALYSES = (
    Analysis("geometry", "probe", separability.analyse),
    Analysis("geometry", "alignment", alignment.analyse),
    Analysis("geometry", "alignment/equal_sizes", equal_sizes.analyse),
    Analysis("geometry", "spectrum", spectrum.analyse),
    Analysis("geometry", "isomap", isomap.analyse),
    Analysis("geometry", "umap", umap.analyse, umap.check, umap.enabled),
    Analysis("shape", "shape", shape.analyse, claims=IN_THE_PLANE),
    Analysis("shape", "shape/held_out", held_out.analyse),
    Analysis("shape", "beyond_words", beyond_words.analyse),
    Analysis("shape", "spectrum/dimensions", dimensions.analyse, claims=("dimensions",)),
    Analysis("intervals", "intervals", intervals.analyse),
    Analysis("uncertainty", "uncertainty", paper_model.analyse),
    Analysis("confidence", "confidence", confidence.analyse, claims=(confidence.CLAIM,)),
    Analysis("ratings", "ratings", ratings.analyse, ratings.check, labelled=False),
    Analysis("transfer", "transfer", transfer.analyse, transfer.check, labelled=False),
    Analysis("controls", "control", controls.analyse),
    Analysis(
        "steering",
        "steering",
        generation.analyse,
        generation.check,
        claims=("steering",),
        labelled=False,
    ),
    Analysis("vectors", "vectors", vectors.analyse, vectors.check),
)
STEPS = tuple(dict.fromkeys(analysis.step for analysis in ANALYSES))


def chosen_analyses(settings: Settings, functions: Functions | None = None) -> list[Analysis]:
    """The built-in analyses of `analysis.steps` in their usual order, then the user's own.

    A dotted path is imported, unless `functions` holds the function of that name.
    """
    steps = settings.analysis.steps
    chosen = [one for one in ANALYSES if one.step in steps and one.enabled(settings)]
    for step in dict.fromkeys(step for step in steps if step not in STEPS):
        if "." not in step:
            raise AffexpError(
                f"analysis.steps names {step!r}. Use {', '.join(STEPS)}, or the dotted path of "
                "your own function, such as my_module.my_analysis."
            )
        function = (functions or {}).get(step) or find_function(step)
        chosen.append(Analysis(step, step, partial(run_function, step, function), labelled=False))
    return chosen


def run_analyses(study: Study, analyses: Iterable[Analysis]) -> Findings:
    """What they find together. One that is undefined is left out, and does not stop the others."""
    findings = Findings()
    for analysis in analyses:
        if analysis.labelled and not study.source.labels:
            findings |= Findings(omitted={analysis.name: NO_LABELS})
        else:
            findings |= findings_of(analysis.name, analysis.analyse, study)
    return findings


def all_verdicts(findings: Findings) -> tuple[Verdict, ...]:
    """The findings' verdicts, and one for each claim that no analysis has judged, saying why.

    A corpus without labels gets none for the claims about them. Each set of norms comes in
    turn, with "valence beyond words" next to "valence".
    """
    verdicts: list[Verdict] = []
    for analysis in ANALYSES:
        reason = findings.omitted.get(analysis.name, f"add {analysis.step} to analysis.steps.")
        for claim in analysis.claims:
            if reason != NO_LABELS and all(verdict.claim != claim for verdict in findings.verdicts):
                verdicts.append(Verdict(claim, None, reason))
    order = [claim for analysis in ANALYSES for claim in analysis.claims]
    general = [one for one in (*findings.verdicts, *verdicts) if not one.norms]
    general.sort(key=lambda one: order.index(one.claim) if one.claim in order else -1)
    rated = [one for one in findings.verdicts if one.norms]
    topics = [(one.norms, one.claim.removesuffix(" beyond words")) for one in rated]
    ranks = np.argsort([topics.index(topic) for topic in topics], kind="stable")
    return (*(rated[rank] for rank in ranks), *general)


def name_steps(steps: Iterable[Any]) -> tuple[list[Any], Functions]:
    """`analysis.steps` with a name in place of each function, and the functions by those names."""
    names: list[Any] = []
    functions: dict[str, Callable[[Study], Findings]] = {}
    for step in steps:
        name = step
        if callable(step):
            owner = step if hasattr(step, "__qualname__") else type(step)
            name = f"{owner.__module__}.{owner.__qualname__}"
            name += f" ({len(functions) + 1})" if name in functions else ""
            functions[name] = step
        names.append(name)
    return names, functions
