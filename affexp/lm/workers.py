"""Read several batches at once on a CPU, each in a thread with its own cores.

Each worker has its own copy of the modules, with their hooks and whatever they keep from pass to
pass, but all share the weights.
"""

import copy
from collections.abc import Callable, Generator, Sequence
from threading import local
from typing import TypeVar

import torch

from affexp.lm.checkpoint import adopted
from affexp.lm.forward import Task
from affexp.lm.loading import LanguageModel
from affexp.numerics.parallel import is_worker, side_by_side, stop_if_abandoned

# Each holds a batch in memory, and all take turns at Python's lock.
_MAX_WORKERS = 4

Job = TypeVar("Job")
Result = TypeVar("Result")


def across_cores(
    task: Task, read: Callable[[Task, Job], Result], jobs: Sequence[Job]
) -> Generator[Result, None, None]:
    """`read(task, job)` for each job, in order. Close the iterator to stop the workers."""
    worker = local()

    @torch.inference_mode()
    def work(job: Job) -> Result:
        if not hasattr(worker, "task"):
            worker.task = _copy(task) if is_worker() else task
        return read(worker.task, job)

    most = _MAX_WORKERS if _can_copy(task.model) else 1
    return side_by_side(work, jobs, most=most, threads=torch.get_num_threads())


def _can_copy(model: LanguageModel) -> bool:
    """Whether it is on the CPU, and all its code is transformers' own.

    A user's hooks or a quantiser may keep state, or refer to the modules that they were made for.
    """
    settings = model.settings
    foreign = settings.name in adopted or settings.trust_remote_code
    return model.on_cpu and not foreign and not hasattr(model.network.config, "quantization_config")


def _copy(task: Task) -> Task:
    """The task with modules of its own. An abandoned pass ends at the next layer."""
    network = task.model.network
    shared = (*network.parameters(), *network.buffers(), task.model.tokenizer)
    task = copy.deepcopy(task, {id(part): part for part in shared})
    for site in task.sites:
        site.register_forward_pre_hook(lambda *_: stop_if_abandoned())
    return task
