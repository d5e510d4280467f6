"""Error bars: intervals on the headline metrics, and the dissimilarities' reliability."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.geometry.alignment import mds_maps
from affexp.analyses.geometry.distances import DISTANCE_KEYS
from affexp.analyses.geometry.maps import Fit
from affexp.analyses.verdicts import estimates, reliability
from affexp.analyses.verdicts.shape import HeldOut, Shape, shapes
from affexp.errors import Undefined
from affexp.numerics.inference.permutation import ROUNDING
from affexp.numerics.inference.redraws import Estimate
from affexp.results import Findings, Omitted, attempt, findings_of
from affexp.study.stages import Study

# The config keys that decide the geometry's metrics and their draws, for `cached`.
DRAW_KEYS = (*DISTANCE_KEYS, "analysis.bootstrap", "norms")


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


def analyse(study: Study) -> Findings:
    findings = Findings()
    if study.readings.answers is not None:
        findings = interval_findings("zero_shot/accuracy", _zero_shot(study))
    return findings | findings_of("reliability", of_steps, study, study.settings.analysis.steps)


def of_steps(study: Study, steps: Collection[str]) -> Findings:
    """The reliability, and the intervals on the metrics of these `analysis.steps`."""
    intervals = geometry_intervals(study, "geometry" in steps, "shape" in steps)
    findings = findings_of("reliability", reliability.analyse, study)
    for name, found in intervals.items():
        findings |= interval_findings(name, found)
    return findings


@cached(*DRAW_KEYS)
def geometry_intervals(study: Study, geometry: bool, shape: bool) -> dict[str, Interval | Omitted]:
    """The interval of each metric of the geometry, of the shape tests, or of both."""
    groups = estimates.kept_groups(study)
    wanted = [*(_geometry(study) if geometry else ()), *(_shape(study) if shape else ())]
    return {name: attempt(interval, study, one, groups, limits) for name, one, limits in wanted}


def interval(
    study: Study, estimate: Callable[[], Estimate], groups: np.ndarray, limits: tuple[float, float]
) -> Interval:
    """The interval from an estimate's draws, within the metric's possible `limits`."""
    found = estimate()
    if not np.fmax.reduce(found.draws) - np.fmin.reduce(found.draws) > ROUNDING:
        raise Undefined(
            "every bootstrap draw gives the same value, as when nothing is answered wrongly. "
            "More items, or analysis.items=all, may give an interval."
        )
    ends = found.interval(study.settings.analysis.alpha, len(np.unique(groups)))
    return Interval(*np.clip(ends, *limits))


def interval_findings(name: str, found: Interval | Omitted) -> Findings:
    """`<name>_low` and `<name>_high`."""
    if isinstance(found, Omitted):
        return Findings(omitted=dict.fromkeys((f"{name}_low", f"{name}_high"), found.reason))
    return Findings({f"{name}_low": found.low, f"{name}_high": found.high})


@cached(
    "analysis.bootstrap",
    "analysis.alpha",
    data=lambda study: (study.readings.correct, study.readings.groups),
)
def _zero_shot(study: Study) -> Interval | Omitted:
    estimate = partial(estimates.zero_shot_accuracy, study)
    return attempt(interval, study, estimate, study.readings.groups, (0, 1))


_Wanted = Iterator[tuple[str, Callable[[], Estimate], tuple[float, float]]]


def _geometry(study: Study) -> _Wanted:
    yield "probe/peak_accuracy", partial(estimates.peak_accuracy, study), (0, 1)
    if isinstance(maps := attempt(mds_maps, study), Omitted):
        return
    for norms in study.norms:
        if isinstance(fit := maps.fits[norms.name], Fit):
            estimate = partial(estimates.best_r2, study, norms, fit)
            yield f"alignment/{norms.name}/best_r2", estimate, (0, 1)


def _shape(study: Study) -> _Wanted:
    for norms, shape in zip(study.norms, shapes(study).values(), strict=True):
        for axis, found in shape.held_out.items() if isinstance(shape, Shape) else ():
            if isinstance(found, HeldOut):
                estimate = partial(estimates.best_held_out_r, study, norms, found)
                yield f"shape/{norms.name}/{axis}_r", estimate, (-1, 1)
