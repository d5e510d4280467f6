"""Hand the jobs to Hydra's launcher, and carry on when one of its processes dies."""

import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus, run_job
from hydra.plugins.launcher import Launcher

from affexp.cli.sweep.devices import Machine, visible_gpus
from affexp.cli.sweep.hydra_private import error_of
from affexp.cli.sweep.plan import Plan, PlannedJob
from affexp.cli.sweep.submitted import watching
from affexp.cli.sweep.values import literal, quoted
from affexp.cli.sweep.worker import Worker
from affexp.console import say
from affexp.errors import AffexpError
from affexp.report.sweep.jobs import place_in_sweep
from affexp.settings.secrets import redact
from affexp.threads import sharing_cores
from affexp.tracking.status import RunStatus

_DIED = "Its process died, perhaps for lack of memory."


def launch(plan: Plan) -> Iterator[tuple[PlannedJob, str]]:
    """Run every job. Yields those that could not record their own end, with the reason."""
    if plan.launcher == "BasicLauncher":
        yield from _run_in_turn(plan)
        return
    workers = _local_workers(plan)
    with tempfile.TemporaryDirectory() as slots, sharing_cores(workers):
        machine = Machine(visible_gpus(), workers, Path(slots)) if workers > 1 else None
        launcher = Plugins.instance().instantiate_launcher(
            plan.context, Worker(_places(plan), machine), plan.config
        )
        jobs = readers_first(plan.jobs)
        size = plan.config.hydra.sweeper.max_batch_size or len(jobs)
        for start in range(0, len(jobs), size):
            yield from _launch_batch(plan, launcher, jobs[start : start + size])


def by_model(jobs: Sequence[PlannedJob]) -> list[PlannedJob]:
    """The jobs grouped by model, since only the last model stays loaded.

    Those with the deepest layers lead, as a reading that needs no answer stops at its last layer.
    """
    models = [
        (job.settings.model, job.settings.model.weights == "random" and job.settings.protocol.seed)
        for job in jobs
    ]
    order = sorted(range(len(jobs)), key=lambda n: (models.index(models[n]), -_last_layer(jobs[n])))
    return [jobs[index] for index in order]


def _last_layer(job: PlannedJob) -> int:
    """The deepest analysed layer. One counted from the end is taken as deeper than any other."""
    layers = job.settings.analysis.layers
    chosen = layers if isinstance(layers, tuple) else (layers if isinstance(layers, int) else -1,)
    return max(layer % sys.maxsize for layer in chosen)


def readers_first(jobs: Sequence[PlannedJob]) -> list[PlannedJob]:
    """One job for each distinct reading, then the jobs that would only wait for those."""
    readers: dict[str, PlannedJob] = {}
    for job in by_model(jobs):
        reading = job.settings.model_dump_json(include={"model", "dataset", "prompt", "protocol"})
        readers.setdefault(reading, job)
    first = list(readers.values())
    return first + [job for job in by_model(jobs) if job not in first]


def _run_in_turn(plan: Plan) -> Iterator[tuple[PlannedJob, str]]:
    """Run the jobs in this process. Hydra's basic launcher would slowly compose each again."""
    worker, callbacks = Worker(_places(plan), None), plan.context.callbacks
    for job in by_model(plan.jobs):
        job.config.hydra.sweep.dir = literal(job.folder)
        about = {"config": job.config, "config_name": job.config.hydra.job.config_name}
        if not plan.is_sweep:
            callbacks.on_run_start(**about)
        result = run_job(worker, job.config, "hydra.sweep.dir", None, plan.context)
        if RunStatus.latest(job.folder).ended is None:
            yield job, _failure(result)
        if not plan.is_sweep:
            callbacks.on_run_end(**about, job_return=result)


def _places(plan: Plan) -> dict[Path, dict[str, str]]:
    """By its folder, each job's place in the sweep. A single run has none."""
    jobs = plan.jobs if plan.is_sweep else ()
    return {job.folder: place_in_sweep(job.swept, job.folder, plan.folder) for job in jobs}


def _local_workers(plan: Plan) -> int:
    """How many jobs run at once on this machine."""
    setup, count = plan.config.hydra, len(plan.jobs)
    limit = count if setup.sweeper.max_batch_size is None else setup.sweeper.max_batch_size
    if limit < 1:
        raise AffexpError("hydra.sweeper.max_batch_size should be at least 1.")
    if plan.launcher == "JoblibLauncher":
        from joblib import effective_n_jobs

        return min(effective_n_jobs(setup.launcher.n_jobs), limit, count)
    return min(limit, count) if plan.launcher == "LocalLauncher" else 1


def _launch_batch(
    plan: Plan, launcher: Launcher, jobs: Sequence[PlannedJob]
) -> Iterator[tuple[PlannedJob, str]]:
    reasons = _submit(plan, launcher, jobs)
    statuses = [RunStatus.latest(job.folder) for job in jobs]
    cut_short = [job for job, one in zip(jobs, statuses, strict=True) if one.status == "RUNNING"]
    waiting = [job for job, one in zip(jobs, statuses, strict=True) if one.status == "SCHEDULED"]
    if plan.launcher == "JoblibLauncher" and len(jobs) > 1 and cut_short:
        # One dead process takes joblib's others with it. Alone, only the guilty job dies again.
        say("A process died. The jobs that were running are tried again, one at a time.")
        for batch in filter(None, [*([job] for job in cut_short), waiting]):
            yield from _launch_batch(plan, launcher, batch)
        return
    for job, run_status, reason in zip(jobs, statuses, reasons, strict=True):
        if not run_status.is_settled:
            yield job, f"{_DIED} {reason}" if run_status.status == "RUNNING" else reason


def _submit(plan: Plan, launcher: Launcher, jobs: Sequence[PlannedJob]) -> list[str]:
    """Launch the jobs, and return the launcher's error for each: empty where it has none."""
    submits = plan.launcher in ("LocalLauncher", "SlurmLauncher")
    try:
        with watching(plan, jobs) if submits else nullcontext(), warnings.catch_warnings():
            # joblib replaces a process that has grown, as one with a model has.
            warnings.filterwarnings("ignore", "A worker stopped")
            results = launcher.launch([_overrides(job) for job in jobs], plan.jobs.index(jobs[0]))
    except Exception as error:
        return [_describe(error)] * len(jobs)
    return [_failure(result) for result in results]


def _overrides(job: PlannedJob) -> list[str]:
    """The job's overrides, with its folder fixed whatever its place in the batch."""
    folder = quoted(literal(job.folder))
    return [*job.overrides, f"hydra.sweep.dir={folder}", "hydra.sweep.subdir=."]


def _failure(result: JobReturn) -> str:
    return _describe(error_of(result)) if result.status == JobStatus.FAILED else ""


def _describe(error: Exception) -> str:
    return redact(f"{type(error).__name__}: {error}").strip().partition("\n")[0]
