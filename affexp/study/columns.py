"""The source's other columns, kept in the user's cache for runs that are loaded later.

They may hold user ids and the like, and a run's folder is shared and uploaded.
"""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from affexp.cache import Cache, content_key

_KIND, _PART = "columns", "value"


def store_columns(columns: pd.DataFrame, cache: Cache) -> str:
    """Store the columns, and return the key with which `load_columns` finds them."""
    arrays = {
        str(place): np.frombuffer(_parquet(column), np.uint8)
        for place, (_, column) in enumerate(columns.items())
    }
    key = content_key(arrays)
    cache.get_or_compute(_KIND, key, lambda: arrays)
    cache.entry(_KIND, key).describe(f"other columns of {len(columns)} items")
    return key


def load_columns(key: str, cache: Cache) -> pd.DataFrame | None:
    """The stored columns, or None if they have left the cache."""
    entry = cache.entry(_KIND, key)
    if not entry.has(_PART):
        return None
    arrays = entry.read(_PART)
    parts = [io.BytesIO(arrays[place].tobytes()) for place in sorted(arrays, key=int)]
    # Beside a gap, long integers would otherwise come back rounded to floats.
    columns = [parquet.read_table(part).to_pandas(integer_object_nulls=True) for part in parts]
    return pd.concat(columns, axis=1)


def _parquet(column: pd.Series) -> bytes:
    """A column that Parquet has no type for, such as one of mixed values, is stored as text."""
    try:
        return column.to_frame().to_parquet()
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        texts = [str(cell).encode(errors="backslashreplace").decode() for cell in column]
        return pd.Series(texts, name=column.name).mask(column.isna()).to_frame().to_parquet()
