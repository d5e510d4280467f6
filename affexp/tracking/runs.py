"""Track work in such a way that a failure of the store never costs a result."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from affexp.console import say
from affexp.tracking.liveness import alive
from affexp.tracking.status import RunStatus
from affexp.tracking.store import Store, brief


@contextmanager
def tracked(folder: Path) -> Iterator[RunStatus]:
    """Keep the folder's run RUNNING during the block, then log what the block has left there.

    The block saves the status as closed. If a signal ends it before that, the run is KILLED.
    """
    run_status = RunStatus.read(folder).begun().save(folder)
    with ExitStack() as stack:
        try:
            with _tolerating_failure(folder):
                store = Store()
                run_id = store.start(run_status)
                stack.enter_context(alive(run_id, partial(store.beat, run_id)))
            yield run_status
        except Exception as error:
            run_status.closed("FAILED", brief(error)).save(folder)
            raise
        finally:
            if RunStatus.read(folder).ended is None:
                run_status.closed("KILLED", "It was interrupted.").save(folder)
            publish([folder], folder)


def publish(folders: Iterable[Path], root: Path) -> None:
    """Log those of the folders under `root` that the store lacks."""
    with _tolerating_failure(root):
        store = Store()
        for folder in folders:
            store.publish(folder)


@contextmanager
def _tolerating_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        say(
            f"Tracking failed, which does not affect the results: {brief(error)}\n"
            f"Log them later with: python -m affexp.log {shlex.quote(f'runs={folder}')}"
        )
