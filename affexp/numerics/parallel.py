"""Independent pieces of work, such as layers, side by side on threads.

Many small matrix products gain little from a second core, and their threads wait for each other
whenever another program takes one. A layer for each core has neither fault.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_info, threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

# Beyond this many, the threads would mostly wait for Python's lock.
MOST_WORKERS = 8
# The pieces in progress may take this many bytes together. One piece alone may take any.
MEMORY = 4_000_000_000

_worker = threading.local()


def side_by_side(
    function: Callable[[Item], Result], items: Sequence[Item], bytes_each: int = 0
) -> Iterator[Result]:
    """`map(function, items)` on as many threads as the numerical libraries are allowed.

    `bytes_each` is the memory that one call needs. An error or an interrupt ends the rest.
    """
    workers = min(len(items), MOST_WORKERS, MEMORY // max(bytes_each, 1))
    threads = _allowed_threads() if workers > 1 and not hasattr(_worker, "stop") else 1
    if (workers := min(workers, threads)) < 2:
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


def stop_if_abandoned() -> None:
    """End a long piece of `side_by_side` for whose result nobody waits any more."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise CancelledError


def _allowed_threads() -> int:
    """The user's limits and a parallel launcher's all end up in the libraries' thread counts."""
    return min((pool["num_threads"] for pool in threadpool_info()), default=1)
