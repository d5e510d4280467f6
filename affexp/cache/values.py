"""Results as named arrays and back, without pickle."""

import io
import json
import sys
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from affexp.cache.packing import pack_json
from affexp.cache.store import Arrays


def encode(value: Any) -> Arrays:
    """The arrays of a value made of affexp's dataclasses, containers, arrays and tables."""
    arrays: Arrays = {}

    def keep(array: np.ndarray) -> str:
        arrays[name := str(len(arrays))] = array
        return name

    def node(part: Any) -> Any:
        match part:
            case np.ndarray():
                return {"array": keep(part)}
            case np.generic():
                return part.item()
            case bytes():
                return {"bytes": keep(np.frombuffer(part, np.uint8))}
            case pd.DataFrame():
                return {"table": keep(np.frombuffer(part.to_parquet(), np.uint8))}
            case sparse.csr_array():
                return {"sparse": node([(part.data, part.indices, part.indptr), part.shape])}
            case dict():
                return {"dict": [[node(key), node(item)] for key, item in part.items()]}
            case tuple():
                return {"tuple": [node(item) for item in part]}
            case list():
                return [node(item) for item in part]
            case _ if is_dataclass(part):
                values = [node(getattr(part, field.name)) for field in fields(part)]
                return {"dataclass": [type(part).__module__, type(part).__name__, values]}
        return part

    index = pack_json(node(value))
    return arrays | {"index": index}


def decode(arrays: Arrays) -> Any:
    """The inverse of `encode`. It imports nothing, and calls only affexp's dataclasses."""

    def value(node: dict[str, Any]) -> Any:
        ((kind, content),) = node.items()
        match kind:
            case "array":
                return arrays[content]
            case "bytes":
                return arrays[content].tobytes()
            case "table":
                return pd.read_parquet(io.BytesIO(arrays[content].data))
            case "sparse":
                return sparse.csr_array(*content)
            case "dict":
                return dict(content)
            case "tuple":
                return tuple(content)
        module, name, values = content
        cls: Any = getattr(sys.modules[module], name)
        if not (module.startswith("affexp.") and isinstance(cls, type) and is_dataclass(cls)):
            raise TypeError(f"{module}.{name} is no result of affexp's")
        return cls(*values)

    return json.loads(arrays["index"].tobytes(), object_hook=value)
