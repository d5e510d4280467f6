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
from affexp.errors import AffexpError, Undefined
from affexp.report.folder import write_failure, write_run
from affexp.report.jobs import describe
from affexp.report.naming import run_title
from affexp.report.terminal import print_outcome
from affexp.settings import Settings
from affexp.settings.secrets import redact
from affexp.tracking.runs import tracked
from affexp.tracking.status import RunStatus


def run_job(settings: Settings, folder: Path, in_sweep: bool) -> None:
    """Run and track one job. A failure is recorded, not raised: a traceback would pin the model."""
    with tracked(folder) as run_status:
        if in_sweep:
            say(f"Starting {run_status.name}")
        reason = _attempt(settings, folder, in_sweep)
        if reason:
            release()
            record_failure(folder, settings, reason)
        run_status = run_status.closed("FAILED" if reason else "FINISHED", reason)
        say(ending(run_status, folder))
        run_status.save(folder)
    # Studies and figures hold cycles, which would otherwise pile up over a long sweep.
    gc.collect()


def name_of(job: PlannedJob) -> str:
    """What was swept, or else the model and the data."""
    return describe(job.swept) or run_title(job.settings.model_dump(mode="json"))


def record_failure(folder: Path, settings: Settings, reason: str) -> None:
    # The failure may be that of the disk.
    with suppress(AffexpError):
        write_failure(folder, redact(settings.model_dump(mode="json")), reason)


def ending(run_status: RunStatus, folder: Path) -> str:
    """The line that says how a job has ended."""
    if run_status.error:
        return f"{run_status.status} {run_status.name}: {run_status.error}"
    return f"Finished {run_status.name}: {folder}"


def _attempt(settings: Settings, folder: Path, in_sweep: bool) -> str | None:
    """Run the study and write its folder. Returns the reason for a failure, or None."""
    try:
        outcome = run(prepare(settings))
        outcome = replace(
            outcome,
            settings=redact(outcome.settings),
            provenance=redact(outcome.provenance),
            notices=redact(outcome.notices),
        )
        write_run(outcome, folder)
        if in_sweep:
            for name, why in outcome.findings.omissions.items():
                say(f"  Left out {name}: {why}")
        else:
            print_outcome(outcome)
    except (AffexpError, Undefined) as error:
        return redact(str(error))
    except Exception as error:
        say(redact(traceback.format_exc()))
        return redact(f"{type(error).__name__}: {error}")
    return None
