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

from affexp.tracking.ticket import now

BEAT_SECONDS = 60.0
# Long enough for clocks that disagree, and for a server that was away for a while.
SILENCE_SECONDS = 900


@contextmanager
def alive(run_id: str, beat: Callable[[], None]) -> Iterator[None]:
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
    """Only once the store has closed the run: until then the free lock shows that it is over."""
    with suppress(OSError):
        _lock_path(run_id).unlink()


def is_abandoned(run_id: str, last_beat: int) -> bool:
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
    """Named by the host, since a lock on a shared disk may not be seen from other machines."""
    return Path(tempfile.gettempdir()) / f"affexp-{socket.gethostname()}-{run_id}.lock"
