"""Read several batches at once on a CPU, each in a thread with its own cores.

Threads that share one product wait for each other after every step, and far longer on a busy
machine. Each worker has its own copy of the modules, with their hooks and whatever they keep from
pass to pass, but all share the weights.
"""

import copy
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event, local
from typing import TypeVar

import torch

from affexp.lm.checkpoint import adopted
from affexp.lm.forward import Task
from affexp.lm.loading import LanguageModel

# Each holds a batch in memory, and all take turns at Python's lock.
_MAX_WORKERS = 4

Job = TypeVar("Job")
Result = TypeVar("Result")


def across_cores(
    task: Task, read: Callable[[Task, Job], Result], jobs: Sequence[Job]
) -> Generator[Result, None, None]:
    """`read(task, job)` for each job, in order. Close the iterator to stop the workers."""
    cores = torch.get_num_threads()
    most = min(_MAX_WORKERS, len(jobs)) if _can_copy(task.model) else 1
    workers = max((count for count in range(1, most + 1) if cores % count == 0), default=1)
    if workers == 1:
        yield from (read(task, job) for job in jobs)
        return
    stopped, worker = Event(), local()
    copies = [_copy(task, stopped) for _ in range(workers)]

    def start() -> None:
        torch.set_num_threads(cores // workers)
        worker.task = copies.pop()

    @torch.inference_mode()
    def work(job: Job) -> Result:
        return read(worker.task, job)

    pool = ThreadPoolExecutor(workers, initializer=start)
    try:
        yield from pool.map(work, jobs)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
        # Any thread that starts later would take its count from the workers'.
        torch.set_num_threads(cores)


def _can_copy(model: LanguageModel) -> bool:
    """Whether it is on the CPU, and all its code is transformers' own.

    A user's hooks or a quantiser may keep state, or refer to the modules that they were made for.
    """
    settings = model.settings
    foreign = settings.name in adopted or settings.trust_remote_code
    return model.on_cpu and not foreign and not hasattr(model.network.config, "quantization_config")


def _copy(task: Task, stopped: Event) -> Task:
    """The task with modules of its own. A pass ends at the next layer once `stopped` is set."""
    network = task.model.network
    shared = (*network.parameters(), *network.buffers(), task.model.tokenizer)
    task = copy.deepcopy(task, {id(part): part for part in shared})

    def check(*_: object) -> None:
        if stopped.is_set():
            raise CancelledError

    for site in task.sites:
        site.register_forward_pre_hook(check)
    return task
