"""Content keys: equal content gives an equal key in every process."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash


def content_key(*parts: Any) -> str:
    """Hash JSON-like values and numeric arrays, nested in any way."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True, default=_describe).encode())


def text_hashes(texts: Iterable[str]) -> list[bytes]:
    """Sixteen bytes that stand for each text."""
    return [xxhash.xxh3_128_digest(text.encode(errors="surrogatepass")) for text in texts]


def _describe(value: Any) -> Any:
    if isinstance(value, bytes):
        return xxhash.xxh3_128_hexdigest(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype != object:
        content = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return [value.dtype.str, value.shape, xxhash.xxh3_128_hexdigest(content.data)]
    raise TypeError(f"{type(value).__name__} cannot be part of a content key")
