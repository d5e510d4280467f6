"""List what the cache holds, and remove entries."""

import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from affexp.cache.store import DESCRIPTION, Cache
from affexp.files import UNFINISHED

_KEY_PATTERN = "[0-9a-f]" * 32


@dataclass(frozen=True)
class Stored:
    """An entry on disk. `used` is when it was last written or, for readings, last opened."""

    folder: Path
    description: str
    size: int
    used: datetime

    @property
    def kind(self) -> str:
        return self.folder.parent.name

    def remove(self) -> bool:
        """Remove the entry, unless a process is writing to it."""
        try:
            for lock in self.folder.glob("*.lock"):
                with FileLock(lock, timeout=0):
                    pass
        except Timeout:
            return False
        shutil.rmtree(self.folder)
        return True


def stored_entries(cache: Cache) -> list[Stored]:
    """The cache's entries. Only folders named as keys count, so other files are never touched."""
    entries = []
    for folder in sorted(cache.root.glob(f"*/{_KEY_PATTERN}/")):
        files = [path for path in folder.iterdir() if path.suffix != ".lock"]
        suffixes = {path.suffix for path in files if path.name != DESCRIPTION}
        if files and suffixes <= {".safetensors", UNFINISHED}:
            named = folder / DESCRIPTION
            entries.append(
                Stored(
                    folder,
                    named.read_text(encoding="utf-8") if named.exists() else "",
                    sum(path.stat().st_size for path in files),
                    datetime.fromtimestamp(max(path.stat().st_mtime for path in files)),
                )
            )
    return entries
