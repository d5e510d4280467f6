"""A run's findings against the definitions."""

from affexp.report.definitions import describe, describe_claim, describe_column, describe_table
from affexp.report.definitions.entries import entries, find


def without_definition(findings):
    """The metrics, series, claims, tables and columns that have none."""
    found = [describe(key) for key in _keys(findings)]
    found += [describe_claim(verdict.claim, verdict.norms) for verdict in findings.verdicts]
    for name, table in findings.tables.items():
        found += [describe_table(name), *(describe_column(name, column) for column in table)]
    return {definition.key for definition in found if not definition.text}


def never_produced(findings, *topics):
    """The keys that these topics define, and that the findings lack."""
    keys = _keys(findings)
    with_interval = {key.removesuffix("_low") for key in keys if key.endswith("_low")}
    claims = [verdict.claim for verdict in findings.verdicts]
    lacking = set()
    for kind, names in (("metric", keys), ("claim", claims), ("table", findings.tables)):
        defined = [entry for entry in entries(kind) if entry.topic in topics]
        lacking |= {entry.key for entry in defined} - _used(kind, names)
        lacking |= {f"{e.key}_low" for e in defined if e.interval} - {
            f"{key}_low" for key in _used(kind, with_interval)
        }
    return lacking


def _keys(findings):
    return [*findings.metrics, *(f"layer/{name}" for name in findings.series)]


def _used(kind, names):
    return {found[0].key for name in names if (found := find(name, entries(kind)))}
