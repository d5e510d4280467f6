"""Share one machine's GPUs out between the processes of a sweep."""

import itertools
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from affexp.threads import usable_cores

_WORKERS_WITHOUT_GPU = 2


def visible_gpus() -> tuple[str, ...]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return tuple(listed.split(",")[:count] if listed else map(str, range(count)))


def default_workers() -> int:
    """How many jobs run at once unless the user says: one for each GPU."""
    return len(visible_gpus()) or min(_WORKERS_WITHOUT_GPU, usable_cores())


@dataclass(frozen=True)
class Machine:
    """The GPUs that `workers` processes share. `slots` is a folder with a lock for each."""

    gpus: tuple[str, ...]
    workers: int
    slots: Path

    def environment(self, slot: int) -> dict[str, str]:
        """The variables that give a slot its GPUs. Too few GPUs are shared in turn."""
        if not self.gpus:
            return {}
        shares = min(self.workers, len(self.gpus))
        return {"CUDA_VISIBLE_DEVICES": ",".join(self.gpus[slot % shares :: shares])}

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
