"""Read one array of a large part without the rest, and still notice damage.

A part's checksum covers all of its arrays. So a large part is checked whole once, which leaves a
record of each array's hash, and later processes check only the arrays that they use.
"""

import json
import math
import mmap
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from affexp.cache.keys import content_key
from affexp.cache.packing import pack_json, unpack_json
from affexp.cache.store import Cache, Entry, FileVersion, report_damage
from affexp.errors import AffexpError

_LARGE_BYTES = 2**23


@dataclass
class MappedPart:
    """One version of a part's file. `digests` has each array's hash, or none if it is damaged."""

    path: Path
    digests: dict[str, str]
    _checked: dict[str, tuple[list[int], np.dtype, int]] = field(default_factory=dict)

    def array(self, name: str) -> np.ndarray:
        """A read-only view of the file. Raises FileNotFoundError if that is gone or damaged."""
        if not (digests := self.digests):
            raise FileNotFoundError(self.path)
        with self.path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if name not in self._checked:
            self._check(name, content, digests[name])
        return _view(content, *self._checked[name])

    def _check(self, name: str, content: mmap.mmap, digest: str) -> None:
        with suppress(KeyError, TypeError, ValueError):
            place = _place(name, content)
            if content_key(_view(content, *place)) == digest:
                self._checked[name] = place
                return
        if self.digests:
            self.digests = {}
            report_damage(self.path)
        raise FileNotFoundError(self.path)


def mapped_part(entry: Entry, part: str) -> MappedPart:
    """The part as it is now. One that is absent counts as damaged."""
    path = entry.path(part)
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
    except OSError:
        # This names a file that may not be read.
        return MappedPart(path, entry.digests(part) or {})
    return _opened(entry, part, FileVersion.of(status))


@lru_cache(maxsize=65536)
def _opened(entry: Entry, part: str, version: FileVersion) -> MappedPart:
    if version.size < _LARGE_BYTES:
        return MappedPart(entry.path(part), entry.digests(part) or {})
    record = Cache(entry.root).entry("digests", content_key(entry.key, part, version))
    # The record only saves time, so it may be closed, or pruned at any moment.
    with suppress(AffexpError, FileNotFoundError):
        if record.has("arrays"):
            return MappedPart(entry.path(part), unpack_json(record.read("arrays")["json"]))
    if (digests := entry.digests(part)) and not record.is_read_only():
        with suppress(AffexpError):
            record.write("arrays", {"json": pack_json(digests)})
    return MappedPart(entry.path(part), digests or {})


def _place(name: str, content: mmap.mmap) -> tuple[list[int], np.dtype, int]:
    """An array's shape, type and offset. safetensors itself would copy all rows, with the GIL."""
    start = 8 + int.from_bytes(content[:8], "little")
    stated = json.loads(content[8:start])[name]
    code = stated["dtype"]
    dtype = np.dtype(bool if code == "BOOL" else f"<{code[0].lower()}{int(code[1:]) // 8}")
    return stated["shape"], dtype, start + stated["data_offsets"][0]


def _view(content: mmap.mmap, shape: list[int], dtype: np.dtype, offset: int) -> np.ndarray:
    return np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)
