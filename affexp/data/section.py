"""The config section whose keys messages name: `dataset`, or `transfer` for a second corpus."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SECTION = ContextVar("section", default="dataset")


@contextmanager
def reading_for(section: str) -> Iterator[None]:
    """Within this block, `key` and `choice` name the keys of this section."""
    token = _SECTION.set(section)
    try:
        yield
    finally:
        _SECTION.reset(token)


def key(name: str) -> str:
    """A key as the user types it: `key("path")` is "dataset.path" or "transfer.path"."""
    return f"{_SECTION.get()}.{name}"


def choice(source: str) -> str:
    """The override that chooses a source: "dataset=file" or "transfer.name=file"."""
    return f"dataset={source}" if _SECTION.get() == "dataset" else f"{key('name')}={source}"
