"""Error bars: intervals on the headline figures, and the dissimilarities' reliability."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from functools import partial

import numpy as np

from affexp.analyses.gathering import gather
from affexp.analyses.geometry import alignment, separability
from affexp.analyses.geometry.distances import filters_pairs
from affexp.analyses.geometry.rated import AXES
from affexp.analyses.verdicts import estimates, reliability, shape
from affexp.errors import Undefined
from affexp.numerics.inference.permutation import ROUNDING
from affexp.numerics.inference.redraws import Estimate
from affexp.results import Findings, remembered
from affexp.study.stages import Study

_SOURCES = {"geometry": (separability, alignment), "shape": (shape,)}


def analyse(study: Study) -> Findings:
    findings = Findings() if study.readings.answers is None else _zero_shot(study)
    rest = partial(of_steps, steps=study.settings.analysis.steps)
    return findings | gather(study, {"reliability": rest})


def of_steps(study: Study, steps: Collection[str]) -> Findings:
    """The reliability, and the intervals on the figures of these `analysis.steps`."""
    chosen = [step for step in _SOURCES if step in steps]
    inputs = draw_inputs(study), chosen
    return remembered(study.cache, "intervals-1", inputs, lambda: _geometry(study, chosen))


def draw_inputs(study: Study) -> tuple[object, ...]:
    """All that decides the geometry's figures and their draws."""
    settings = study.settings
    return (
        study.key,
        settings.seed,
        settings.analysis.model_dump(include={"distance", "permutations", "alpha", "bootstrap"}),
        filters_pairs(settings),
        settings.norms.min_classes,
        [asdict(norms) for norms in study.norms],
    )


def bounds(
    study: Study,
    name: str,
    estimate: Callable[[], Estimate],
    groups: np.ndarray,
    limits: tuple[float, float],
) -> Findings:
    """`<name>_low` and `<name>_high`, within the figure's possible `limits`."""
    try:
        found = estimate()
        if not np.fmax.reduce(found.draws) - np.fmin.reduce(found.draws) > ROUNDING:
            raise Undefined(
                "every bootstrap draw gives the same value, as when nothing is answered wrongly. "
                "More items, or analysis.items=all, may give an interval."
            )
    except Undefined as reason:
        return Findings(omitted=dict.fromkeys((f"{name}_low", f"{name}_high"), str(reason)))
    ends = found.interval(study.settings.analysis.alpha, len(np.unique(groups)))
    low, high = np.clip(ends, *limits)
    return Findings({f"{name}_low": low, f"{name}_high": high})


def _zero_shot(study: Study) -> Findings:
    readings, settings = study.readings, study.settings
    estimate = partial(estimates.zero_shot_accuracy, study)
    return remembered(
        study.cache,
        "accuracy-interval-1",
        (
            readings.correct,
            readings.groups,
            settings.seed,
            settings.analysis.bootstrap,
            settings.analysis.alpha,
        ),
        lambda: bounds(study, "zero_shot/accuracy", estimate, readings.groups, (0, 1)),
    )


def _geometry(study: Study, steps: Collection[str]) -> Findings:
    found = gather(study, {one.__name__: one.analyse for step in steps for one in _SOURCES[step]})
    figures: dict[str, tuple[Callable[..., Estimate], tuple[float, float]]] = {
        "probe/peak_accuracy": (estimates.peak_accuracy, (0, 1)),
    }
    for norms in study.norms:
        figures[f"alignment/{norms.name}/best_r2"] = partial(estimates.best_r2, norms=norms), (0, 1)
        for axis in AXES:
            held_out = partial(estimates.best_held_out_r, norms=norms, axis=axis)
            figures[f"shape/{norms.name}/{axis}_r"] = held_out, (-1, 1)
    findings = gather(study, {"reliability": reliability.analyse})
    groups = estimates.kept_groups(study)
    for name, (estimate, limits) in figures.items():
        if name in found.metrics:
            findings |= bounds(study, name, partial(estimate, study, found), groups, limits)
    return findings
