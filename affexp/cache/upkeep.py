"""List what the cache holds, and remove entries."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from filelock import FileLock, Timeout

from affexp.cache.store import DESCRIPTION, Cache, Entry, is_unfinished


@dataclass(frozen=True)
class Stored:
    """An entry on disk. `used` is when it was last written or, for readings, last opened."""

    entry: Entry
    size: int
    used: datetime

    @property
    def kind(self) -> str:
        return self.entry.folder.parent.name

    def remove(self) -> bool:
        """Remove the entry, unless a process is writing to it."""
        try:
            for lock in self.entry.folder.glob("*.lock"):
                with FileLock(lock, timeout=0):
                    pass
        except Timeout:
            return False
        shutil.rmtree(self.entry.folder)
        return True


def stored_entries(cache: Cache) -> list[Stored]:
    """The cache's entries. A folder that holds a foreign file is none, and so is never touched."""
    entries = []
    for entry in cache.entries():
        files = [path for path in entry.folder.iterdir() if path.suffix != ".lock"]
        if not all(
            path.suffix == ".safetensors" or path.name == DESCRIPTION or is_unfinished(path)
            for path in files
        ):
            continue
        found = []
        for path in files:
            # A running job renames its files.
            with suppress(FileNotFoundError):
                found.append(path.stat())
        if found:
            used = datetime.fromtimestamp(max(status.st_mtime for status in found))
            entries.append(Stored(entry, sum(status.st_size for status in found), used))
    return entries
