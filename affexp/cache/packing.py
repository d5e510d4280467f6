"""Hashes and JSON values as arrays of bytes, since the cache stores nothing but arrays."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np


def pack_hashes(hashes: Iterable[bytes]) -> np.ndarray:
    """Hashes of sixteen bytes as an array that the cache can store, with a row for each."""
    return np.frombuffer(b"".join(hashes), np.uint8).reshape(-1, 16)


def unpack_hashes(packed: np.ndarray) -> list[bytes]:
    """The inverse of `pack_hashes`."""
    return np.frombuffer(packed.tobytes(), "V16").tolist()


def pack_json(value: Any) -> np.ndarray:
    """A JSON value as an array that the cache can store."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(packed: np.ndarray) -> Any:
    """The inverse of `pack_json`."""
    return json.loads(packed.tobytes())
