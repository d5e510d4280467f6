"""One spelling for the values of every format, and how messages list them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

NUMBER = re.compile(r"[-+]?(?:\d{1,15}(?:\.\d*)?|\.\d+)(?:e\+?\d\d?|e-\d+)?")
_CONTROLS = re.compile("[\x80-\x9f]")


def cell_text(value: Any) -> str:
    """A cell as a person would type it: 1.0 is "1", and a missing value is empty."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", unix_lines(value).strip())
    if isinstance(value, bytes):
        return cell_text(value.decode("utf-8", "backslashreplace"))
    if isinstance(value, list | tuple | np.ndarray):
        return str([cell_text(part) for part in value])
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)


def mended(text: str) -> str:
    """The text with what its control characters U+0080 to U+009F stood for.

    They are bytes of UTF-8 or of Windows-1252, such as its apostrophe, that were read as Latin-1.
    """
    if not _CONTROLS.search(text):
        return text
    with suppress(UnicodeError):
        text = text.encode("latin-1").decode()
    return _CONTROLS.sub(lambda sign: sign[0].encode("latin-1").decode("cp1252", "ignore"), text)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def visible(name: str) -> str:
    """The name without zero-width characters, and with plain letters for ligatures and the like."""
    return unicodedata.normalize("NFKC", name.replace("\ufeff", "").replace("\u200b", ""))


def comparable(name: str) -> str:
    """The form in which labels, words and column names are compared."""
    return " ".join(visible(name).casefold().split())


def letters(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", comparable(name)) or comparable(name)


def listing(values: Iterable[object], most: int | None = 12) -> str:
    """The first few values, or with None all of them, for a message."""
    names = [str(value)[:60] for value in values]
    more = len(names) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")


def left_out(count: int, reason: str, first: str) -> str:
    """The notice that some rows were left out, with the place of the first."""
    return f"Left out {count:,} {'row' if count == 1 else 'rows'} {reason} (first: {first})."
