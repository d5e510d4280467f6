"""Look after submitit's jobs, which print to files and outlive the launcher's call."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from affexp.cli.sweep.job import ending
from affexp.cli.sweep.plan import Plan, PlannedJob
from affexp.console import say
from affexp.tracking.status import RunStatus

_POLL_SECONDS = 2.0


@contextmanager
def watching(plan: Plan, jobs: Sequence[PlannedJob]) -> Iterator[None]:
    """Report each job as it ends.

    The launcher gives up at the first job that dies, so the others are then waited for. After
    Ctrl-C or SIGTERM they are cancelled.
    """
    pattern = plan.config.hydra.launcher.submitit_folder
    logs = Path(pattern.partition("%")[0])
    earlier = _submitted(logs)
    say(f"Submitting {len(jobs)} jobs. Their output goes to {logs}")
    stop = threading.Event()
    reporter = threading.Thread(target=_report, args=(jobs, stop), daemon=True)
    reporter.start()
    queue = _SlurmQueue(pattern) if plan.launcher == "SlurmLauncher" else _LocalQueue()
    try:
        try:
            yield
        except Exception:
            queue.wait(_submitted(logs) - earlier)
            raise
    except (KeyboardInterrupt, SystemExit):
        queue.cancel(_submitted(logs) - earlier)
        raise
    finally:
        stop.set()
        reporter.join()


def _submitted(logs: Path) -> set[str]:
    return {path.name.removesuffix("_submitted.pkl") for path in logs.rglob("*_submitted.pkl")}


def _report(jobs: Sequence[PlannedJob], stop: threading.Event) -> None:
    folders, stopped = [job.folder for job in jobs], False
    while not stopped:
        stopped = stop.wait(_POLL_SECONDS)
        for folder in list(folders):
            if (run_status := RunStatus.latest(folder)).is_settled:
                say(ending(run_status, folder))
                folders.remove(folder)


class _SlurmQueue:
    def __init__(self, pattern: str) -> None:
        from submitit import SlurmJob

        self._job: Callable[[str], Any] = partial(SlurmJob, pattern)

    def wait(self, ids: set[str]) -> None:
        for job_id in ids:
            self._job(job_id).wait()

    def cancel(self, ids: set[str]) -> None:
        for job_id in ids:
            self._job(job_id).cancel(check=False)


class _LocalQueue:
    """A local job's id is that of the child process that controls it."""

    def wait(self, ids: set[str]) -> None:
        psutil.wait_procs(self._controllers(ids))

    def cancel(self, ids: set[str]) -> None:
        for controller in self._controllers(ids):
            with suppress(psutil.NoSuchProcess):
                for process in (controller, *controller.children(recursive=True)):
                    process.kill()

    def _controllers(self, ids: set[str]) -> list[psutil.Process]:
        return [child for child in psutil.Process().children() if str(child.pid) in ids]
