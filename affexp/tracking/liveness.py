"""Tell a run whose process was killed from one that is still at work.

A live run holds a file lock, which settles the question at once on its own machine, and renews a
heartbeat, which settles it elsewhere after a wait.
"""

import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from affexp.tracking.status import now

BEAT_SECONDS = 60.0
# Long enough for clocks that disagree, and for a server that was away for a while.
SILENCE_SECONDS = 900


@contextmanager
def alive(run_id: str, beat: Callable[[], None]) -> Iterator[None]:
    """Hold the run's lock during the block, and call `beat` at intervals."""
    stop = threading.Event()

    def keep_beating() -> None:
        while not stop.wait(BEAT_SECONDS):
            # The run's last log call reports a store that stays away.
            with suppress(Exception):
                beat()

    with FileLock(_lock_path(run_id)):
        threading.Thread(target=keep_beating, daemon=True).start()
        try:
            yield
        finally:
            stop.set()


def forget(run_id: str) -> None:
    """Remove a closed run's lock. Until it is closed, the free lock shows that it is over."""
    with suppress(OSError):
        _lock_path(run_id).unlink()


def is_abandoned(run_id: str, last_beat: int) -> bool:
    """Whether the run's process is gone: its lock is free, or its heartbeat is old."""
    path = _lock_path(run_id)
    if path.exists():
        try:
            with FileLock(path, blocking=False):
                return True
        except Timeout:
            return False
        except PermissionError:
            pass  # Another user's lock.
    return now() - last_beat > SILENCE_SECONDS * 1000


def _lock_path(run_id: str) -> Path:
    """The run's lock file, named by the host: other machines may not see that it is held."""
    return Path(tempfile.gettempdir()) / f"affexp-{socket.gethostname()}-{run_id}.lock"
