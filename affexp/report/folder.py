"""A run's folder: written whole, and read back whole or without its tables."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from affexp.errors import AffexpError
from affexp.report.figures.gallery import figure_cache, picture_files, render_figures
from affexp.report.outputs import RECORD, json_bytes, publish, read_record
from affexp.report.run_page import run_page
from affexp.report.tables import column_types, csv_bytes, read_csv
from affexp.results import Findings, Outcome, Verdict


def write_run(outcome: Outcome, folder: Path | str) -> None:
    """Write a finished run's metrics, tables, figures and report, replacing an earlier run's."""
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
    publish(Path(folder) / RECORD, record, files)


def write_failure(folder: Path | str, settings: dict[str, Any], reason: str) -> None:
    """Record why a run failed, replacing an earlier run's outputs."""
    publish(Path(folder) / RECORD, {"status": "failed", "reason": reason, "settings": settings}, {})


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
    return replace(summary, findings=findings, prompt=prompt)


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
        raise AffexpError(
            f"The run in {folder} is damaged ({error}). Run it again to rewrite its folder."
        ) from None
