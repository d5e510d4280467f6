"""A run's params, metrics and tags, under names that MLflow accepts."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from affexp.cache import content_key
from affexp.report.naming import flat_settings, model_name
from affexp.results import Findings, Outcome

_LONGEST_NAME = 200


def clean_name(name: str) -> str:
    """A name that MLflow accepts. A changed one gains a hash, so that no two become one."""
    parts = (re.sub(r"[^\w.\- ]", "_", part).strip(". ") or "_" for part in name.split("/"))
    cleaned = "/".join(parts)[:_LONGEST_NAME]
    return name if cleaned == name else f"{cleaned}-{content_key(name)[:6]}"


def params_of(
    settings: Mapping[str, Any], presets: Mapping[str, str] | None = None
) -> dict[str, str]:
    """A run's params: each key as one would type it, and each group's preset under its name."""
    params = {**(presets or {}), **flat_settings(settings)}
    # Ready-made vectors must not be logged under the name of the default model.
    unused = () if model_name(settings) else ("model", "prompt")
    return {
        clean_name(name): value
        for name, value in params.items()
        if name.partition(".")[0] not in unused
    }


def metric_points(findings: Findings) -> Iterator[tuple[str, float, int]]:
    """Name, value and step. The step of a per-layer series is the layer."""
    for name, value in findings.metrics.items():
        yield clean_name(name), value, 0
    for name, values in findings.series.items():
        cleaned = clean_name(f"layer/{name}")
        yield from ((cleaned, value, layer) for layer, value in values.items())


def outcome_tags(outcome: Outcome) -> dict[str, str]:
    findings = outcome.findings
    tags = {f"provenance.{name}": value for name, value in outcome.provenance.items()}
    tags |= {f"omitted.{name.strip('/')}": reason for name, reason in findings.omitted.items()}
    tags["notices"] = "\n".join(outcome.notices)
    tags["statements"] = "\n".join(findings.claims)
    return {clean_name(name): value for name, value in tags.items() if value}
