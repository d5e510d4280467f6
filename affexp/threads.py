"""Keep the libraries' threads within the CPUs that are granted, and out of other programs' way."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_SHARED = "OMP_NUM_THREADS"
_VARIABLES = (_SHARED, "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS")


def usable_cores() -> int:
    """The least of the CPU affinity, the cgroup's quota and SLURM_CPUS_PER_TASK."""
    from joblib import cpu_count

    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(cpu_count(), int(granted)) if granted.isdecimal() and int(granted) else cpu_count()


@cache
def limit_threads() -> None:
    """Lower torch's and BLAS's threads to the usable cores, once in a process.

    A lower count stays, and so does a library whose environment variable the user has set.
    """
    # SciPy brings a BLAS of its own, and only a loaded one can be limited.
    import scipy.linalg  # noqa: F401
    import torch
    from threadpoolctl import ThreadpoolController

    cores = usable_cores()
    # torch follows MKL's variable, whichever BLAS it has.
    if torch.get_num_threads() > cores and not _chosen("MKL_NUM_THREADS"):
        torch.set_num_threads(cores)
    for blas in ThreadpoolController().select(user_api="blas").lib_controllers:
        if blas.num_threads > cores and not _chosen(f"{blas.internal_api.upper()}_NUM_THREADS"):
            blas.set_num_threads(cores)


def shorten_spinning() -> None:
    """Let idle threads sleep after microseconds, unless the user has chosen how they wait.

    By default they spin for milliseconds, and so starve their fellows on a busy machine. The
    libraries read these variables as they load, so this must come before NumPy and torch.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # The exponent of 2 in a number of clock cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "14")


@contextmanager
def sharing_cores(processes: int) -> Iterator[None]:
    """Give each of the `processes` that start during the block an equal share of the cores.

    A single process is left to limit itself, since it may start on another machine.
    """
    unset = [name for name in _VARIABLES if processes > 1 and not os.environ.get(name)]
    # joblib would fill the other variables itself, and they outrank the user's OMP_NUM_THREADS.
    share = os.environ.get(_SHARED) or str(max(1, usable_cores() // processes))
    os.environ.update(dict.fromkeys(unset, share))
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]


def _chosen(variable: str) -> bool:
    return bool(os.environ.get(variable) or os.environ.get(_SHARED))
