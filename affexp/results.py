"""What an analysis returns, and what a run returns."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from affexp.errors import AffexpError, Undefined

Value = TypeVar("Value")
# For each value of `Verdict.supported`.
WORDS = {True: "supported", False: "not shown", None: "not tested"}


@dataclass(frozen=True)
class Verdict:
    """Whether the run supports a claim, and on what evidence.

    `supported` is None where the claim could not be tested, and `evidence` then says why. `norms`
    names the set of ratings behind the claim, if there is one.
    """

    claim: str
    supported: bool | None
    evidence: str
    norms: str = ""
    p: float | None = None

    def __post_init__(self) -> None:
        if self.supported is not None:
            object.__setattr__(self, "supported", bool(self.supported))

    @property
    def word(self) -> str:
        return WORDS[self.supported]

    def __str__(self) -> str:
        norms = f" ({self.norms} norms)" if self.norms else ""
        return f"{self.claim.capitalize()}{norms} is {self.word}: {self.evidence.rstrip('.')}."


@dataclass(frozen=True, eq=False)
class Findings:
    """What an analysis has found, as plain values.

    Args:
        metrics: Numbers by name. One that is undefined is left out, never NaN.
        series: Per-layer numbers: name -> layer -> value.
        tables: DataFrames, which the run's folder holds under their names.
        omitted: Why a metric, or a family of them, is left out.
        statements: Remarks on the results, in plain words.
        files: Bytes, which the run's folder holds under their names.
        verdicts: The claims that were put to a test.

    Example:
        Findings(metrics={"norm/mean": 3.2}, series={"norm": {0: 1.4, 1: 5.0}})
    """

    metrics: dict[str, float] = field(default_factory=dict)
    series: dict[str, dict[int, float]] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    omitted: dict[str, str] = field(default_factory=dict)
    statements: tuple[str, ...] = ()
    files: dict[str, bytes] = field(default_factory=dict)
    verdicts: tuple[Verdict, ...] = ()
    # The metrics of each of the user's own steps, which the run fills in.
    own_metrics: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        metrics = {name: _finite(name, value) for name, value in self.metrics.items()}
        series = {
            name: {int(layer): _finite(name, value) for layer, value in values.items()}
            for name, values in self.series.items()
            if values
        }
        object.__setattr__(self, "metrics", metrics)
        object.__setattr__(self, "series", series)

    def __or__(self, other: "Findings") -> "Findings":
        """Both findings together. They may not share a name, since one value would be lost."""
        merged: dict[str, Any] = {}
        for kind, mine in vars(self).items():
            theirs = getattr(other, kind)
            if isinstance(mine, dict) and (shared := mine.keys() & theirs.keys()):
                raise AffexpError(
                    f"Two analyses both have {min(shared)!r} among their {kind}. Rename yours."
                )
            merged[kind] = mine | theirs if isinstance(mine, dict) else (*mine, *theirs)
        return Findings(**merged)

    @property
    def claims(self) -> tuple[str, ...]:
        """A sentence for each supported verdict, and then the statements."""
        return (*(str(one) for one in self.verdicts if one.supported), *self.statements)

    @property
    def omissions(self) -> dict[str, str]:
        """`omitted` for people to read: the names that share a reason are joined."""
        names: dict[str, list[str]] = {}
        for name, reason in self.omitted.items():
            names.setdefault(reason, []).append(name)
        return {", ".join(joined): reason for reason, joined in names.items()}

    @property
    def layers(self) -> pd.DataFrame:
        """A `layer` column, then one column for each series."""
        return pd.DataFrame(self.series).sort_index().rename_axis("layer").reset_index()


@dataclass(frozen=True, eq=False)
class Outcome:
    """A finished run: what was found, and all that is needed to say how.

    `settings` is the nested config, and `notices` what the user should know about the input.
    """

    findings: Findings
    settings: dict[str, Any]
    provenance: dict[str, str]
    notices: tuple[str, ...] = ()
    prompt: str = ""


def verdict_table(verdicts: Iterable[Verdict]) -> pd.DataFrame:
    """A row for each claim. `supported` is false for one that was not tested, too."""
    rows = [(v.claim, v.norms, bool(v.supported), v.word, v.p, v.evidence) for v in verdicts]
    table = pd.DataFrame(rows, columns=["claim", "norms", "supported", "verdict", "p", "evidence"])
    return table.astype({"supported": bool, "p": float})


def by_layer(layers: Iterable[int], values: Iterable[float]) -> dict[int, float]:
    """A series that leaves out the layers where the value is undefined."""
    return {
        layer: value for layer, value in zip(layers, values, strict=True) if math.isfinite(value)
    }


@dataclass(frozen=True)
class Omitted:
    """Stands in for a value that is undefined."""

    reason: str


def attempt(compute: Callable[..., Value], *arguments: Any) -> Value | Omitted:
    """What `compute(*arguments)` returns, or else why that is undefined."""
    try:
        return compute(*arguments)
    except Undefined as reason:
        return Omitted(str(reason))


def findings_of(name: str, analyse: Callable[..., Findings], *arguments: Any) -> Findings:
    """What `analyse(*arguments)` finds, or else the reason under `omitted[name]`."""
    found = attempt(analyse, *arguments)
    return Findings(omitted={name: found.reason}) if isinstance(found, Omitted) else found


def _finite(name: str, value: Any) -> float:
    if not isinstance(name, str):
        raise TypeError(f"the name of a metric or series must be a string, not {name!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} is {value}; leave an undefined metric out, or raise Undefined")
    return int(value) if isinstance(value, int | np.integer) else float(value)
