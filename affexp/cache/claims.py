"""Let processes divide work on an entry, so that no two of them do the same piece."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

from affexp.cache.packing import pack_hashes, unpack_hashes
from affexp.cache.store import Entry

_PREFIX = "claim-"


@contextmanager
def claiming(
    entry: Entry, undone: Callable[[], Iterable[bytes]], most: int
) -> Iterator[list[bytes]]:
    """Yield the first `most` pieces that are neither done nor claimed, as this process's own.

    `undone` looks afresh for the hashes of the pieces that the entry lacks. Store their results
    inside the block. A claim is a list beside a lock, so it ends when its process dies.
    """
    name = _PREFIX + uuid.uuid4().hex
    with ExitStack() as stack:
        with entry.lock():
            # Claims come first: one that ends in between has stored its results by then.
            taken = _claimed(entry)
            own = list(islice((piece for piece in undone() if piece not in taken), most))
            if own:
                stack.callback(entry.discard, name)
                stack.enter_context(entry.lock(name))
                entry.write(name, {"hashes": pack_hashes(own)})
        yield own


def _claimed(entry: Entry) -> set[bytes]:
    """The pieces that living processes have claimed. The claims of dead ones are removed."""
    taken: set[bytes] = set()
    for name in entry.names(_PREFIX):
        if not entry.is_locked(name):
            entry.discard(name)
        elif entry.has(name):
            with suppress(FileNotFoundError):
                taken.update(unpack_hashes(entry.read(name)["hashes"]))
    return taken
