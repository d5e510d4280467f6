"""A sweep's folder: its tables, figures and page, written from its jobs and read back."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from affexp.errors import AffexpError
from affexp.report.figures.gallery import figure_cache, picture_files
from affexp.report.outputs import RECORD, SWEEP_RECORD, publish, read_record, refuse_clashes
from affexp.report.sweep.comparison import Comparison
from affexp.report.sweep.figures import sweep_pictures
from affexp.report.sweep.jobs import Job, find_jobs
from affexp.report.sweep.page import sweep_page
from affexp.report.tables import csv_bytes

_FILES = ("summary.csv", "verdicts.csv", "differences.csv", "report.html")


def write_sweep(jobs: Sequence[Job], folder: Path | str, command: str = "") -> Comparison:
    """Compare the jobs, write the tables, figures and page, and return the comparison.

    Args:
        jobs: Finished or not, as from `find_jobs`.
        folder: Where to write.
        command: The one that started the sweep, with its secrets masked.

    Example:
        write_sweep(find_jobs(["multirun/2027-*"]), "comparison").answers
    """
    folder = Path(folder)
    check_sweep_folder(folder)
    comparison = Comparison.of(jobs, command)
    paths = {
        job.folder: Path(os.path.relpath(Path(job.folder).resolve(), folder.resolve())).as_posix()
        for job in jobs
    }
    pictures = sweep_pictures(comparison, figure_cache(comparison.runs))
    files = {
        "summary.csv": csv_bytes(comparison.summary([paths[job.folder] for job in jobs])),
        "verdicts.csv": csv_bytes(comparison.verdicts()),
        "differences.csv": csv_bytes(comparison.paired.table),
        **picture_files(pictures),
        "report.html": sweep_page(comparison, pictures, paths).encode(),
    }
    record = {
        "command": command,
        "answers": comparison.answers,
        "jobs": [vars(job) | {"folder": paths[job.folder]} for job, _ in comparison.results],
    }
    publish(folder / SWEEP_RECORD, record, files)
    return comparison


def read_sweep(folder: Path | str) -> Comparison:
    """The comparison of a sweep's jobs, from its folder or from that of `affexp.compare`.

    Example:
        read_sweep("multirun/DATE/TIME").paired.table
    """
    folder = Path(folder)
    try:
        record = read_record(folder / SWEEP_RECORD)
        jobs = [Job(**job | {"folder": folder / job["folder"]}) for job in record.get("jobs", ())]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise AffexpError(
            f"Cannot read the sweep in {folder} ({error}). `python -m affexp.compare` makes a new "
            "one from its jobs."
        ) from None
    # An earlier version's record does not list the jobs.
    return Comparison.of(jobs or find_jobs(_listed_folders(folder)), record.get("command", ""))


def check_sweep_folder(folder: Path) -> None:
    """Raise AffexpError if a sweep's summary in this folder would cost a file."""
    if (folder / RECORD).exists():
        raise AffexpError(
            f"{folder} is a run's own folder, whose report would be lost. Choose another one."
        )
    refuse_clashes(folder / SWEEP_RECORD, _FILES)


def _listed_folders(folder: Path) -> list[Path]:
    """The jobs' folders, as summary.csv gives them."""
    try:
        paths = pd.read_csv(folder / "summary.csv", dtype=str, keep_default_na=False)["folder"]
    except (OSError, ValueError, KeyError):
        return [folder]
    return [folder / path for path in paths if (folder / path / RECORD).exists()] or [folder]
