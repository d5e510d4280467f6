"""Find a corpus's texts among the cached shards, and gather their readings. No model is needed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from affexp.cache import Cache, Entry, content_key
from affexp.cache.keys import text_hashes
from affexp.errors import AffexpError
from affexp.study.shards import (
    KIND,
    PREFIX,
    Layout,
    Places,
    Shard,
    former_shards,
    former_start,
    shards_of,
)

# How many layers are needed, counted from the first, in a model of this depth.
Need = Callable[[int], int]
Load = Callable[[Shard, Places], np.ndarray]


def all_layers(depth: int) -> int:
    return depth


@dataclass(frozen=True, eq=False)
class Piece:
    """These `rows` of a shard are the readings of these `items` of a corpus."""

    shard: Shard
    rows: Places
    items: Places


class Lookup:
    """Where an entry holds the texts with these hashes, in as many layers as `need` says.

    `missing` gives the items of each text that it lacks, in the corpus's order. The oldest reading
    of a text is taken, so that later ones change no result. Before those come the shards of format
    1 in `former`, read for this very corpus, where each copy of a text has its own row. Without
    `verify`, no checksum is tested.
    """

    def __init__(
        self,
        entry: Entry,
        hashes: Sequence[bytes],
        need: Need,
        former: Sequence[Shard] = (),
        verify: bool = True,
    ) -> None:
        self._entry, self._need, self._verify = entry, need, verify
        self._seen: set[str] = set()
        self.pieces: list[Piece] = []
        self.missing: dict[bytes, list[int]] = {}
        absent = np.ones(len(hashes), bool)
        for shard in filter(self._is_usable, former):
            start = former_start(shard.name)
            self.pieces.append(Piece(shard, slice(None), slice(start, start + len(shard.hashes))))
            absent[self.pieces[-1].items] = False
        for item in np.flatnonzero(absent).tolist():
            self.missing.setdefault(hashes[item], []).append(item)
        self.refresh()

    def refresh(self) -> dict[bytes, list[int]]:
        """Look through the shards that have appeared since the last time, and return `missing`."""
        # Shards may be merged meanwhile, so the listing is repeated until it shows nothing new.
        while self.missing and (new := sorted(set(self._entry.names(PREFIX)) - self._seen)):
            self._seen.update(new)
            for name in new:
                for shard in shards_of(self._entry, name) if self.missing else ():
                    self._take(shard)
        return self.missing

    def key(self, readings_key: str) -> str:
        """The key of what is derived from these readings. Texts that are read anew change it."""
        return content_key(readings_key, sorted(piece.shard.name for piece in self.pieces))

    def _is_usable(self, shard: Shard) -> bool:
        deep_enough = shard.layout.layers >= self._need(shard.layout.depth)
        return deep_enough and (not self._verify or shard.is_intact())

    def _take(self, shard: Shard) -> None:
        if self.missing.keys().isdisjoint(shard.hashes) or not self._is_usable(shard):
            return
        found = [
            (row, item)
            for row, text in enumerate(shard.hashes)
            for item in self.missing.pop(text, ())
        ]
        self.pieces.append(Piece(shard, *map(_as_places, np.array(found).T)))


class CachedReadings:
    """The readings of `count` items, served from the cache to any number of threads.

    `look_up(need)` finds them anew, which is done when shards have been merged or removed.
    `read_deeper()` reads the layers that the shards lack, and returns whether it could.
    """

    def __init__(
        self,
        count: int,
        look_up: Callable[[Need], Lookup],
        read_deeper: Callable[[], bool],
        pieces: Sequence[Piece] = (),
    ) -> None:
        self._count, self._look_up, self._read_deeper = count, look_up, read_deeper
        # Each of these covers all items. They are replaced whole, and so need no lock.
        self._covers: tuple[Sequence[Piece], ...] = (pieces,) if pieces else ()

    @property
    def layout(self) -> Layout:
        return self._pieces(0)[0].shard.layout

    def layer(self, index: int) -> np.ndarray:
        """One layer's vectors, items x width in float32."""
        return self._gather(lambda shard, rows: shard.vectors(f"layer-{index}", rows), index + 1)

    def embeddings(self) -> np.ndarray:
        """The means of the token embeddings, items x width in float32."""
        return self._gather(lambda shard, rows: shard.vectors("embeddings", rows))

    def array(self, name: str) -> np.ndarray:
        """The array of this name for all items, in the corpus's order."""
        return self._gather(lambda shard, rows: shard.array(name, rows))

    def written(self) -> tuple[str | None, ...] | None:
        """What the model wrote for each item. The earliest shards do not hold it, and give None."""
        texts = tuple(self._gather(Shard.written))
        return texts if any(text is not None for text in texts) else None

    def _gather(self, load: Load, layers: int = 0) -> np.ndarray:
        while True:
            try:
                return self._joined(self._pieces(layers), load)
            except FileNotFoundError:
                self._covers = ()

    def _joined(self, pieces: Sequence[Piece], load: Load) -> np.ndarray:
        joined = np.empty(0)
        for piece in pieces:
            values = load(piece.shard, piece.rows)
            if piece is pieces[0]:
                joined = np.empty((self._count, *values.shape[1:]), values.dtype)
            joined[piece.items] = values
        return joined

    def _pieces(self, layers: int) -> Sequence[Piece]:
        """Pieces that cover all items in so many layers. The earliest such ones stay in use."""
        for pieces in self._covers:
            if all(piece.shard.layout.layers >= layers for piece in pieces):
                return pieces
        found = self._look_up(lambda _: layers)
        if found.missing and not self._look_up(lambda _: 0).missing:
            if not self._read_deeper():
                raise AffexpError(
                    f"Layer {layers - 1} is not in the cache, since the run needed no answer and "
                    "stopped at an earlier one, and the run's model is not where it was. Repeat "
                    "the run with that layer in analysis.layers."
                )
            found = self._look_up(lambda _: layers)
        if found.missing:
            raise AffexpError(
                "The run's readings are not, or not all, in the cache. Set AFFEXP_CACHE to the "
                "cache that the run used, or read them again: repeat the command or the call of "
                "affexp.analyse that made the run. Its settings are in the folder's run.json, and "
                "in result.outcome.settings."
            )
        self._covers += (found.pieces,)
        return found.pieces


def recorded_readings(
    key: str, texts: Sequence[str], depth: int, cache: Cache, read_deeper: Callable[[], bool]
) -> tuple[CachedReadings, str]:
    """The readings of a saved run, and their `Lookup.key`, from what it records and its texts.

    The recorded `key` names an entry of format 1, and hashes today's entry's key with the texts.
    """

    def look_up(need: Need, verify: bool = True) -> Lookup:
        hashes, former = text_hashes(texts), cache.entry(KIND, key)
        entry = next((e for e in cache.entries(KIND) if content_key(e.key, texts) == key), former)
        own = former_shards(former, hashes, Layout(depth, depth))
        return Lookup(entry, hashes, need, own, verify)

    stored = CachedReadings(len(texts), look_up, read_deeper)
    # A run's tables open without its vectors.
    with suppress(AffexpError):
        return stored, look_up(lambda _: 0, verify=False).key(key)
    return stored, key


def _as_places(indices: np.ndarray) -> Places:
    """The indices as a slice, if they are one: NumPy then needs no copy."""
    is_run = (np.diff(indices) == 1).all()
    return slice(int(indices[0]), int(indices[-1]) + 1) if is_run else indices
