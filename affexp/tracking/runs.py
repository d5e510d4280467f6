"""Track work in such a way that a failure of the store never costs a result."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from affexp.console import say
from affexp.tracking.liveness import alive
from affexp.tracking.store import Store, brief
from affexp.tracking.ticket import Ticket


@contextmanager
def tracked(folder: Path) -> Iterator[Ticket]:
    """Keep the folder's run RUNNING during the block, then log what the block has left there.

    The block saves the ticket as closed. If a signal ends it before that, the run is KILLED.
    """
    ticket = Ticket.read(folder).begun().save(folder)
    with ExitStack() as stack:
        try:
            with _sparing(folder):
                store = Store()
                run_id = store.start(ticket)
                stack.enter_context(alive(run_id, partial(store.beat, run_id)))
            yield ticket
        except Exception as error:
            ticket.closed("FAILED", brief(error)).save(folder)
            raise
        finally:
            if Ticket.read(folder).ended is None:
                ticket.closed("KILLED", "It was interrupted.").save(folder)
            publish([folder], folder)


def publish(folders: Iterable[Path], root: Path) -> None:
    """Log those of the folders under `root` that the store lacks."""
    with _sparing(root):
        store = Store()
        for folder in folders:
            store.publish(folder)


@contextmanager
def _sparing(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        say(
            f"Tracking failed, which does not affect the results: {brief(error)}\n"
            f"Log them later with: python -m affexp.log {shlex.quote(f'runs={folder}')}"
        )
