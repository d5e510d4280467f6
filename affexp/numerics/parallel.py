"""Independent pieces of work, such as layers, side by side on threads.

Many small matrix products gain little from a second core, and their threads wait for each other
whenever another program takes one. A layer for each core has neither fault.
"""

import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_info, threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

# Beyond this many, the threads would mostly wait for Python's lock.
MOST_WORKERS = 8
# The pieces in progress may take this many bytes together. One piece alone may take any.
MEMORY = 4_000_000_000
_IDLE_SHARE = 0.25

_worker = threading.local()


def side_by_side(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    bytes_each: int = 0,
    most: int = MOST_WORKERS,
    threads: int | None = None,
) -> Generator[Result, None, None]:
    """`map(function, items)` on at `most` so many workers, which share the `threads` equally.

    By default those are as many as the numerical libraries are allowed. `bytes_each` is the memory
    that one call needs. An error, an interrupt or closing the generator ends the rest.
    """
    most = 1 if is_worker() else min(most, len(items), MEMORY // max(bytes_each, 1))
    threads = (threads or _allowed_threads()) if most > 1 else 1
    # What does not divide among the workers stays idle.
    counts = (count for count in range(1, most + 1) if threads % count <= _IDLE_SHARE * threads)
    if (workers := max(counts, default=1)) == 1:
        yield from map(function, items)
        return
    stop, share, torch = threading.Event(), threads // workers, sys.modules.get("torch")
    before = torch and torch.get_num_threads()

    def start() -> None:
        _worker.stop = stop
        # OpenMP's limit belongs to the thread that sets it.
        if torch:
            torch.set_num_threads(share)

    pool = ThreadPoolExecutor(workers, initializer=start)
    with threadpool_limits(share, "blas"):
        try:
            yield from pool.map(function, items)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
            if torch:
                torch.set_num_threads(before)


def is_worker() -> bool:
    """Whether this thread is one of those of `side_by_side`."""
    return hasattr(_worker, "stop")


def stop_if_abandoned() -> None:
    """End a long piece of `side_by_side` for whose result nobody waits any more."""
    if is_worker() and _worker.stop.is_set():
        raise CancelledError


def _allowed_threads() -> int:
    """The user's limits and a parallel launcher's all end up in the libraries' thread counts."""
    return min((pool["num_threads"] for pool in threadpool_info()), default=1)
