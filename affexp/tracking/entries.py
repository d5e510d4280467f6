"""A run's params, metrics and tags, under names that MLflow accepts."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from affexp.analyses.findings import Findings, Outcome
from affexp.cache import content_key

_LONGEST_NAME = 200


def clean_name(name: str) -> str:
    """A name that has to change gets a digest of the original, so that no two become one."""
    parts = (re.sub(r"[^\w.\- ]", "_", part).strip(". ") or "_" for part in name.split("/"))
    cleaned = "/".join(parts)[:_LONGEST_NAME]
    return name if cleaned == name else f"{cleaned}-{content_key(name)[:6]}"


def flat_params(params: Mapping[str, Any]) -> dict[str, str]:
    """`section.key`, with values as one would type them. A key's own mapping stays in one piece."""
    flat = {}
    for name, value in params.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{key}": item for key, item in value.items()}
        else:
            flat[name] = value
    return {
        clean_name(name): value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in flat.items()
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
    tags["statements"] = "\n".join(findings.statements)
    return {clean_name(name): value for name, value in tags.items() if value}
