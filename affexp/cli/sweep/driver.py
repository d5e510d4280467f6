"""Carry out a plan: check it, launch it, and sum it up however it ends."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from affexp.api.checks import prepare
from affexp.cli.sweep.job import close
from affexp.cli.sweep.launch import by_model, launch
from affexp.cli.sweep.plan import Plan
from affexp.cli.sweep.preflight import check
from affexp.cli.sweep.schedule import schedule
from affexp.console import say
from affexp.errors import AffexpError
from affexp.files import reserving_space
from affexp.lm.hardware import process_share
from affexp.report.sweep.folder import write_sweep
from affexp.report.sweep.jobs import INTERRUPTED, Job
from affexp.report.terminal import print_sweep
from affexp.settings.secrets import redact
from affexp.study.matching import peers
from affexp.tracking.runs import publish, tracked
from affexp.tracking.status import RunStatus, adopt_pending, status_folder


def carry_out(plan: Plan) -> bool:
    """Run the plan's jobs, and return whether every one has finished."""
    rank, processes = process_share()
    if processes > 1 and plan.launcher != "BasicLauncher":
        raise AffexpError("Use `accelerate launch` or hydra/launcher, not both.")
    if rank:
        _read_shares(plan)
        return True
    check(plan)
    schedule(plan)
    # The collection after each job need not look through the libraries and the plan again.
    gc.freeze()
    folders = [job.folder for job in plan.jobs]
    try:
        with _summed_up(plan) if plan.is_sweep else nullcontext():
            _run_jobs(plan)
    finally:
        publish([plan.folder, *folders] if plan.is_sweep else folders, plan.folder)
    return all(RunStatus.latest(folder).status == "FINISHED" for folder in folders)


def _read_shares(plan: Plan) -> None:
    """Read this process's share of every model's texts, under `accelerate launch`.

    Errors are left to the first process, which meets them too: an exit here would stop it.
    """
    for job in by_model(plan.jobs):
        with suppress(AffexpError):
            study = prepare(job.settings)
            for one in (study, *peers(study)):
                if one.extraction:
                    one.extraction.read_share()


def _run_jobs(plan: Plan) -> None:
    """Launch the jobs, and close each one that could not record its own end."""
    try:
        with reserving_space(plan.folder):
            for job, reason in launch(plan):
                close(job.folder, job.settings, "FAILED", reason)
    finally:
        for job in plan.jobs:
            if not RunStatus.latest(job.folder).is_settled:
                close(job.folder, job.settings, "KILLED", INTERRUPTED)


@contextmanager
def _summed_up(plan: Plan) -> Iterator[None]:
    """Track the sweep during the block, and write its summary however the block ends."""
    callbacks, config = plan.context.callbacks, plan.config
    callbacks.on_multirun_start(config=config, config_name=config.hydra.job.config_name)
    with tracked(plan.folder) as run_status:
        try:
            yield
        finally:
            jobs = _summarise(plan)
        failed = sum(job.error is not None for job in jobs)
        error = f"{failed} of {len(jobs)} jobs failed." if failed else None
        run_status.closed("FAILED" if failed else "FINISHED", error).note(plan.folder)
    callbacks.on_multirun_end(config=config, config_name=config.hydra.job.config_name)


def _summarise(plan: Plan) -> list[Job]:
    """Write and print the summary. An earlier one stays if no job has replaced its results."""
    statuses = [RunStatus.latest(job.folder) for job in plan.jobs]
    jobs = [
        Job(own.name, status_folder(job.folder), redact(job.swept), own.error)
        for job, own in zip(plan.jobs, statuses, strict=True)
    ]
    has_results = any(job.error is None for job in jobs)
    folder = plan.folder if has_results else status_folder(plan.folder)
    comparison = write_sweep(jobs, folder, redact(plan.command))
    if has_results:
        adopt_pending(folder)
    print_sweep(comparison)
    say(f"The comparison is in {folder / 'report.html'}.")
    return jobs
