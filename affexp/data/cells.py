"""One spelling for the values of every format."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np


def cell_text(value: Any) -> str:
    """A cell as a person would type it: 1.0 is "1", and a missing value is empty."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n").strip()
    if isinstance(value, bytes):
        return cell_text(value.decode("utf-8", "backslashreplace"))
    if isinstance(value, list | tuple | np.ndarray):
        return str([cell_text(part) for part in value])
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)


def fold(name: str) -> str:
    """The form in which labels, words and column names are compared."""
    visible = name.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible.casefold()).split())


def listing(values: Iterable[object], most: int = 12) -> str:
    """The first few values, for a message."""
    names = [str(value)[:60] for value in values]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
