"""Compare each verdict, metric, series and column of a run with that of its repeat."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from affexp.results import Outcome

# The metrics that never repeat.
TIMES = "time/"


@dataclass(frozen=True)
class Check:
    """The comparison of one verdict, metric, series or column.

    Of its `values`, `differing` do not match. `original` and `repeated` are those at the worst
    place, which is `where`; `repeated` is None if the repeat has no such value.
    """

    kind: str
    name: str
    values: int
    differing: int
    where: str
    original: Any
    repeated: Any
    deviation: float

    def __str__(self) -> str:
        count = f" ({self.differing:,} of {self.values:,} differ)" if self.values > 1 else ""
        name = " ".join(filter(None, [self.kind, self.name, self.where]))
        return f"{name}: was {_shown(self.original)}, is {_shown(self.repeated)}{count}"


def check_run(original: Outcome, repeated: Outcome, tolerance: float) -> list[Check]:
    """A check of everything that the original holds. What only the repeat has is not checked.

    Args:
        original: With its tables, as from `read_run`.
        repeated: Likewise.
        tolerance: How far a number may move; as a share of it, where it exceeds 1 in size. Two
            whole numbers, and two texts, must be equal.

    Example:
        [str(one) for one in check_run(read_run("a"), read_run("b"), 1e-4) if one.differing]
    """
    old, new = original.findings, repeated.findings
    groups = {
        "verdict": (_verdicts(original), _verdicts(repeated)),
        "metric": (_metrics(original), _metrics(repeated)),
    }
    checks = [
        _check(kind, name, pd.Series([value]), pd.Series([theirs.get(name)]), tolerance)
        for kind, (ours, theirs) in groups.items()
        for name, value in ours.items()
    ]
    for name, values in old.series.items():
        before, after = (pd.Series(one, dtype=float) for one in (values, new.series.get(name, {})))
        checks.append(_check("series", name, before, after, tolerance, "in layer {}"))
    for name, table in old.tables.items():
        # A verdict's evidence is its metrics again, as rounded text.
        if name != "verdicts":
            checks += check_table(f"{name}.csv", table, new.tables.get(name), tolerance)
    return checks


def check_table(
    name: str, original: pd.DataFrame, repeated: pd.DataFrame | None, tolerance: float
) -> Iterator[Check]:
    """A check of each of the original's columns, or one that says that the rows are others."""
    if repeated is None or len(repeated) != len(original):
        rows = None if repeated is None else len(repeated)
        yield Check("rows of", name, 1, 1, "", len(original), rows, np.inf)
        return
    if len(original):
        tables = [one.set_axis(range(1, len(one) + 1)) for one in (original, repeated)]
        for column, cells in tables[0].items():
            if not str(column).startswith(TIMES):
                theirs = tables[1].get(column, pd.Series(dtype=float))
                yield _check("column", f"{name}:{column}", cells, theirs, tolerance, "in row {}")


def _verdicts(run: Outcome) -> Mapping[str, str]:
    return {
        f"{one.claim} ({one.norms})" if one.norms else one.claim: one.word
        for one in run.findings.verdicts
    }


def _metrics(run: Outcome) -> Mapping[str, float]:
    metrics = run.findings.metrics.items()
    return {name: value for name, value in metrics if not name.startswith(TIMES)}


def _check(
    kind: str, name: str, old: pd.Series, new: pd.Series, tolerance: float, where: str = ""
) -> Check:
    old, new = old.align(new)
    deviations = _deviations(old, new)
    worst = int(deviations.argmax())
    cells = [None if pd.isna(one.iloc[worst]) else one.iloc[worst] for one in (old, new)]
    differing = int((deviations > tolerance).sum())
    place = where.format(old.index[worst])
    return Check(kind, name, len(old), differing, place, cells[0], cells[1], deviations[worst])


def _deviations(old: pd.Series, new: pd.Series) -> np.ndarray:
    """How far each value has moved, on the tolerance's scale. Infinite where none is allowed."""
    if old.dtype.kind not in "iuf" or new.dtype.kind not in "iuf":
        texts = [one.astype(object).where(one.notna(), None).to_numpy() for one in (old, new)]
        return np.where(texts[0] == texts[1], 0.0, np.inf)
    first, second = (one.to_numpy(float, na_value=np.nan) for one in (old, new))
    with np.errstate(invalid="ignore"):
        moved = np.abs(second - first) / np.maximum(np.abs(first), 1)
        are_whole = (first % 1 == 0) & (second % 1 == 0)
    equal = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(equal, 0.0, np.where(are_whole | np.isnan(moved), np.inf, moved))


def _shown(value: Any) -> str:
    if value is None:
        return "absent"
    if isinstance(value, str):
        return repr(value if len(value) <= 40 else f"{value[:39]}…")
    return f"{value:.8g}" if isinstance(value, float | np.floating) else str(value)
