"""Share one machine's GPUs and cores out between the processes of a sweep."""

import itertools
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

_WORKERS_WITHOUT_GPU = 2


def visible_gpus() -> tuple[str, ...]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return tuple(listed.split(",")[:count] if listed else map(str, range(count)))


def default_workers() -> int:
    """How many jobs run at once unless the user says: one for each GPU."""
    return len(visible_gpus()) or _WORKERS_WITHOUT_GPU


@dataclass(frozen=True)
class Machine:
    """The GPUs that `workers` processes share. `slots` is a folder with a lock for each."""

    gpus: tuple[str, ...]
    workers: int
    slots: Path

    def environment(self, slot: int) -> dict[str, str]:
        """The variables that give a slot its cores and GPUs. Too few GPUs are shared in turn."""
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
def claim_devices(machine: Machine) -> FileLock:
    """Take this process's share of the machine. Call it before CUDA reads its devices."""
    slot, lock = machine.take_slot()
    os.environ.update(machine.environment(slot))
    return lock
