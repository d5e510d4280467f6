"""The cache on disk: ROOT/KIND/KEY/PART.safetensors."""

import errno
import os
import shutil
import tempfile
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from rich.filesize import decimal
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from affexp.cache.keys import content_key
from affexp.console import say
from affexp.errors import AffexpError
from affexp.files import UNFINISHED, replacing, user_path, write_atomically

FORMAT = "1"
DESCRIPTION = "description.txt"

_SUFFIX = ".safetensors"
_LEFTOVER_SECONDS = 3600
_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS)

Arrays = dict[str, np.ndarray]

# By its root, the temporary cache that takes what this process cannot write to a read-only one.
_spares: dict[Path, "Cache"] = {}


class FileVersion(NamedTuple):
    """What changes when a file is replaced or written to."""

    inode: int
    size: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> "FileVersion":
        return cls(status.st_ino, status.st_size, status.st_ctime_ns)


@dataclass(frozen=True)
class Entry:
    """The parts stored under one key. A part is either whole and unaltered, or absent.

    A read-only entry serves what it holds. Parts written to it last until the process ends.
    """

    folder: Path

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def root(self) -> Path:
        """The folder of the whole cache."""
        return self.folder.parents[1]

    def is_read_only(self) -> bool:
        """Whether permissions or the file system forbid a new file here. Only a trial can tell."""
        trial = self.folder / (uuid.uuid4().hex + UNFINISHED)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            trial.touch()
            trial.unlink()
        except OSError as error:
            return error.errno in _REFUSALS
        return False

    def path(self, part: str) -> Path:
        """The file that holds a part, or would."""
        *spare, own = (folder / (part + _SUFFIX) for folder in self._folders())
        return next(filter(Path.exists, spare), own)

    def has(self, part: str) -> bool:
        """Whether the part is stored and passes its checksum."""
        return self.digests(part) is not None

    def digests(self, part: str) -> dict[str, str] | None:
        """The hash of each of a part's arrays, or None if it is absent or fails its checksum."""
        path = self.path(part)
        try:
            return _digests(path, FileVersion.of(path.stat()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except PermissionError:
            raise self._closed(path) from None

    def names(self, prefix: str = "") -> list[str]:
        """The sorted names of the parts that start so, whether or not they are intact."""
        files: set[str] = set()
        for folder in self._folders():
            try:
                files.update(os.listdir(folder))  # noqa: PTH208 (a Path for each is slow)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except PermissionError:
                raise self._closed(folder) from None
        parts = (name for name in files if name.startswith(prefix) and name.endswith(_SUFFIX))
        return sorted(name.removesuffix(_SUFFIX) for name in parts)

    def parts(self) -> list[str]:
        """The names of the intact parts, sorted."""
        return [part for part in self.names() if self.has(part)]

    def read(self, part: str, *names: str) -> Arrays:
        """The named arrays of a part, or all if none is named. Check the part with `has` first."""
        with safe_open(self.path(part), "np") as file:
            return {name: file.get_tensor(name) for name in names or file.keys()}

    def write(self, part: str, arrays: Mapping[str, np.ndarray]) -> None:
        """Store the arrays as one part, with their checksum."""
        # safetensors writes an array's memory as it lies, whatever its strides.
        ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        keys = {name: content_key(array) for name, array in ordered.items()}
        with self._writing() as folder, replacing(path := folder / (part + _SUFFIX)) as new:
            # safetensors makes a file that its owner alone can read, whatever the umask says.
            new.touch()
            usual = new.stat().st_mode
            save_file(ordered, new, {"format": FORMAT, "checksum": _checksum(path, keys)})
            new.chmod(usual)

    def discard(self, part: str) -> None:
        """Remove the part and the lock of its name, if that is allowed."""
        for suffix in (_SUFFIX, ".lock"):
            with suppress(OSError):
                (self.folder / (part + suffix)).unlink()

    def discard_leftovers(self) -> None:
        """Remove the unfinished files of writers that were killed, if that is allowed."""
        for path in filter(is_unfinished, self.folder.iterdir()):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _LEFTOVER_SECONDS:
                    path.unlink()

    def is_locked(self, name: str) -> bool:
        """Whether a living process holds the lock of this name."""
        try:
            with FileLock(self.folder / f"{name}.lock", timeout=0):
                return False
        except Timeout:
            return True
        except OSError as error:
            raise self._unwritable(str(error)) from None

    @contextmanager
    def lock(self, name: str = "entry") -> Iterator[None]:
        """Exclude other processes. The system frees the lock of one that dies."""
        with self._writing() as folder:
            lock = FileLock(folder / f"{name}.lock")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def describe(self, description: str) -> None:
        """Name the entry in the cache's listing, and mark it as used now, if that is allowed."""
        with suppress(OSError):
            write_atomically(self.folder / DESCRIPTION, description.encode(errors="replace"))

    @property
    def description(self) -> str:
        """What `describe` last said, or nothing."""
        with suppress(OSError):
            return (self.folder / DESCRIPTION).read_text(encoding="utf-8", errors="replace")
        return ""

    def require_space(self, size: int) -> None:
        """Raise AffexpError unless the disk has `size` bytes free."""
        with self._writing() as folder:
            free = shutil.disk_usage(folder).free
        if size > free:
            raise self._unwritable(f"it needs {decimal(size)}, and {decimal(free)} is free")

    def _folders(self) -> list[Path]:
        """The folders that may hold parts: the spare one, if there is any, and the entry's own."""
        if self.root not in _spares:
            return [self.folder]
        return [_spares[self.root].root / self.folder.relative_to(self.root), self.folder]

    @contextmanager
    def _writing(self) -> Iterator[Path]:
        """Yield the folder to write to."""
        try:
            read_only = self.is_read_only()
            if read_only and self.root not in _spares:
                say(f"The cache in {self.root} is read-only, so new results are not kept in it.")
                _spares[self.root] = Cache.temporary()
            folder = self._folders()[0] if read_only else self.folder
            folder.mkdir(parents=True, exist_ok=True)
            yield folder
        except (OSError, SafetensorError) as error:
            raise self._unwritable(str(error)) from None

    def _closed(self, path: Path) -> AffexpError:
        return AffexpError(
            f"You may not read {path}. Ask the cache's owner to run "
            f"`chmod -R a+rX {self.root}`, or set AFFEXP_CACHE to another folder."
        )

    def _unwritable(self, cause: str) -> AffexpError:
        return AffexpError(
            f"Cannot write to the cache in {self.root}: {cause}. Free some disk space "
            "(see `python -m affexp.cache --help`) or set AFFEXP_CACHE to another folder. "
            "The same command then resumes where it stopped."
        )


def is_unfinished(path: Path) -> bool:
    """Whether this is a temporary file of a writer. safetensors makes one of its own."""
    return path.suffix == UNFINISHED or path.name.startswith(".tmp")


def _default_root() -> Path:
    return user_path(os.environ.get("AFFEXP_CACHE") or user_cache_path("affexp"))


@dataclass(frozen=True)
class Cache:
    """A folder of entries: AFFEXP_CACHE, or else the user's cache folder."""

    root: Path = field(default_factory=_default_root)

    @classmethod
    def temporary(cls) -> "Cache":
        """An empty cache, which is removed when nothing refers to it any more."""
        cache = cls(Path(tempfile.mkdtemp(prefix="affexp-")))
        weakref.finalize(cache, shutil.rmtree, cache.root, ignore_errors=True)
        return cache

    def entry(self, kind: str, key: str) -> Entry:
        return Entry(self.root / kind / key)

    def entries(self, kind: str = "*") -> list[Entry]:
        """The entries of a kind, or of all. Only folders that are named as keys count."""
        return [Entry(folder) for folder in sorted(self.root.glob(f"{kind}/{'[0-9a-f]' * 32}/"))]

    def get_or_compute(self, kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """What `compute` returns, computed once among all processes that ask for this key."""
        entry = self.entry(kind, key)
        if not entry.has("value"):
            with entry.lock():
                if not entry.has("value"):
                    entry.write("value", compute())
        return entry.read("value")


def _checksum(path: Path, array_keys: Mapping[str, str]) -> str:
    """A hash of the arrays and the file's place, so that a part copied over another is noticed."""
    return content_key(path.parent.name, path.name, array_keys)


@lru_cache(maxsize=65536)
def _digests(path: Path, version: FileVersion) -> dict[str, str] | None:
    """The arrays' hashes, if the checksum holds. A process checks each version of a file once."""
    # safetensors would report a file that may not be read as missing.
    with suppress(SafetensorError), path.open("rb"), safe_open(path, "np") as file:
        names = file.keys()
        found = {name: content_key(file.get_tensor(name)) for name in names}
        if file.metadata() == {"format": FORMAT, "checksum": _checksum(path, found)}:
            return found
    report_damage(path)
    return None


def report_damage(path: Path) -> None:
    say(f"The cached file {path} is damaged, so it will be computed again.")
