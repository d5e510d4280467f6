"""Finding the user's files, and knowing when one has changed."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from affexp.cache import content_key
from affexp.errors import AffexpError

BUNDLED = Path(__file__).parent / "bundled"
_TAIL_BYTES = 2**18

Paths = str | os.PathLike[str] | Sequence[str]


@dataclass(frozen=True)
class File:
    """One version of a file. What is read from it can be kept under it, since a change shows."""

    path: Path
    size: int
    version: tuple[int | str, ...]

    @classmethod
    def at(cls, path: Path) -> "File":
        """The file at this path, as it is now."""
        try:
            with path.open("rb") as stream:
                status = os.fstat(stream.fileno())
                # A small file can be written twice within one tick of the file system's clock.
                stream.seek(max(status.st_size - _TAIL_BYTES, 0))
                tail = content_key(stream.read())
        except OSError as error:
            raise AffexpError(f"Cannot read {path}: {error.strerror}.") from None
        version = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns, tail)
        return cls(path.absolute(), status.st_size, version)


def find_files(key: str, paths: Paths | None) -> tuple[File, ...]:
    """The files that a path, a pattern or a list of them names, each once."""
    if not paths:
        raise AffexpError(f"{key} is not set. Give it the path of your file.")
    found: dict[Path, File] = {}
    for entry in [paths] if isinstance(paths, str | os.PathLike) else paths:
        pattern = os.path.expanduser(entry)  # noqa: PTH111 (Path raises on an unknown user)
        # A file's own name may hold brackets, which a pattern would read as a choice.
        names = glob.glob(glob.escape(pattern)) or glob.glob(pattern, recursive=True)  # noqa: PTH207
        matches = [Path(name) for name in sorted(names) if Path(name).is_file()]
        if not matches:
            refuse_url(key, pattern)
            raise AffexpError(
                f"{key}: {pattern} is a folder. Name a file in it, or a pattern such as "
                f"{Path(pattern, '*.csv')}."
                if names
                else f"{key}: there is no file {Path(pattern).absolute()}."
            )
        found |= {path.resolve(): File.at(path) for path in matches}
    return tuple(found.values())


def refuse_url(key: str, path: str) -> None:
    """Refuse a URL without repeating it, since any part of it may be a password or a token."""
    # A Path has made one slash of the two.
    if re.search(r"\w\w:/|:[^/]*@", path):
        raise AffexpError(f"{key} is a URL. Download the file, and give its path.")


def find_file(key: str, paths: Paths | None) -> File:
    """The one file that the setting `key` names."""
    files = find_files(key, paths)
    if len(files) > 1:
        raise AffexpError(f"{key} names {len(files)} files, but takes one here.")
    return files[0]
