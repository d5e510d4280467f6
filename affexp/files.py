"""Paths as users type them, files that appear whole or not at all, and space for a last record."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

UNFINISHED = ".unfinished"
_RESERVE_BYTES = 1 << 20


def user_path(name: str | os.PathLike[str]) -> Path:
    """The path with `~` expanded as a shell does it: `~name` stays if there is no such user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path would raise)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block succeeds.

    As with a plain write, a link is followed and an existing file keeps its permissions.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(uuid.uuid4().hex + UNFINISHED)
    try:
        yield unfinished
        with suppress(FileNotFoundError):
            shutil.copymode(path, unfinished)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file at `path` with `content`, creating its folder if need be."""
    with replacing(path) as unfinished:
        unfinished.write_bytes(content)


@contextmanager
def reserving_space(folder: Path) -> Iterator[None]:
    """Hold back some of the disk during the block, so that a failure to write can be recorded."""
    with ExitStack() as stack:
        with suppress(OSError):
            reserve = stack.enter_context(tempfile.TemporaryFile(dir=folder, buffering=0))
            # A file system may compress zeros to nothing.
            reserve.write(os.urandom(_RESERVE_BYTES))
        yield
