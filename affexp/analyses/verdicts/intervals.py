"""Error bars: intervals on the headline metrics, and the dissimilarities' reliability."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.geometry.alignment import mds_maps
from affexp.analyses.geometry.distances import DISTANCE_KEYS
from affexp.analyses.geometry.maps import Fit, Maps
from affexp.analyses.verdicts import draws, estimates, reliability
from affexp.cache import content_key
from affexp.errors import Undefined
from affexp.numerics.arrays import ROUNDING
from affexp.numerics.inference.bootstrap import effective_groups
from affexp.numerics.inference.redraws import Bootstrapped
from affexp.results import Findings, Omitted, attempt, findings_of
from affexp.study.stages import Study

# The config keys that decide the geometry's metrics and their draws, for `cached`.
DRAW_KEYS = (*DISTANCE_KEYS, "analysis.bootstrap", "norms")


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    estimate: Bootstrapped = field(compare=False, repr=False)


def analyse(study: Study) -> Findings:
    findings = Findings()
    if study.readings.answers is not None:
        findings = interval_findings("zero_shot/accuracy", _zero_shot(study))
    wanted = of_geometry if "geometry" in study.settings.analysis.steps else reliability.analyse
    return findings | findings_of("reliability", wanted, study)


def of_geometry(study: Study) -> Findings:
    """The reliability, and the intervals on the geometry's metrics."""
    intervals = geometry_intervals(study)
    findings = findings_of("reliability", reliability.analyse, study)
    for name, found in intervals.items():
        findings |= interval_findings(name, found)
    return findings | Findings(files={draws.FILE: _draws(study, intervals).to_bytes()})


def _draws(study: Study, intervals: dict[str, Interval | Omitted]) -> draws.Draws:
    settings, groups = study.settings, estimates.kept_groups(study)
    kept = study.selection.classes, estimates.kept_items(study), groups
    return draws.Draws(
        content_key(kept, settings.seed, settings.analysis.bootstrap),
        effective_groups(groups),
        {name: one.estimate for name, one in intervals.items() if isinstance(one, Interval)},
    )


@cached(*DRAW_KEYS)
def geometry_intervals(study: Study) -> dict[str, Interval | Omitted]:
    """The intervals on the peak accuracy and on each set of norms' best R²."""
    wanted = {"probe/peak_accuracy": partial(estimates.peak_accuracy, study)}
    maps, groups = attempt(mds_maps, study), estimates.kept_groups(study)
    for norms in study.norms:
        if isinstance(maps, Maps) and isinstance(fit := maps.fits[norms.name], Fit):
            wanted[f"alignment/{norms.name}/best_r2"] = partial(
                estimates.best_r2, study, norms, fit
            )
    return {name: attempt(interval, study, one, groups, (0, 1)) for name, one in wanted.items()}


def interval(
    study: Study,
    estimate: Callable[[], Bootstrapped],
    groups: np.ndarray,
    limits: tuple[float, float],
) -> Interval:
    """The interval from an estimate's draws, within the metric's possible `limits`."""
    found = estimate()
    if not np.fmax.reduce(found.draws) - np.fmin.reduce(found.draws) > ROUNDING:
        raise Undefined(
            "every bootstrap draw gives the same value, as when nothing is answered wrongly. "
            "More items may give an interval."
        )
    ends = found.interval(study.settings.analysis.alpha, effective_groups(groups))
    low, high = np.clip(ends, *limits)
    return Interval(low, high, found)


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
