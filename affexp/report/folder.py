"""A run's folder: written whole, and read back whole or without its tables."""

import glob
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from affexp.errors import AffexpError
from affexp.files import user_path
from affexp.report.figures.gallery import figure_cache, picture_files, render_figures
from affexp.report.outputs import (
    RECORD,
    drop_ended_status,
    holds_results,
    json_bytes,
    publish,
    read_record,
)
from affexp.report.pages.run import run_page
from affexp.report.tables import column_types, csv_bytes, read_csv
from affexp.results import Findings, Outcome, Verdict
from affexp.settings.secrets import redact

# The sections whose values may name files.
_INPUT_SECTIONS = ("dataset", "transfer", "norms", "vectors")


def write_run(outcome: Outcome, folder: Path | str) -> None:
    """Write a finished run's metrics, tables, figures and report, replacing an earlier run's."""
    folder, inputs = Path(folder), input_files(outcome.settings)
    outcome = without_secrets(outcome)
    findings = outcome.findings
    layers = findings.layers
    pictures = render_figures(findings, figure_cache([outcome]))
    record = {
        "status": "finished",
        "settings": outcome.settings,
        "provenance": outcome.provenance,
        "notices": outcome.notices,
        "statements": findings.statements,
        "verdicts": [vars(verdict) for verdict in findings.verdicts],
        "omitted": findings.omitted,
        "own_metrics": findings.own_metrics,
        "layers": column_types(layers),
        "tables": {name: column_types(table) for name, table in findings.tables.items()},
        "files": list(findings.files),
    }
    files = {
        "metrics.json": json_bytes(findings.metrics),
        "layers.csv": csv_bytes(layers),
        **{f"{name}.csv": csv_bytes(table) for name, table in findings.tables.items()},
        **findings.files,
        "prompt.txt": outcome.prompt.encode(),
        **picture_files(pictures),
        "report.html": run_page(outcome, pictures).encode(),
    }
    metrics = folder / "metrics.json"
    is_same_run = metrics.is_file() and metrics.read_bytes() == files[metrics.name]
    publish(folder / RECORD, record, files, inputs)
    if not is_same_run:
        drop_ended_status(folder)


def write_failure(folder: Path | str, settings: dict[str, Any], reason: str) -> None:
    """Record why a run failed, unless the folder holds an earlier run's results."""
    if not holds_results(Path(folder)):
        record = redact({"status": "failed", "reason": reason, "settings": settings})
        publish(Path(folder) / RECORD, record, {}, input_files(settings))


def without_secrets(outcome: Outcome) -> Outcome:
    """The outcome as it may be saved or shown. Its tables hold the user's data, and stay."""
    findings = outcome.findings
    findings = replace(
        findings, omitted=redact(findings.omitted), statements=redact(findings.statements)
    )
    described = {name: value for name, value in vars(outcome).items() if name != "findings"}
    return Outcome(findings, **redact(described))


def input_files(settings: Mapping[str, Any]) -> list[Path]:
    """The files that a run's settings may name, alone, in a list or by a pattern."""
    values = [value for name in _INPUT_SECTIONS for value in settings.get(name, {}).values()]
    names = [one for value in values for one in (value if isinstance(value, list) else [value])]
    patterns = [str(user_path(name)) for name in names if isinstance(name, str)]
    return [Path(name) for one in patterns for name in (one, *glob.glob(one))]  # noqa: PTH207


def read_status(folder: Path) -> tuple[dict[str, Any], str | None]:
    """A run's settings, and why it failed if it did."""
    with _reading(folder) as record:
        return record["settings"], record.get("reason")


def read_summary(folder: Path | str) -> Outcome:
    """A finished run without its tables, files and prompt, which is quick to read."""
    folder = Path(folder)
    with _reading(folder) as record:
        if record["status"] != "finished":
            raise AffexpError(f"The run in {folder} failed: {record['reason']}")
        layers = read_csv(folder / "layers.csv", record["layers"]).set_index("layer")
        findings = Findings(
            metrics=json.loads((folder / "metrics.json").read_bytes()),
            series={str(name): column.dropna().to_dict() for name, column in layers.items()},
            omitted=record["omitted"],
            statements=tuple(record["statements"]),
            verdicts=tuple(Verdict(**fields) for fields in record.get("verdicts", ())),
            own_metrics={
                step: tuple(names) for step, names in record.get("own_metrics", {}).items()
            },
        )
        return Outcome(findings, record["settings"], record["provenance"], tuple(record["notices"]))


def read_run(folder: Path | str) -> Outcome:
    """A finished run with its tables, files and prompt."""
    folder = Path(folder)
    summary = read_summary(folder)
    with _reading(folder) as record:
        tables = record["tables"]
        findings = replace(
            summary.findings,
            tables={name: read_csv(folder / f"{name}.csv", tables[name]) for name in tables},
            files={name: (folder / name).read_bytes() for name in record["files"]},
        )
        prompt = (folder / "prompt.txt").read_bytes().decode()
    # The path to the sweep's page holds only in this folder, and the run may be saved to another.
    provenance = {key: one for key, one in summary.provenance.items() if key != "sweep_report"}
    return replace(summary, findings=findings, provenance=provenance, prompt=prompt)


@contextmanager
def _reading(folder: Path) -> Iterator[dict[str, Any]]:
    if not (folder / RECORD).is_file():
        raise AffexpError(
            f"{folder} holds no finished run, as it has no {RECORD}. Name the folder of one job, "
            "the one with its metrics.json; if that job was interrupted, run it again."
        )
    try:
        yield read_record(folder / RECORD)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise AffexpError(f"The run in {folder} is damaged ({error}). Run it again.") from None
