"""The one way in which a small command writes a single file."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from affexp.errors import AffexpError
from affexp.files import user_path, write_atomically
from affexp.report.outputs import writing

_HEAD_BYTES = 4096


def write_output(
    path: Path, make: Callable[[], bytes], *, mark: bytes, inputs: Iterable[Path] = ()
) -> None:
    """Write what `make` returns to `path`, which may hold only this command's earlier output.

    The place is checked before `make` is called, so leave the slow work to that. For a folder of
    outputs, see `affexp.report.outputs.publish`.

    Args:
        path: The file. Its folder is created.
        make: Returns the content.
        mark: A regular expression that the first 4,096 bytes of every output of this command hold,
            such as a header. A file without it is the user's.
        inputs: Files that the command reads, which it never replaces.

    Example:
        write_output(Path("trace.html"), page, mark=b'content="affexp.trace"', inputs=[texts])
    """
    inputs = list(inputs)
    _check(path, mark, inputs)
    content = make()
    # The work may have taken hours.
    _check(path, mark, inputs)
    with writing(path):
        write_atomically(path, content)


def output_path(output: str, suffix: str) -> Path:
    """The file that `output=` names, which must have this suffix."""
    path = user_path(output)
    if path.suffix.lower() != suffix or path.is_dir():
        raise AffexpError(f"output={path} must be a file whose name ends in {suffix}.")
    return path


def _check(path: Path, mark: bytes, inputs: list[Path]) -> None:
    exists = path.exists()
    if exists and any(source.exists() and path.samefile(source) for source in inputs):
        raise AffexpError(f"{path} is the input. Give output=… another name.")
    # The file is written beside its target and then renamed, so its folder must be writable too.
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    usable = folder.is_dir() and os.access(folder, os.W_OK)
    if not usable or (exists and not (path.is_file() and os.access(path, os.R_OK | os.W_OK))):
        raise AffexpError(f"{path} cannot be written. Choose another place for output=….")
    if exists:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head and not re.search(mark, head):
            raise AffexpError(
                f"{path} is not an earlier output of this command, and would be lost. Move it, or "
                "give output=… another name."
            )
