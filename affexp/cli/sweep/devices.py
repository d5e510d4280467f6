"""Share one machine's GPUs and cores out between the processes of a sweep."""

import itertools
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

_WORKERS_WITHOUT_GPU = 2


def visible_gpus() -> tuple[str, ...]:
    """As CUDA_VISIBLE_DEVICES names them."""
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return tuple(listed.split(",")[:count] if listed else map(str, range(count)))


def default_workers() -> int:
    return len(visible_gpus()) or _WORKERS_WITHOUT_GPU


@dataclass(frozen=True)
class Machine:
    """`slots` is a folder of locks, one for each process at work."""

    gpus: tuple[str, ...]
    workers: int
    slots: Path

    def environment(self, slot: int) -> dict[str, str]:
        """A slot has GPUs of its own where there are enough; otherwise they are dealt in turn."""
        threads = max(1, (os.cpu_count() or 1) // self.workers)
        variables = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS") or str(threads)}
        if self.gpus:
            shares = min(self.workers, len(self.gpus))
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(self.gpus[slot % shares :: shares])
        return variables

    def take_slot(self) -> tuple[int, FileLock]:
        """The first free slot, and the lock that keeps it."""
        for slot in itertools.count():
            lock = FileLock(self.slots / f"{slot}.lock", blocking=False)
            try:
                lock.acquire()
            except Timeout:
                continue
            break
        return slot, lock


@cache
def settle_in(machine: Machine) -> FileLock:
    """Once in a process, and before it imports torch: CUDA reads its devices only once."""
    slot, lock = machine.take_slot()
    os.environ.update(machine.environment(slot))
    return lock
