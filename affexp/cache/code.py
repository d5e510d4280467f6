"""Keys for the code that computes a result, so that no edit or upgrade meets an old number."""

import re
import uuid
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

from affexp.cache.keys import content_key

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^\s*(?:from|import) (affexp[\w.]*)", re.MULTILINE)
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "torch")


class Code:
    """A module's source and all of affexp that it imports, however indirectly.

    Make it while the module is imported, so that it describes the code that runs. `within` names
    the one package whose imports count, for a module that hashes all else it is given as data.
    """

    def __init__(self, file: str, within: str = "affexp") -> None:
        package = _ROOT.joinpath(*within.split("."))
        self._stamps: dict[Path, tuple[int, int]] = {}
        waiting = [Path(file)]
        while waiting:
            if (path := waiting.pop()) not in self._stamps:
                self._stamps[path] = _stamp(path)
                imported = _read(path, self._stamps[path])[1]
                waiting += [one for one in imported if one.is_relative_to(package)]
        self._digests = sorted(_read(*item)[0] for item in self._stamps.items())

    @property
    def key(self) -> str:
        """After an edit, nobody can tell which version runs, so the key then matches nothing."""
        edited = any(_stamp(path) != stamp for path, stamp in self._stamps.items())
        return content_key(self._digests, _versions(), edited and uuid.uuid4().hex)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@cache
def _read(path: Path, stamp: tuple[int, int]) -> tuple[str, list[Path]]:
    """A file's digest, and the files that it imports."""
    source = path.read_bytes()
    return content_key(source), [file for name in _IMPORT.findall(source) for file in _files(name)]


def _files(module: bytes) -> Iterator[Path]:
    """A package stands for all its modules, since any of them may be imported from it."""
    path = _ROOT.joinpath(*module.decode().split("."))
    found = path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")]
    return (file for file in found if file.name != "__main__.py")


@cache
def _versions() -> list[str]:
    return [version(name) for name in _LIBRARIES]
