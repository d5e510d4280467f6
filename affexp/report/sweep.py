"""A sweep's folder: summary.csv, report.html and the figures that compare its jobs."""

import os
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from affexp.errors import AffexpError
from affexp.report.comparison import Comparison
from affexp.report.figures.gallery import figure_cache, picture_files
from affexp.report.headlines import Headline, metric_headlines
from affexp.report.jobs import Job, find_jobs
from affexp.report.naming import flat_settings, model_name
from affexp.report.outputs import RECORD, SWEEP_RECORD, publish, refuse_clashes
from affexp.report.pages import fill
from affexp.report.published import CITATION, PUBLISHED
from affexp.report.sweep_figures import sweep_pictures
from affexp.report.tables import csv_bytes
from affexp.settings.secrets import redact

__all__ = ["Job", "check_sweep_folder", "find_jobs", "write_sweep"]

TABLE_COLUMNS = 12


def write_sweep(jobs: Sequence[Job], folder: Path | str) -> None:
    """Compare the jobs, and write summary.csv, the figures and report.html to the folder."""
    folder = Path(folder)
    check_sweep_folder(folder)
    comparison = Comparison.of(jobs)
    paths = {
        job.folder: Path(os.path.relpath(Path(job.folder).resolve(), folder.resolve())).as_posix()
        for job in jobs
    }
    runs = comparison.runs
    pictures = sweep_pictures(comparison, figure_cache(runs))
    models = {model_name(run.settings) for run in runs}
    published = {model: metrics for model, metrics in PUBLISHED.items() if model in models}
    published_names = [name for metrics in published.values() for name in metrics]
    settings = [flat_settings(redact(run.settings)) for run in runs]
    page = fill(
        "sweep.html",
        title=f"Sweep over {' × '.join(comparison.keys)}" if comparison.keys else "Comparison",
        comparison=comparison,
        notices=comparison.notices,
        paths=paths,
        parts=_table_parts(metric_headlines(runs, also=published_names)),
        published=published,
        citation=CITATION,
        pictures=pictures,
        shared={
            key: value
            for first in settings[:1]
            for key, value in first.items()
            if all(other.get(key) == value for other in settings)
        },
    )
    files = {
        "summary.csv": csv_bytes(comparison.summary([paths[job.folder] for job in jobs])),
        "verdicts.csv": csv_bytes(comparison.verdicts()),
        **picture_files(pictures),
        "report.html": page.encode(),
    }
    publish(folder / SWEEP_RECORD, {}, files)


def check_sweep_folder(folder: Path) -> None:
    """Raise AffexpError if a sweep's summary in this folder would cost a file."""
    if (folder / RECORD).exists():
        raise AffexpError(
            f"{folder} is a run's own folder, whose report would be lost. Choose another one."
        )
    refuse_clashes(folder / SWEEP_RECORD, ("summary.csv", "verdicts.csv", "report.html"))


def _table_parts(columns: Sequence[Headline]) -> list[dict[str, list[Headline]]]:
    """Whole groups of columns, dealt into tables that fit the page."""
    parts: list[dict[str, list[Headline]]] = [{}]
    for group, members in groupby(columns, lambda headline: headline.group):
        together = list(members)
        if parts[-1] and len(together) + sum(map(len, parts[-1].values())) > TABLE_COLUMNS:
            parts.append({})
        parts[-1][group] = together
    return parts
