"""The metrics that can be compared item by item, and their difference between two runs."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from affexp.analyses.paired.items import OLDER, Items
from affexp.analyses.verdicts import draws
from affexp.cache import content_key
from affexp.errors import Undefined
from affexp.numerics.calibration.jackknife import CROSS_FIT_VARIANCE
from affexp.numerics.inference.chance import SHARED_TRAINING
from affexp.numerics.inference.differences import (
    Difference,
    bootstrap_difference,
    jackknife_difference,
)
from affexp.numerics.inference.jackknife import Groups, Score
from affexp.numerics.inference.redraws import Bootstrapped
from affexp.results import Omitted, Outcome, attempt

_EDITED = "a job's files no longer give its metric. If one was edited, run the job again."
_FEW_GROUPS = "too few groups (writers, subjects or copies of a text) are left for an interval."


@dataclass(frozen=True, eq=False)
class _Jackknifed:
    """A metric without each group. `sample` is a hash of the items that it was measured on."""

    sample: str
    score: Score
    freedom: float
    inflation: float = 1
    step: float = 0

    def since(self, first: Self) -> Difference:
        if self.sample != first.sample:
            raise Undefined("the jobs measure it on different items, or against other ratings.")
        return jackknife_difference(
            first.score, self.score, self.freedom, self.inflation, self.step
        )


@dataclass(frozen=True, eq=False)
class _Redrawn:
    """A metric of the geometry with its bootstrap draws. See `Draws` for `sample`."""

    sample: str
    estimate: Bootstrapped
    groups: float

    def since(self, first: Self) -> Difference:
        if self.sample != first.sample:
            raise Undefined(
                "the jobs keep different classes or items, or differ in seed or "
                "analysis.bootstrap. Jobs with analysis.items=all and the same analysis.classes "
                "keep the same ones."
            )
        return bootstrap_difference(first.estimate, self.estimate, self.groups)


@dataclass(frozen=True, eq=False)
class Resampled:
    """What a run brings to a paired comparison: its items, and how each metric varies with them."""

    items: Items
    metrics: dict[str, _Jackknifed | _Redrawn | Omitted]

    @classmethod
    def of(cls, run: Outcome) -> Self:
        """From a run with its tables and files. Raises Undefined if it has not saved its groups."""
        items, metrics = Items.of(run), {}
        for name in set(run.findings.metrics).difference(*run.findings.own_metrics.values()):
            if can_be_paired(name):
                metrics[name] = attempt(_resample, run, name)
        return cls(items, metrics)

    def since(self, first: "Resampled", name: str) -> Difference:
        """This run's metric less that of `first`. Raises Undefined where there is no interval."""
        self.items.check_shared(first.items)
        earlier, later = first.metrics[name], self.metrics[name]
        for one in (earlier, later):
            if isinstance(one, Omitted):
                raise Undefined(one.reason)
        return later.since(earlier)  # type: ignore[union-attr, arg-type]


def can_be_paired(name: str) -> bool:
    """Whether the metric of this name is one that gets paired differences."""
    return any(re.fullmatch(names, name) for names in _MEASURES)


def _resample(run: Outcome, name: str) -> _Jackknifed | _Redrawn:
    measure = next(one for names, one in _MEASURES.items() if re.fullmatch(names, name))
    try:
        found = measure(run, name)
    except (KeyError, ValueError):
        raise Undefined(_EDITED) from None
    value = found.score.value if isinstance(found, _Jackknifed) else found.estimate.value
    if not abs(value - run.findings.metrics[name]) < 1e-6:
        raise Undefined(_EDITED)
    return found


def _accuracy(run: Outcome, _: str) -> _Jackknifed:
    table = run.findings.tables["predictions"]
    groups, correct = _groups(table), table["correct"].to_numpy(float)
    rest = (correct.sum() - np.bincount(groups.numbers, correct)) / (len(table) - groups.sizes)
    return _Jackknifed("", Score(correct.mean(), rest), groups.freedom, step=1 / len(table))


def _confidence_auc(run: Outcome, _: str) -> _Jackknifed:
    table = run.findings.tables["confidence_items"]
    groups, correct = _groups(table), table["correct"].to_numpy(bool)
    if not groups.pairs_left(correct).all():
        raise Undefined(_FEW_GROUPS)
    score = groups.auc(table["confidence"].to_numpy(), correct)
    sample = content_key(table["item"].to_numpy(np.int64))
    return _Jackknifed(sample, score, groups.freedom, CROSS_FIT_VARIANCE)


def _rating_r(run: Outcome, name: str) -> _Jackknifed:
    table = run.findings.tables["ratings_predictions"]
    table = table[table["rating"] == name.removeprefix("ratings/").removesuffix("/r")]
    groups, rated, fold = _groups(table), table["rated"].to_numpy(), table["fold"].to_numpy()
    # As in the run's own r, a prediction is taken less the mean of the folds that it was fitted on.
    level = (rated.sum() - np.bincount(fold, rated)) / (len(fold) - np.bincount(fold))
    score = groups.correlation(table["predicted"].to_numpy() - level[fold], rated)
    sample = content_key(table["item"].to_numpy(np.int64), rated)
    return _Jackknifed(sample, score, groups.freedom, SHARED_TRAINING**2)


def _geometry(run: Outcome, name: str) -> _Redrawn:
    findings = run.findings
    if reason := findings.omitted.get(f"{name}_low"):
        raise Undefined(f"a job has no interval on it: {reason}")
    if f"{name}_low" not in findings.metrics:
        raise Undefined("add intervals to analysis.steps.")
    if draws.FILE not in findings.files:
        raise Undefined(OLDER)
    saved = draws.Draws.from_bytes(findings.files[draws.FILE])
    return _Redrawn(saved.sample, saved.estimates[name], saved.groups)


def _groups(table: pd.DataFrame) -> Groups:
    if table["group"].nunique() < 2:
        raise Undefined(_FEW_GROUPS)
    # Only its scores and degrees of freedom are used, which no level affects.
    return Groups(table["group"].to_numpy(), alpha=0.05)


_MEASURES: dict[str, Callable[[Outcome, str], _Jackknifed | _Redrawn]] = {
    "zero_shot/accuracy": _accuracy,
    "probe/peak_accuracy|alignment/[^/]+/best_r2": _geometry,
    "confidence/auc": _confidence_auc,
    "ratings/.+/r": _rating_r,
}
