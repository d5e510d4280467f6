"""Readings as the cache stores them: in shards, with a row for each text and an array per layer.

One entry holds all that a model has read under one prompt, whatever corpus the texts came from. A
shard lists its texts' hashes and never changes. Its name starts with the format's version and the
time of writing, so names sort from the oldest to the newest.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError

from affexp.cache import Arrays, Entry
from affexp.cache.mapped import mapped_part
from affexp.cache.packing import pack_hashes, pack_json, unpack_hashes, unpack_json
from affexp.errors import AffexpError

if TYPE_CHECKING:
    from affexp.lm.reader import BatchOutput

KIND = "readings"
FORMAT = 2
PREFIX = f"v{FORMAT}-"
# Format 1 gave each corpus an entry of its own, with its texts in order and so many in a shard.
FORMER_PREFIX, FORMER_ITEMS = "shard-", 1024

_MERGED_FROM = 32
# The arrays, of either format, that say what a shard holds.
_HEADER = ("hashes", "layout", "depth", "prompt")

Places = np.ndarray | slice


@dataclass(frozen=True, order=True)
class Layout:
    """What a shard's texts share.

    It holds the first `layers` of the model's `depth`. `opening` and `closing` stand around the
    question in each prompt.
    """

    depth: int
    layers: int
    opening: str = ""
    closing: str = ""


@dataclass(frozen=True, eq=False)
class Shard:
    """The part `name` of an entry, whose rows are the readings of the texts with these hashes."""

    entry: Entry
    name: str
    hashes: Sequence[bytes]
    layout: Layout

    def is_intact(self) -> bool:
        return is_intact(self.entry, self.name)

    def array(self, name: str, rows: Places) -> np.ndarray:
        """These rows of an array. Raises FileNotFoundError if the shard is gone or damaged."""
        return mapped_part(self.entry, self.name).array(name)[rows]

    def vectors(self, name: str, rows: Places) -> np.ndarray:
        """The vectors of this name, rows x width in float32."""
        values = self.array(name, rows)
        if values.dtype == np.float32:
            return values
        return from_half(values, self.array(f"{name}.exponent", rows))

    def written(self, rows: Places) -> np.ndarray:
        """What the model wrote for each row, or None for each if the shard does not hold it."""
        part = mapped_part(self.entry, self.name)
        if part.digests and "written" not in part.digests:
            return np.full(len(self.hashes), None)[rows]
        return np.array(unpack_json(part.array("written")), object)[rows]


def is_intact(entry: Entry, name: str) -> bool:
    """Whether the part is there, and no damage is known. A damaged one is removed."""
    part = mapped_part(entry, name)
    with suppress(FileNotFoundError):
        for array in part.digests.keys() & _HEADER:
            part.array(array)
        if part.digests:
            return True
    entry.discard(name)
    return False


def write_shard(
    entry: Entry, hashes: Sequence[bytes], layout: Layout, output: "BatchOutput", dtype: str
) -> None:
    """Store what a model in `dtype` gave for the texts with these hashes."""
    arrays = {
        "scores": output.scores,
        "generated": output.generated,
        "written": pack_json(output.written),
        "text_tokens": output.text_tokens,
        "truncated": output.truncated,
    }
    vectors = {f"layer-{index}": layer for index, layer in enumerate(output.features)}
    for name, values in (vectors | {"embeddings": output.embeddings}).items():
        if dtype == "float32":
            arrays[name] = values
        else:
            arrays[name], arrays[f"{name}.exponent"] = to_half(values)
    entry.write(_new_name(), arrays | _header(hashes, layout))


def write_link(entry: Entry, hashes: Sequence[bytes], layout: Layout, former: Entry) -> None:
    """Record that an entry of format 1 holds these texts, in this order. Nothing is copied."""
    entry.write(f"{_new_name()}-{former.key}", _header(hashes, layout))


def linked(entry: Entry, name: str) -> Entry | None:
    """The entry of format 1 that this part links to, or None if it is a shard."""
    keys = name.split("-")[3:]
    return Entry(entry.folder.with_name(keys[0])) if keys else None


def shards_of(entry: Entry, name: str) -> list[Shard]:
    """The shard of this name, or those that it links to. Ask `is_intact` before using one."""
    former = linked(entry, name)
    # A check may read all of a shard, so it waits until one of its texts is wanted.
    with suppress(SafetensorError, OSError, ValueError, TypeError):
        if former is None or entry.has(name):
            header = entry.read(name, "hashes", "layout")
            hashes, layout = (
                unpack_hashes(header["hashes"]),
                Layout(**unpack_json(header["layout"])),
            )
            if former is None:
                return [Shard(entry, name, hashes, layout)]
            return former_shards(former, hashes, layout)
    # This names a damaged file, or one that may not be read.
    is_intact(entry, name)
    return []


def former_shards(former: Entry, hashes: Sequence[bytes], layout: Layout) -> list[Shard]:
    """The shards that are present of an entry of format 1, whose corpus has these hashes."""
    starts = {name: former_start(name) for name in former.names(FORMER_PREFIX)}
    return [
        Shard(former, name, hashes[start : start + FORMER_ITEMS], layout)
        for name, start in starts.items()
    ]


def former_start(name: str) -> int:
    """The place in its corpus of the first text in this shard of format 1."""
    return int(name.removeprefix(FORMER_PREFIX)) * FORMER_ITEMS


def own_shards(entry: Entry) -> Iterator[Shard]:
    """The shards that lie in the entry itself, from the oldest."""
    for name in entry.names(PREFIX):
        if linked(entry, name) is None:
            yield from shards_of(entry, name)


def merge_small_shards(entry: Entry, most: int) -> None:
    """Once there are many small shards, join them into ones of at most `most` texts.

    This is only for speed, so a full disk is no error.
    """
    with suppress(AffexpError), entry.lock():
        small = [shard for shard in own_shards(entry) if len(shard.hashes) <= most // 4]
        if len(small) < _MERGED_FROM:
            return
        # The merged shard gets a new checksum, so every array must pass the old one.
        small = sorted(
            (one for one in small if entry.has(one.name)), key=lambda shard: shard.layout
        )
        for _, alike in groupby(small, key=lambda shard: shard.layout):
            batches: list[list[Shard]] = [[]]
            for shard in alike:
                if sum(len(one.hashes) for one in (*batches[-1], shard)) > most:
                    batches.append([])
                batches[-1].append(shard)
            for batch in batches:
                if len(batch) > 1:
                    _merge(entry, batch)


def _merge(entry: Entry, shards: Sequence[Shard]) -> None:
    parts = [entry.read(shard.name) for shard in shards]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    arrays["written"] = pack_json([text for part in parts for text in unpack_json(part["written"])])
    arrays["layout"] = parts[0]["layout"]
    # It takes the age of the oldest, and is there before they go, so no text is ever absent.
    entry.write(_new_name(int(shards[0].name.split("-")[1], 16)), arrays)
    for shard in shards:
        entry.discard(shard.name)


def _new_name(nanoseconds: int | None = None) -> str:
    return f"{PREFIX}{nanoseconds or time.time_ns():016x}-{uuid.uuid4().hex[:12]}"


def _header(hashes: Sequence[bytes], layout: Layout) -> Arrays:
    return {"hashes": pack_hashes(hashes), "layout": pack_json(asdict(layout))}


def to_half(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values in float16, and a power of two for each row, so that none overflows."""
    exponent = np.frexp(np.abs(values).max(axis=1, keepdims=True))[1] - 15
    return np.ldexp(values, -exponent).astype(np.float16), exponent


def from_half(halves: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    """The float32 values that `to_half` stood for."""
    values = halves.astype(np.float32)
    values *= np.ldexp(np.float32(1), exponent)
    return values
