"""One job: run the study, fill its folder and track it."""

import gc
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from affexp.api.checks import prepare
from affexp.api.running import release, run
from affexp.cli.sweep.plan import PlannedJob
from affexp.console import say
from affexp.errors import AffexpError
from affexp.files import reserving_space
from affexp.report.folder import without_secrets, write_failure, write_run
from affexp.report.naming import run_title
from affexp.report.sweep.jobs import settings_text
from affexp.report.terminal import print_outcome
from affexp.settings import Settings
from affexp.settings.secrets import redact
from affexp.tracking.runs import tracked
from affexp.tracking.status import RunStatus, State, adopt_pending, status_folder


def run_job(settings: Settings, folder: Path, place: dict[str, str]) -> str | None:
    """Run and track one job. Returns the reason for a failure: a traceback would pin the model.

    `place` is added to the provenance of a sweep's job, and is empty for a single run.
    """
    with tracked(folder) as run_status:
        if place:
            say(f"Starting {run_status.name}")
        with reserving_space(folder):
            reason = _attempt(settings, folder, place)
        if reason:
            release()
        close(folder, settings, "FAILED" if reason else "FINISHED", reason)
    # Studies and figures hold cycles, which would otherwise pile up over a long sweep.
    gc.collect()
    return reason


def close(folder: Path, settings: Settings, status: State, reason: str | None) -> None:
    """Record how a job has ended, as far as the disk allows, and say so."""
    if reason:
        with suppress(AffexpError):
            write_failure(status_folder(folder), settings.model_dump(mode="json"), reason)
    run_status = RunStatus.latest(folder).closed(status, reason).note(folder)
    if run_status.started or status == "FAILED":
        say(ending(run_status, folder))


def name_of(job: PlannedJob) -> str:
    """What was swept, or else the model and the data."""
    return settings_text(job.swept) or run_title(job.settings.model_dump(mode="json"))


def ending(run_status: RunStatus, folder: Path) -> str:
    """The line that says how a job has ended."""
    if run_status.error:
        kept = f"\nThe earlier results in {folder} stay." if status_folder(folder) != folder else ""
        return f"{run_status.status} {run_status.name}: {run_status.error}{kept}"
    return f"Finished {run_status.name}: {folder}"


def _attempt(settings: Settings, folder: Path, place: dict[str, str]) -> str | None:
    """Run the study and write its folder. Returns the reason for a failure, or None."""
    try:
        outcome = without_secrets(run(prepare(settings)))
        write_run(replace(outcome, provenance=outcome.provenance | place), folder)
        adopt_pending(folder)
        if place:
            for name, why in outcome.findings.omissions.items():
                say(f"  Left out {name}: {why}")
        else:
            print_outcome(outcome)
    except AffexpError as error:
        return redact(str(error))
    except Exception as error:
        say(redact(traceback.format_exc()))
        return redact(f"{type(error).__name__}: {error}")
    return None
