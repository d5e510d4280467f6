"""A corpus's readings as the cache stores them: in shards, with an array for each layer."""

import json
from dataclasses import dataclass

import numpy as np
from safetensors import SafetensorError

from affexp.cache import Arrays, Entry
from affexp.errors import AffexpError


@dataclass(frozen=True)
class Shards:
    """The parts `names` of a cache entry, read by a model in `dtype`. They need no model."""

    entry: Entry
    names: tuple[str, ...]
    dtype: str

    def gather(self, name: str) -> np.ndarray:
        """The array of this name for all items, in the corpus's order."""
        if not all(map(self.entry.has, self.names)):
            raise AffexpError(
                f"The run's readings are not, or not all, in the cache ({self.entry.folder}). Set "
                "AFFEXP_CACHE to the cache that the run used, or read them again: repeat the "
                "command or the call of affexp.analyse that made the run. Its settings are in the "
                "folder's run.json, and in result.outcome.settings."
            )
        return np.concatenate([self.entry.read(shard, name)[name] for shard in self.names])

    def vectors(self, name: str) -> np.ndarray:
        """The vectors of this name, items x width in float32."""
        values = self.gather(name)
        if self.dtype == "float32":
            return values
        return from_half(values, self.gather(f"{name}.exponent"))

    def layer(self, index: int) -> np.ndarray:
        return self.vectors(f"layer-{index}")

    def written(self) -> tuple[str | None, ...] | None:
        """What the model wrote for each item. A shard need not hold it, and then gives None."""
        texts = []
        for shard in self.names:
            try:
                texts += json.loads(self.entry.read(shard, "written")["written"].tobytes())
            except SafetensorError:
                texts += [None] * len(self.entry.read(shard, "generated")["generated"])
        return tuple(texts) if any(text is not None for text in texts) else None

    def encode(self, name: str, vectors: np.ndarray) -> Arrays:
        """The arrays to store so that `vectors(name)` gives these back."""
        if self.dtype == "float32":
            return {name: vectors}
        halves, exponent = to_half(vectors)
        return {name: halves, f"{name}.exponent": exponent}


def encode_written(texts: list[str]) -> Arrays:
    """The array to store so that `Shards.written` gives these back."""
    return {"written": np.frombuffer(json.dumps(texts).encode(), np.uint8)}


def to_half(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values in float16, and a power of two for each row, so that none overflows."""
    exponent = np.frexp(np.abs(values).max(axis=1, keepdims=True))[1] - 15
    return np.ldexp(values, -exponent).astype(np.float16), exponent


def from_half(halves: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    """The float32 values that `to_half` stood for."""
    values = halves.astype(np.float32)
    values *= np.ldexp(np.float32(1), exponent)
    return values
