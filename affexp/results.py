"""What an analysis returns, and how it is kept in the cache."""

import io
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from affexp.cache import Arrays, Cache, content_key

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Findings:
    """Results as plain values. A figure that is undefined is absent, never NaN.

    `metrics` are summary figures, and `series` per-layer ones: name -> layer -> value. `omitted`
    says why a family of metrics is absent, and `statements` what the tests support, in plain words.
    `tables` and `files` are saved in the run's folder under their names.
    """

    metrics: dict[str, float] = field(default_factory=dict)
    series: dict[str, dict[int, float]] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    omitted: dict[str, str] = field(default_factory=dict)
    statements: tuple[str, ...] = ()
    files: dict[str, bytes] = field(default_factory=dict)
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
        return Findings(
            self.metrics | other.metrics,
            self.series | other.series,
            self.tables | other.tables,
            self.omitted | other.omitted,
            self.statements + other.statements,
            self.files | other.files,
            self.own_metrics | other.own_metrics,
        )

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


def by_layer(layers: Iterable[int], values: Iterable[float]) -> dict[int, float]:
    """A series that leaves out the layers where the value is undefined."""
    return {
        layer: value for layer, value in zip(layers, values, strict=True) if math.isfinite(value)
    }


def remembered(cache: Cache, name: str, inputs: Any, compute: Callable[[], Findings]) -> Findings:
    """Compute findings once for these inputs, which must cover all that decides them."""
    key = content_key(FORMAT, name, inputs)
    return _decode(cache.get_or_compute("findings", key, lambda: _encode(compute())))


def _finite(name: str, value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"{name} is {value}; an undefined figure must be left out")
    return int(value) if isinstance(value, int | np.integer) else float(value)


def _encode(findings: Findings) -> Arrays:
    index = vars(findings) | {"tables": list(findings.tables), "files": list(findings.files)}
    parts = {"index": json.dumps(index).encode()}
    parts |= {f"table/{name}": table.to_parquet() for name, table in findings.tables.items()}
    parts |= {f"file/{name}": content for name, content in findings.files.items()}
    return {name: np.frombuffer(content, np.uint8) for name, content in parts.items()}


def _decode(arrays: Arrays) -> Findings:
    index = json.loads(arrays["index"].tobytes())
    return Findings(
        index["metrics"],
        index["series"],
        {
            name: pd.read_parquet(io.BytesIO(arrays[f"table/{name}"].data))
            for name in index["tables"]
        },
        index["omitted"],
        tuple(index["statements"]),
        {name: arrays[f"file/{name}"].tobytes() for name in index["files"]},
    )
