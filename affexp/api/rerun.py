"""Repeat all that a run's or a sweep's folder holds, and compare the two."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd

from affexp.api.repeating import Choices, Repeat, empty_cache
from affexp.cache import Cache
from affexp.console import say
from affexp.errors import AffexpError
from affexp.report.folder import read_run, write_run
from affexp.report.outputs import SWEEP_RECORD, writing
from affexp.report.rerun.agreement import Agreement
from affexp.report.rerun.checks import Check, check_run, check_table
from affexp.report.sweep.folder import read_sweep, write_sweep
from affexp.report.sweep.jobs import Job, place_in_sweep
from affexp.report.tables import write_csv


def rerun(folder: Path, output: Path, choices: Choices, tolerance: float, reads: bool) -> Agreement:
    """How well a repeat agrees with the run or sweep in `folder`. All jobs are checked first.

    Args:
        folder: The original, which is only read.
        output: The absolute path of a new folder, for the repeat and its rerun.csv.
        choices: Where the inputs lie now, the device, and whether code is trusted.
        tolerance: As for `check_run`.
        reads: Whether the model reads every text again. The rest is always computed anew.

    Example:
        print(rerun(Path("run"), Path.cwd() / "again", Choices(), 1e-4, reads=True))
    """
    is_sweep = (folder / SWEEP_RECORD).is_file()
    jobs = [job for job, _ in read_sweep(folder).results] if is_sweep else [Job("", folder, {})]
    agreement = Agreement(output, tolerance, reads)
    repeats = {}
    for number, job in enumerate(jobs):
        if job.error is None:
            repeats[number] = _repeat(job, choices)
        else:
            # If it had results once, the check of the sweep's summary fails.
            agreement.note(f"{job.name} has no results, and is left out: {job.error}")
    if not repeats:
        raise AffexpError(f"No job of the sweep in {folder} has finished, so none can be checked.")
    with writing(output):
        output.mkdir(parents=True, exist_ok=True)
    places = {number: output / str(number) if is_sweep else output for number in repeats}
    derived, models = Cache.temporary(), [repeat.settings.model for repeat in repeats.values()]
    with empty_cache(output) if reads else nullcontext():
        # Only the last model stays loaded.
        for number in sorted(repeats, key=lambda one: models.index(repeats[one].settings.model)):
            job, place = jobs[number], places[number]
            say(f"Repeating {job.name or folder}")
            outcome = repeats[number].run(derived)
            if is_sweep:
                in_sweep = place_in_sweep(job.swept, place, output)
                outcome = replace(outcome, provenance=outcome.provenance | in_sweep)
            write_run(outcome, place)
            # Both are read from their folders, so that what saving does to a value is the same.
            runs = read_run(job.folder), read_run(place)
            agreement.add(job.name, check_run(*runs, tolerance))
            agreement.note_conditions(*runs)
    if is_sweep:
        write_sweep([replace(jobs[one], folder=place) for one, place in places.items()], output)
        agreement.add("the sweep", _check_sweep(folder, output, tolerance))
    write_csv(agreement.table, output / "rerun.csv")
    return agreement


def _repeat(job: Job, choices: Choices) -> Repeat:
    try:
        # A damaged table would otherwise show only after the work.
        read_run(job.folder)
        return Repeat.of(job.folder, choices)
    except AffexpError as error:
        raise AffexpError(f"{job.name}: {error}" if job.name else str(error)) from None


def _check_sweep(folder: Path, output: Path, tolerance: float) -> list[Check]:
    """The checks of the numbers in the sweep's own tables. An earlier release wrote fewer."""
    names = [name for name in ("summary.csv", "differences.csv") if (folder / name).exists()]
    checks: list[Check] = []
    for name in names:
        original, repeated = _finished_rows(folder / name), _finished_rows(output / name)
        numeric = {*_numbers(original), *_numbers(repeated)}
        # A cell that has become text, such as "<0.001", must not excuse its column.
        original = original[[column for column in original if column in numeric]]
        cells = original.dropna(axis=1, how="all").apply(pd.to_numeric, errors="coerce")
        checks += check_table(name, cells, repeated, tolerance)
    return checks


def _numbers(table: pd.DataFrame) -> pd.Index:
    return table.select_dtypes(["number", "bool"]).columns


def _finished_rows(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(path)
    except ValueError as error:
        raise AffexpError(f"{path} is damaged ({error}). Restore it.") from None
    if "status" in table:
        table = table[table["status"] == "finished"].drop(columns="folder", errors="ignore")
    return table
