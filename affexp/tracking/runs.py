"""Track work in such a way that a failure of the store never costs a result."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from affexp.console import say
from affexp.report.outputs import holds_results
from affexp.tracking.connection import brief
from affexp.tracking.liveness import alive
from affexp.tracking.status import RunStatus, status_folder
from affexp.tracking.store import Store
from affexp.tracking.views import view_key


@contextmanager
def tracked(folder: Path) -> Iterator[RunStatus]:
    """Keep the folder's run RUNNING during the block, then log what the block has left there.

    The block notes the status as closed. If a signal ends it before that, the run is KILLED.
    A failure of the store passes in silence here, so that `publish` can report it once.
    """
    run_status = RunStatus.latest(folder).begun().note(folder)
    with ExitStack() as stack:
        try:
            with suppress(Exception):
                store = Store()
                run_id = store.start(run_status, folder)
                stack.enter_context(alive(run_id, partial(store.beat, run_id)))
            yield run_status
        except Exception as error:
            run_status.closed("FAILED", brief(error)).note(folder)
            raise
        finally:
            if RunStatus.latest(folder).ended is None:
                run_status.closed("KILLED", "It was interrupted.").note(folder)
            with suppress(Exception):
                _log([folder])


def publish(folders: Iterable[Path], root: Path) -> None:
    """Log what the store lacks of these folders under `root`, and say how to look at them there.

    If the store fails, say how to log them later.
    """
    try:
        store = _log(folders)
        if holds_results(root):
            say(store.invitation(view_key(RunStatus.latest(root))))
    except Exception as error:
        say(
            f"MLflow's record is incomplete: {brief(error)}\n"
            f"Complete it later with: python -m affexp.log {shlex.quote(f'runs={root}')}"
        )


def _log(folders: Iterable[Path]) -> Store:
    runs = [(status_folder(folder), RunStatus.latest(folder)) for folder in folders]
    store = Store()
    store.publish([(folder, run_status) for folder, run_status in runs if run_status.ended])
    return store
