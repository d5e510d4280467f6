"""Carry out a plan: check it, launch it, and sum it up however it ends."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import yaml
from omegaconf import OmegaConf

from affexp.api.checks import prepare
from affexp.cli.sweep.job import ending, name_of, record_failure
from affexp.cli.sweep.launch import by_model, launch
from affexp.cli.sweep.plan import Plan, PlannedJob, without_hydra
from affexp.cli.sweep.preflight import check
from affexp.console import say
from affexp.errors import AffexpError, Undefined
from affexp.lm.hardware import process_share
from affexp.report.sweep import Job, write_sweep
from affexp.report.terminal import print_sweep
from affexp.settings.secrets import redact
from affexp.study.matching import peers
from affexp.tracking.entries import params_of
from affexp.tracking.runs import publish, tracked
from affexp.tracking.status import RunStatus, State


def carry_out(plan: Plan) -> bool:
    """Run the plan's jobs, and return whether every one has finished."""
    rank, processes = process_share()
    if processes > 1 and plan.launcher != "BasicLauncher":
        raise AffexpError("Use `accelerate launch` or hydra/launcher, not both.")
    if rank:
        _read_shares(plan)
        return True
    check(plan)
    _schedule(plan)
    # The collection after each job need not look through the libraries and the plan again.
    gc.freeze()
    with _summed_up(plan) if plan.is_sweep else nullcontext():
        try:
            for job, reason in launch(plan):
                _close(job, "FAILED", reason)
        finally:
            _close_the_rest(plan)
    return all(RunStatus.read(job.folder).status == "FINISHED" for job in plan.jobs)


def _read_shares(plan: Plan) -> None:
    """Read this process's share of every model's texts, under `accelerate launch`.

    Errors are left to the first process, which meets them too: an exit here would stop it.
    """
    for job in by_model(plan.jobs):
        with suppress(AffexpError, Undefined):
            study = prepare(job.settings)
            for one in (study, *peers(study)):
                if one.extraction:
                    one.extraction.read_share()


def _schedule(plan: Plan) -> None:
    """Give each job its folder, with its config and the status SCHEDULED."""
    parent = _sweep_status(plan).save(plan.folder).id if plan.is_sweep else None
    for job in plan.jobs:
        params = params_of(job.settings.model_dump(mode="json"), job.presets)
        RunStatus(name_of(job), params, plan.command, parent=parent).save(job.folder)
        hydra = job.folder / ".hydra"
        hydra.mkdir(exist_ok=True)
        overrides = yaml.safe_dump(redact(job.overrides), allow_unicode=True)
        config = OmegaConf.to_yaml(without_hydra(job.config))
        (hydra / "config.yaml").write_text(redact(config), encoding="utf-8")
        (hydra / "overrides.yaml").write_text(overrides, encoding="utf-8")


def _sweep_status(plan: Plan) -> RunStatus:
    first = plan.jobs[0]
    axes = {
        key: ",".join(dict.fromkeys(job.swept[key] for job in plan.jobs)) for key in first.swept
    }
    subject = (
        plan.config.hydra.runtime.choices.get("experiment") or ", ".join(axes) or name_of(first)
    )
    params = params_of({"swept": axes, "jobs": len(plan.jobs)})
    return RunStatus(f"sweep: {subject}", params, plan.command, is_sweep=True)


def _close(job: PlannedJob, status: State, reason: str) -> None:
    run_status = RunStatus.read(job.folder).closed(status, reason)
    if run_status.started or status == "FAILED":
        say(ending(run_status, job.folder))
    record_failure(job.folder, job.settings, reason)
    run_status.save(job.folder)


def _close_the_rest(plan: Plan) -> None:
    """Close what an interruption left open, and log what a job could not."""
    for job in plan.jobs:
        if RunStatus.read(job.folder).status not in ("FINISHED", "FAILED"):
            _close(job, "KILLED", "It was interrupted. The same command resumes.")
    publish([job.folder for job in plan.jobs], plan.folder)


@contextmanager
def _summed_up(plan: Plan) -> Iterator[None]:
    """Track the sweep during the block, and write its summary however the block ends."""
    callbacks, config = plan.context.callbacks, plan.config
    callbacks.on_multirun_start(config=config, config_name=config.hydra.job.config_name)
    with tracked(plan.folder) as run_status:
        try:
            yield
        finally:
            statuses = [RunStatus.read(job.folder) for job in plan.jobs]
            jobs = [
                Job(own.name, job.folder, redact(job.swept), own.error)
                for job, own in zip(plan.jobs, statuses, strict=True)
            ]
            write_sweep(jobs, plan.folder)
            print_sweep(jobs)
            say(f"The comparison is in {plan.folder / 'report.html'}, and in `mlflow ui`.")
        failed = sum(job.error is not None for job in jobs)
        error = f"{failed} of {len(jobs)} jobs failed." if failed else None
        run_status.closed("FAILED" if failed else "FINISHED", error).save(plan.folder)
    callbacks.on_multirun_end(config=config, config_name=config.hydra.job.config_name)
