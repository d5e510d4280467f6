"""differences.csv: which configurations of a sweep are compared in pairs, and what that shows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from affexp.analyses.paired.metrics import Resampled
from affexp.errors import AffexpError
from affexp.numerics.arrays import ROUNDING
from affexp.numerics.inference.differences import Difference, holm
from affexp.report import definitions
from affexp.report.folder import read_run
from affexp.report.sweep.conditions import Swept, is_seed, listed
from affexp.report.sweep.configurations import Configuration, Run
from affexp.report.sweep.jobs import settings_text
from affexp.results import Omitted, attempt

COLUMNS = {
    **dict.fromkeys(("setting", "first", "second", "given", "metric"), str),
    **dict.fromkeys(("first_value", "second_value", "difference", "low", "high", "p"), float),
    **{"p_corrected": float, "differs": bool, "seeds": int},
}
# Of a setting with more values than this, each is compared with the first alone.
MOST_VALUES = 6
# A comparison that recurs under a setting which does not touch it counts once.
_SAME = ["setting", "first", "second", "metric", "difference", "p"]


@dataclass(frozen=True, eq=False)
class Differences:
    """The paired differences at level `alpha`.

    `unpaired` gives, for each reason, the settings and metrics that it left without a difference.
    """

    table: pd.DataFrame
    unpaired: dict[str, list[tuple[str, str]]]
    alpha: float

    @property
    def distinct(self) -> pd.DataFrame:
        """Each comparison once, the surest first, with the number of its `repeats` in `table`."""
        repeats = self.table.groupby(_SAME)["p"].transform("size") - 1
        once = self.table.assign(repeats=repeats).drop_duplicates(_SAME)
        return once.sort_values("p", kind="stable")

    @property
    def unpaired_metrics(self) -> list[str]:
        """The metrics that lack a difference between some two configurations."""
        return list(dict.fromkeys(name for where in self.unpaired.values() for _, name in where))

    @property
    def left_out(self) -> list[str]:
        """A sentence for each reason in `unpaired`."""
        sentences = []
        for reason, where in self.unpaired.items():
            settings, metrics = (list(dict.fromkeys(part)) for part in zip(*where, strict=True))
            names = listed([definitions.describe(metric).name for metric in metrics])
            sentences.append(f"Not paired over {listed(settings, 'or')}: {names}. Reason: {reason}")
        return sentences


def paired_differences(
    configurations: Sequence[Configuration], metrics: Sequence[str]
) -> Differences:
    """Compare the `neighbours` on these metrics, and correct for the number of comparisons."""
    runs = [run for configuration in configurations for _, run in configuration.runs]
    alpha = min((run.settings["analysis"]["alpha"] for run in runs), default=0.05)
    load = lru_cache(maxsize=128)(_load)
    rows, unpaired = [], dict[str, list[tuple[str, str]]]()
    for index, other, differing in neighbours([one.swept for one in configurations]):
        first, second = configurations[index], configurations[other]
        pairs = _by_seed(first, second)
        old, new = (job.swept for job, _ in pairs[0])
        # A seed that differs too may be the cause, so it is named.
        keys = differing + [key for key in old if is_seed(key) and old[key] != new[key]]
        named = {
            "setting": ", ".join(keys),
            "first": ", ".join(old[key] for key in keys),
            "second": ", ".join(new[key] for key in keys),
            "given": settings_text({key: v for key, v in first.swept.items() if key not in keys}),
        }
        for metric in metrics:
            found = _compare(pairs, metric, alpha, load)
            if isinstance(found, Omitted):
                unpaired.setdefault(found.reason, []).extend((key, metric) for key in keys)
            elif found:
                rows.append(named | {"metric": metric} | found)
    table = pd.DataFrame(rows, columns=list(COLUMNS))
    same = table.groupby(_SAME).ngroup()
    corrected = holm(table["p"].groupby(same).first().to_numpy(float))[same.to_numpy(int)]
    table = table.assign(p_corrected=corrected, differs=corrected < alpha)
    return Differences(table.astype(COLUMNS), unpaired, alpha)


def neighbours(swept: Sequence[Swept]) -> Iterator[tuple[int, int, list[str]]]:
    """The pairs to compare, by index, with the keys in which they differ.

    In a grid they differ in one key. Among other runs they may differ in several, where no third
    run differs from one of the two in only some of these.
    """
    keys = list(swept[0]) if swept else []
    codes = np.array([pd.factorize(np.array([one[key] for one in swept]))[0] for key in keys]).T
    nearest = []
    for own in codes:
        sets = [frozenset(np.flatnonzero(row)) for row in np.unique(codes != own, axis=0)]
        nearest.append({one for one in sets if one and not any(s and s < one for s in sets)})
    lines: dict[tuple[object, ...], list[int]] = {}
    for index, least in enumerate(nearest):
        for places in sorted(map(sorted, least)):
            rest = tuple(np.delete(codes[index], places))
            lines.setdefault((tuple(keys[place] for place in places), rest), []).append(index)
    for (differing, _), members in sorted(lines.items(), key=lambda line: str(line[0][0])):
        for first, second in combinations(members, 2):
            if len(members) <= MOST_VALUES or first == members[0]:
                yield first, second, list(differing)  # type: ignore[call-overload]


def _by_seed(first: Configuration, second: Configuration) -> list[tuple[Run, Run]]:
    """The jobs that have the same seeds; if there are none, the first of each."""

    def seeds(run: Run) -> str:
        return settings_text({key: value for key, value in run[0].swept.items() if is_seed(key)})

    own, others = ({seeds(run): run for run in one.runs} for one in (first, second))
    matched = [(run, others[seed]) for seed, run in own.items() if seed in others]
    return matched or [(first.runs[0], second.runs[0])]


def _compare(
    pairs: Sequence[tuple[Run, Run]],
    metric: str,
    alpha: float,
    load: Callable[[Path], Resampled | Omitted],
) -> dict[str, float] | Omitted | None:
    """A row's numbers, as the mean over seeds. None where the metric is absent or untouched."""
    found, reason = [], None
    for (first_job, first), (second_job, second) in pairs:
        values = [run.findings.metrics.get(metric) for run in (first, second)]
        if None in values:
            continue
        gap = _difference(load(first_job.folder), load(second_job.folder), metric)
        if isinstance(gap, Difference):
            found.append((*values, gap))
        elif values[0] != values[1]:
            reason = gap
    if not found:
        return reason
    firsts, seconds, gaps = zip(*found, strict=True)
    gap = Difference.mean(gaps)
    if abs(gap.value) + gap.error < ROUNDING:
        return None
    low, high = gap.interval(alpha)
    means = {"first_value": fmean(firsts), "second_value": fmean(seconds)}
    return means | {
        "difference": gap.value,
        "low": low,
        "high": high,
        "p": gap.p,
        "seeds": len(gaps),
    }


def _difference(
    first: Resampled | Omitted, second: Resampled | Omitted, metric: str
) -> Difference | Omitted:
    if isinstance(first, Omitted):
        return first
    return second if isinstance(second, Omitted) else attempt(partial(second.since, first), metric)


def _load(folder: Path) -> Resampled | Omitted:
    try:
        return Resampled.of(read_run(folder))
    except AffexpError as error:
        return Omitted(str(error))
